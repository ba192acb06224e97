//! A framework's own pause goes in, and the value that resumes it comes out.

mod ag_ui;
mod decisions;
mod pauses;
mod recorded;

use crate::harness::*;
use crate::stand_in::frameworks::pauses::{self as pause, recording, refund_arguments};
use crate::stand_in::frameworks::resumes::{self, Reader, Verdict};

/// An agent for each format, named after it. None is called back.
const AGENTS: &str = r#"
    [agents]
    laravel.format = "laravel"
    laravel-with-edit = { format = "laravel", edit = true }
    ag-ui.format = "ag-ui"
    google-adk.format = "google-adk"
    anvia.format = "anvia"
    boxlang.format = "boxlang"
    genie.format = "genie"
    langchain.format = "langchain"
    openai-agents.format = "openai-agents"
    pydantic-ai.format = "pydantic-ai"
    vercel-ai.format = "vercel-ai"

    [[rules]]
    name = "frozen"
    when = "tenant == 'frozen'"
    verdict = "deny"
    reason = "This tenant is frozen."

    [[rules]]
    name = "small"
    tools = ["refund"]
    when = "args.amount <= 50"
    verdict = "allow"
"#;

const THREAD: &str = "conv-42";

/// One shape of pause, and what its framework can be told.
struct Sample {
    agent: &'static str,
    pause: Value,
    read: Reader,
    /// The tool and arguments of each call.
    calls: Vec<Value>,
    /// The tools whose arguments can be edited.
    edits: &'static [&'static str],
    stops: bool,
}

impl Sample {
    fn new(agent: &'static str, pause: Value, read: Reader, calls: &[&Value]) -> Self {
        let calls = calls.iter().map(|&call| call.clone()).collect();
        Self { agent, pause, read, calls, edits: &[], stops: false }
    }

    fn editing(self, edits: &'static [&'static str]) -> Self {
        Self { edits, ..self }
    }

    fn stopping(self) -> Self {
        Self { stops: true, ..self }
    }

    fn can_edit(&self, call: &Value) -> bool {
        self.edits.contains(&call["tool"].text())
    }

    async fn submit(&self, app: &Sayso, extra: Value) -> Request {
        println!("{}: {:.200}", self.agent, self.pause.to_string());
        let submission = json!({"pause": self.pause, "thread": THREAD}).with(extra);
        app.agent_named(self.agent).asks(submission).await
    }

    /// The decided request, and what the framework makes of its `resume`.
    async fn resumed(&self, app: &Sayso, request: &Request) -> (Request, Vec<Verdict>) {
        let decided = app.agent_named(self.agent).gets(request.id(), "?wait=30").await.json(200);
        let verdicts = (self.read)(&self.pause, &decided["resume"]);
        let verdicts = verdicts.unwrap_or_else(|| panic!("{} would refuse {decided}", self.agent));
        (Request(decided), verdicts)
    }
}

