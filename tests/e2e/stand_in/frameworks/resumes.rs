//! How each framework reads the value that resumes it. `None` is a value that it would refuse, or
//! would act on in a way that nobody chose.

use serde_json::Value;

use Verdict::*;

/// What the framework does with one paused call.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Run,
    RunWith(Value),
    /// Skips the tool, and gives the model this text.
    Refuse(String),
    /// Skips the tool, and ends the run.
    Stop,
}

/// From a pause and its resume to a verdict for each call, in the order of the pause.
pub type Reader = fn(&Value, &Value) -> Option<Vec<Verdict>>;

pub fn laravel(pause: &Value, resume: &Value) -> Option<Vec<Verdict>> {
    only(resume, &["decisions"])?;
    keyed(&pause["approvals"], "/id", &resume["decisions"], |decision| {
        match (decision["action"].as_str()?, decision["result"].as_str().map(str::trim)) {
            ("approve", _) => Some(Run),
            ("edit", _) => run_with(&decision["arguments"]),
            ("reject", None | Some("")) => Some(Stop),
            ("reject", _) => refuse(&decision["result"]),
            _ => None,
        }
    })
}

pub fn anvia(_: &Value, resume: &Value) -> Option<Vec<Verdict>> {
    only(resume, &["type", "approved", "reason"])?;
    let is_valid = resume["type"] == "tool-approval"
        && resume.get("reason").is_none_or(|reason| reason.is_string());
    Some(vec![yes_or_no(resume, "reason").filter(|_| is_valid)?])
}

pub fn boxlang(pause: &Value, resume: &Value) -> Option<Vec<Verdict>> {
    only(resume, &["decision", "threadId", "editedData", "decidedBy", "reason"])?;
    let count = pause["pendingActions"].as_array().map_or(1, Vec::len);
    let read = |decision: &Value| match decision["decision"].as_str()? {
        "approve" => Some(Run),
        "edit" => run_with(&decision["editedData"]["correctedArgs"]),
        "reject" => refuse(&decision["reason"]),
        "cancel" => Some(Stop),
        _ => None,
    };
    match &resume["decision"] {
        Value::Array(list) if count > 1 && list.len() == count => list.iter().map(read).collect(),
        _ => Some(vec![read(resume)?; count]),
    }
}

pub fn genie(pause: &Value, resume: &Value) -> Option<Vec<Verdict>> {
    only(resume, &["approvalId", "decision", "feedback"])?;
    let verdict = match (resume["decision"].as_str()?, resume.get("feedback")) {
        ("approved", None) => Run,
        // Feedback sends the model back to plan again, whatever the decision.
        ("approved" | "rejected", Some(feedback)) => refuse(feedback)?,
        _ => return None,
    };
    (resume["approvalId"] == pause["approvalId"]).then(|| vec![verdict])
}

pub fn langchain(pause: &Value, resume: &Value) -> Option<Vec<Verdict>> {
    let interrupts = pause.get("__interrupt__").unwrap_or(pause).as_array()?;
    let mut verdicts = Vec::new();
    for interrupt in interrupts {
        let (value, answer) = (&interrupt["value"], resume.get(interrupt["id"].as_str()?)?);
        let (actions, edit_key) = match value.get("actionRequests") {
            Some(actions) => (actions, "editedAction"),
            None => (&value["action_requests"], "edited_action"),
        };
        let read = |(action, decision): (&Value, &Value)| match decision["type"].as_str()? {
            "approve" => Some(Run),
            "edit" if decision[edit_key]["name"] == action["name"] => {
                run_with(&decision[edit_key]["args"])
            }
            "reject" => refuse(&decision["message"]),
            _ => None,
        };
        match actions.as_array() {
            Some(actions) => {
                let decisions = answer["decisions"].as_array().filter(|d| d.len() == actions.len());
                verdicts.extend(actions.iter().zip(decisions?).map(read));
            }
            None => verdicts.push(read((value, answer))),
        }
    }
    resume.as_object().filter(|answers| answers.len() == interrupts.len())?;
    verdicts.into_iter().collect()
}

pub fn openai_agents(pause: &Value, resume: &Value) -> Option<Vec<Verdict>> {
    keyed(pause, "/raw_item/call_id", resume, |decision| yes_or_no(decision, "message"))
}

pub fn pydantic_ai(pause: &Value, resume: &Value) -> Option<Vec<Verdict>> {
    keyed(&pause["approvals"], "/tool_call_id", &resume["approvals"], |decision| {
        match (decision["kind"].as_str()?, &decision["override_args"]) {
            ("tool-approved", Value::Null) => Some(Run),
            ("tool-approved", arguments) => run_with(arguments),
            ("tool-denied", _) => refuse(&decision["message"]),
            _ => None,
        }
    })
}

