//! What each endpoint checks, and how it answers.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use super::resumes::{self, Reader, only};
use super::{Fault, Kind, Runs, Try};

pub const API_KEY: &str = "endpoint-key-71c4e09b";
pub const GATEWAY_SECRET: &str = "gateway-secret-5d20a8f3";
pub const ASSISTANT: &str = "ops-graph";

type Reply = (u16, String);

/// What became of a decision.
enum Resumed {
    Finished,
    PausedAgain(Value),
    Failed,
    Malformed,
    AlreadyAnswered,
    NotFound,
}

use crate::harness::clock;
use Resumed::*;

pub(super) fn answer(kind: Kind, runs: &mut Runs, sent: &Try, fault: Option<Fault>) -> Reply {
    if kind == Kind::BoxLangGateway && !is_freshly_signed(runs, sent) {
        return json(401, json!({"error": "Invalid signature"}));
    }
    if let Some(Fault::Refuses(status)) = fault {
        return json(status, json!({"message": "Not now"}));
    }
    if sent.header("content-type") != "application/json" {
        return (415, String::new());
    }
    let mut resume = |id: &str, value: &Value, read| runs.resume(kind, id, value, read, fault);
    let (path, body) = (sent.path.split('/').skip(1).collect::<Vec<_>>(), &sent.body);
    let text = |key| body[key].as_str().unwrap_or_default();
    match (kind, &path[..]) {
        // Laravel sends a client that did not ask for JSON to its login page.
        (Kind::Laravel, _) if sent.header("accept") != "application/json" => (302, String::new()),
        (Kind::Laravel | Kind::Genie, _)
            if sent.header("authorization") != format!("Bearer {API_KEY}") =>
        {
            json(401, json!({"message": "Unauthenticated."}))
        }
        (Kind::Laravel, ["chat", _]) => {
            laravel(resume(first_key(&body["decisions"]), body, resumes::laravel), runs)
        }
        (Kind::AnviaStudio, ["agents", "ops", "runs"]) => {
            let known = only(body, &["type", "interactionId", "response", "metadata", "stream"]);
            let (status, reply) =
                anvia(match known.filter(|()| body["type"] == "interaction_response") {
                    Some(()) => resume(text("interactionId"), &body["response"], resumes::anvia),
                    None => Malformed,
                });
            // The first run was streamed, so Studio streams this one unless it is told not to.
            if status == 200 && body["stream"] != false {
                return (200, format!("{{\"type\":\"run_start\"}}\n{reply}\n"));
            }
            (status, reply)
        }
        (Kind::BoxLangGateway, ["~bxai", "gateway.bxm", "interactions", id, "decisions"]) => {
            boxlang(id, resume(id, body, resumes::boxlang))
        }
        (Kind::Genie, ["approve"]) => {
            genie(text("approvalId"), resume(text("approvalId"), body, resumes::genie))
        }
        (Kind::AgUi, _) if sent.header("accept") != "text/event-stream" => (406, String::new()),
        (Kind::AgUi, ["agent"]) => {
            let id = body["resume"][0]["interruptId"].as_str().unwrap_or_default();
            ag_ui(resume(id, body, resumes::ag_ui))
        }
        (Kind::LangGraph, _) if sent.header("x-api-key") != API_KEY => (403, String::new()),
        (Kind::LangGraph, ["threads", _, "runs", "wait"]) => {
            // A `checkpoint_id` would let a repeat run the tools again, and so would a queued run.
            let is_safe = only(body, &["assistant_id", "command", "multitask_strategy"]).is_some()
                && body["multitask_strategy"] == "reject";
            if !is_safe || body["assistant_id"] != ASSISTANT {
                return json(422, json!({"detail": "Invalid run"}));
            }
            let value = &body["command"]["resume"];
            langgraph(resume(first_key(value), value, resumes::langchain))
        }
        _ => (404, String::new()),
    }
}

impl Runs {
    fn resume(
        &mut self,
        kind: Kind,
        id: &str,
        value: &Value,
        read: Reader,
        fault: Option<Fault>,
    ) -> Resumed {
        let Some(pause) = self.paused.get(id) else {
            return if self.answered.contains(id) { AlreadyAnswered } else { NotFound };
        };
        let Some(verdicts) = read(pause, value) else { return Malformed };
        self.verdicts.extend(verdicts);
        // Laravel saves a result only after its tool has run, so a resume that overlaps another
        // runs the tool again. An AG-UI agent remembers nothing. The others claim the id first.
        if kind != Kind::AgUi && (kind, fault) != (Kind::Laravel, Some(Fault::Hangs)) {
            self.paused.remove(id);
            self.answered.insert(id.to_owned());
        }
        if fault == Some(Fault::FailsAfterwards) {
            return Failed;
        }
        let Some(next) = self.pauses_next.pop_front() else { return Finished };
        let pause = kind.pause(&next);
        self.paused.insert(next, pause.clone());
        PausedAgain(pause)
    }
}