fn samples() -> Vec<Sample> {
    let refund = &json!({"tool": "refund", "arguments": refund_arguments()});
    let path = json!({"path": "/srv/report.csv"});
    let delete = &json!({"tool": "delete_file", "arguments": path});
    let rounded = &json!({"tool": "refund", "arguments": {"order_id": 9_007_199_254_740_992_u64}});
    let scale = &json!({
        "tool": "scale_service", "arguments": {"service": "checkout", "replicas": 12},
        "reason": "Scaling to 12 replicas raises cost.",
    });
    let explained = &refund.clone().with(json!({"reason": "Arrived broken"}));
    let both = &["refund", "delete_file"];

    let laravel_event = json!({"type": "tool_approval_request", "id": "e-1", "approvals": [
        {"id": "call_a1", "tool": "refund", "arguments": refund_arguments(), "data": {}},
        {"id": "call_b2", "tool": "delete_file", "arguments": path, "schema": {"type": "string"}},
    ]});
    let mut later_anvia = pause::anvia("ix-1").with(json!({"type": "interaction"}));
    later_anvia.as_object_mut().expect("an object").remove("status");
    let actions = [
        json!({"toolName": "refund", "arguments": refund_arguments().to_string()}),
        json!({"toolName": "delete_file", "toolArgs": path}),
    ];
    let javascript = json!([{"id": "5f0c", "value": {
        "actionRequests": [
            {"name": "refund", "args": refund_arguments()}, {"name": "delete_file", "args": path},
        ],
        "reviewConfigs": [
            {"actionName": "refund", "allowedDecisions": ["approve", "edit", "reject"]},
            {"actionName": "delete_file", "allowedDecisions": ["approve", "reject"]},
        ],
    }}]);
    let interruptions = recording("openai-agents/pause")["data"]["interruptions"].take();
    let any_decision = json!({"allowedDecisions": ["approve", "reject", "edit", "cancel"]});

    let run = json!({"input": pause::ag_ui_input(), "events": recording("ag-ui/pause.events")});

    use resumes::*;
    let new = Sample::new;
    vec![
        new("laravel", pause::laravel("call_a1"), laravel, &[explained]).stopping(),
        new("laravel-with-edit", laravel_event, laravel, &[refund, delete])
            .editing(both)
            .stopping(),
        new("ag-ui", run, resumes::ag_ui, &[refund, delete]).editing(both),
        new("ag-ui", pause::ag_ui("int-1"), resumes::ag_ui, &[refund]),
        new("google-adk", pause::google_adk("adk-1"), google_adk, &[refund]),
        new("anvia", recording("anvia/pause"), anvia, &[scale]),
        new("anvia", later_anvia, anvia, &[explained]),
        new("boxlang", json!({"pendingActions": actions}), boxlang, &[refund, delete])
            .editing(both)
            .stopping(),
        new("boxlang", json!({"pendingActions": [actions[0]]}), boxlang, &[refund])
            .editing(both)
            .stopping(),
        new("boxlang", pause::boxlang_interaction("q-5"), boxlang, &[refund]),
        new("boxlang", pause::boxlang_interaction("q-6").with(any_decision), boxlang, &[refund])
            .editing(both)
            .stopping(),
        new("genie", pause::genie("ap-3"), genie, &[explained]),
        new("langchain", recording("langchain/batched.pause"), langchain, &[refund, delete])
            .editing(&["refund"]),
        new("langchain", recording("langchain/per_call.pause"), langchain, &[delete, refund])
            .editing(&["refund"]),
        new("langchain", javascript, langchain, &[refund, delete]).editing(&["refund"]),
        new("openai-agents", interruptions, openai_agents, &[refund, delete]),
        new("pydantic-ai", recording("pydantic-ai/pause"), pydantic_ai, &[refund, delete])
            .editing(both),
        new(
            "vercel-ai",
            recording("vercel-ai/pause.content_parts"),
            vercel_parts,
            &[rounded, delete],
        ),
        new(
            "vercel-ai",
            recording("vercel-ai/pause.ui_message"),
            vercel_message,
            &[rounded, delete],
        ),
    ]
}

/// The rejection that carries the call's `message`.
fn refusal_of(call: &Value) -> Verdict {
    Verdict::Refuse(call["message"].text().to_owned())
}

async fn pauses_with(app: &Sayso, agent: &str, pause: &Value) -> Request {
    app.agent_named(agent).asks(json!({"pause": pause, "thread": THREAD})).await
}

/// Gives the call to `refund` this decision, rejects the rest, and returns the agent's view.
async fn decides_refund(app: &Sayso, request: &Request, decision: Value) -> Request {
    let refund = request["calls"].items().iter().find(|call| call["tool"] == "refund");
    let id = refund.expect("a call to refund")["id"].text();
    let decisions = json!({"decisions": {id: decision}, "rest": {"action": "reject"}});
    app.api(OTTO).decides(request, decisions).await.json(200);
    app.agent_named(request["agent"].text()).reads(request).await
}