pub fn vercel_parts(pause: &Value, resume: &Value) -> Option<Vec<Verdict>> {
    let answers = resume["content"].as_array().filter(|_| resume["role"] == "tool")?;
    let asked = pause.as_array()?.iter().filter(|part| part["type"] == "tool-approval-request");
    let read = |part: &Value| {
        let answer = answers.iter().find(|answer| answer["approvalId"] == part["approvalId"])?;
        yes_or_no(answer, "reason").filter(|_| answer["type"] == "tool-approval-response")
    };
    asked.map(read).collect::<Option<Vec<_>>>().filter(|all| all.len() == answers.len())
}

pub fn vercel_message(pause: &Value, resume: &Value) -> Option<Vec<Verdict>> {
    let parts = pause["parts"].as_array()?.iter().zip(resume["parts"].as_array()?);
    let read = |(asked, part): (&Value, &Value)| {
        let is_answer = part["state"] == "approval-responded"
            && part["approval"]["id"] == asked["approval"]["id"]
            && part["input"] == asked["input"];
        yes_or_no(&part["approval"], "reason").filter(|_| is_answer)
    };
    parts.filter(|(asked, _)| asked["state"] == "approval-requested").map(read).collect()
}

/// Reads a map that must have exactly the ids of the calls.
fn keyed(
    calls: &Value,
    id: &str,
    decisions: &Value,
    read: impl Fn(&Value) -> Option<Verdict>,
) -> Option<Vec<Verdict>> {
    let calls = calls.as_array()?;
    let decisions = decisions.as_object().filter(|all| all.len() == calls.len())?;
    calls.iter().map(|call| read(decisions.get(call.pointer(id)?.as_str()?)?)).collect()
}

pub(super) fn only(object: &Value, keys: &[&str]) -> Option<()> {
    object.as_object()?.keys().all(|key| keys.contains(&key.as_str())).then_some(())
}

fn yes_or_no(decision: &Value, text: &str) -> Option<Verdict> {
    if decision["approved"].as_bool()? { Some(Run) } else { refuse(&decision[text]) }
}

fn run_with(arguments: &Value) -> Option<Verdict> {
    arguments.is_object().then(|| RunWith(arguments.clone()))
}

fn refuse(text: &Value) -> Option<Verdict> {
    Some(Refuse(text.as_str()?.to_owned()))
}

pub fn ag_ui(pause: &Value, input: &Value) -> Option<Vec<Verdict>> {
    let is_next_run = input["threadId"] == pause["input"]["threadId"]
        && input["runId"].is_string()
        && input["runId"] != pause["input"]["runId"];
    is_next_run.then_some(())?;
    let messages = input["messages"].as_array()?;
    let calls = messages.iter().filter_map(|message| message["toolCalls"].as_array()).flatten();
    let interrupts = pause["events"].as_array()?.last()?["outcome"]["interrupts"].as_array()?;
    let verdict = |interrupt: &Value| {
        calls.clone().find(|call| call["id"] == interrupt["toolCallId"])?;
        let entries = input["resume"].as_array()?;
        let entry = entries.iter().find(|entry| entry["interruptId"] == interrupt["id"])?;
        let payload = (entry["status"] == "resolved").then_some(&entry["payload"])?;
        Some(match (payload["approved"].as_bool()?, payload.get("editedArgs")) {
            (true, None) => Verdict::Run,
            (true, Some(arguments)) => Verdict::RunWith(arguments.clone()),
            (false, _) => Verdict::Refuse(payload["reason"].as_str()?.to_owned()),
        })
    };
    interrupts.iter().map(verdict).collect()
}

pub fn google_adk(pause: &Value, message: &Value) -> Option<Vec<Verdict>> {
    let asked = pause[0]["content"]["parts"].as_array()?;
    let parts = message["parts"].as_array().filter(|_| message["role"] == "user")?;
    let verdict = |part: &Value| {
        let mut answers = parts.iter().map(|part| &part["functionResponse"]);
        let is_for_call =
            |it: &&Value| ["id", "name"].iter().all(|key| it[key] == part["functionCall"][key]);
        let response = &answers.find(is_for_call)?["response"];
        only(response, &["confirmed", "payload"])?;
        Some(if response["confirmed"].as_bool()? {
            Verdict::Run
        } else {
            Verdict::Refuse(response["payload"]["message"].as_str()?.to_owned())
        })
    };
    asked.iter().map(verdict).collect()
}