fn laravel(resumed: Resumed, runs: &Runs) -> Reply {
    let pending: Vec<_> = runs.paused.values().map(|pause| &pause["approvals"][0]).collect();
    let mismatch = |message| json(409, json!({"message": message, "approvals": pending}));
    match resumed {
        Finished => json(200, json!({"status": "complete", "message": "Done.", "approvals": []})),
        PausedAgain(pause) => json(200, pause),
        Failed => json(500, json!({"message": "Server Error"})),
        Malformed => json(422, json!({"message": "The decisions field is invalid."})),
        AlreadyAnswered => mismatch("The decisions name already-resolved tool calls."),
        NotFound => mismatch("The decisions do not match the pending tool calls."),
    }
}

fn anvia(resumed: Resumed) -> Reply {
    let error = |status, code| json(status, json!({"error": {"code": code, "message": code}}));
    match resumed {
        Finished => json(200, json!({"status": "completed", "runId": "r-2", "output": "Done."})),
        PausedAgain(pause) => json(200, pause),
        Failed => error(500, "internal_error"),
        Malformed => error(400, "bad_request"),
        AlreadyAnswered => error(409, "conflict"),
        NotFound => error(404, "not_found"),
    }
}

fn boxlang(id: &str, resumed: Resumed) -> Reply {
    match resumed {
        Finished | PausedAgain(_) => json(200, json!({"requestID": id, "threadID": ""})),
        Failed | Malformed => json(500, json!({"error": "Internal error"})),
        AlreadyAnswered => json(409, json!({"error": "Already decided"})),
        NotFound => json(404, json!({"error": "Unknown interaction"})),
    }
}

fn genie(id: &str, resumed: Resumed) -> Reply {
    // Genie does not escape the quotes, so these bodies are not JSON.
    let error = |status, what| (status, format!(r#"{{"error":"approval "{id}" {what}"}}"#));
    match resumed {
        Finished | PausedAgain(_) => json(200, json!({"status": "ok"})),
        Failed => error(500, "could not be read back"),
        Malformed => error(400, "has a bad body"),
        AlreadyAnswered => error(500, "not found or already resolved"),
        NotFound => error(404, "not found"),
    }
}

fn langgraph(resumed: Resumed) -> Reply {
    match resumed {
        Finished | AlreadyAnswered => json(200, json!({"messages": []})),
        PausedAgain(pause) => json(200, json!({"messages": [], "__interrupt__": pause})),
        Failed | Malformed => {
            json(200, json!({"__error__": {"error": "ValueError", "message": "The run failed"}}))
        }
        NotFound => json(404, json!({"detail": "Thread not found"})),
    }
}

fn ag_ui(resumed: Resumed) -> Reply {
    let events = match resumed {
        Finished => json!([{"type": "RUN_FINISHED", "outcome": {"type": "success"}}]),
        PausedAgain(mut pause) => pause["events"].take(),
        Failed | Malformed | AlreadyAnswered | NotFound => json!([{"type": "RUN_ERROR"}]),
    };
    let events = events.as_array().expect("a list").iter();
    (200, events.map(|event| format!(": ping\r\n\r\ndata: {event}\r\n\r\n")).collect())
}

fn is_freshly_signed(runs: &mut Runs, sent: &Try) -> bool {
    let (timestamp, nonce) = (sent.header("x-timestamp"), sent.header("x-nonce"));
    let expected = gateway_signature(GATEWAY_SECRET, timestamp, nonce, &sent.text);
    timestamp.parse().is_ok_and(|at| clock::now().timestamp().abs_diff(at) <= 300)
        && sent.header("x-signature").eq_ignore_ascii_case(&expected)
        && runs.nonces.insert(nonce.to_owned())
}

pub fn gateway_signature(secret: &str, timestamp: &str, nonce: &str, body: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).expect("any length of key");
    hex::encode(mac.chain_update(format!("{timestamp}.{nonce}.{body}")).finalize().into_bytes())
}

impl Try {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }
}

fn first_key(object: &Value) -> &str {
    object.as_object().and_then(|object| object.keys().next()).map_or("", String::as_str)
}

fn json(status: u16, body: Value) -> Reply {
    (status, body.to_string())
}
