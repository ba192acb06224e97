use std::collections::HashSet;

use http::StatusCode;

use crate::{
    model::domain::{call::Editing, json::Json, request::MAX_CALLS},
    model::frameworks::{self, Answer, CallDecision, Decided, Format, PausedCall, Reply, Settings},
};

/// Any pause that a format accepts can be resumed, and each call's decision appears in the resume.
pub fn resume(json: &Json) {
    for format in frameworks::ALL {
        if let Some(endpoint) = format.endpoint() {
            let text = json.to_string();
            let reply = Reply { status: StatusCode::OK, body: text.as_bytes(), sent: &text };
            endpoint.reply_status(&reply);
            endpoint.next_pause(&reply).expect("what the strict reader took can be skimmed");
        }
        let Ok(pause) = format.read(json) else { continue };
        assert!(!pause.calls.is_empty(), "{} read a pause without calls", format.name());
        let ids: HashSet<_> = pause.calls.iter().map(|call| &call.id).collect();
        // Intake refuses these.
        if ids.len() < pause.calls.len() || ids.len() > MAX_CALLS {
            continue;
        }
        let approved = answer(*format, json, &pause.calls, |_| CallDecision::Approve);
        for (position, call) in pause.calls.iter().enumerate() {
            let with = |decision: &dyn Fn() -> CallDecision| {
                let rule = |at| if at == position { decision() } else { CallDecision::Approve };
                answer(*format, json, &pause.calls, rule)
            };
            assert_ne!(with(&|| CallDecision::Reject("No.".into())), approved, "{}", format.name());
            if call.editing != Editing::Impossible {
                let arguments = || Json::Object(vec![("amount".into(), Json::Number("1".into()))]);
                assert_ne!(
                    with(&|| CallDecision::Edit(arguments())),
                    approved,
                    "{}",
                    format.name()
                );
            }
        }
    }
}

fn answer(
    format: &dyn Format,
    pause: &Json,
    calls: &[PausedCall],
    rule: impl Fn(usize) -> CallDecision,
) -> Json {
    let answers = calls.iter().enumerate().map(|(position, call)| Answer {
        id: &call.id,
        tool: &call.tool,
        decision: rule(position),
        by: None,
    });
    let decided =
        Decided { pause: pause.clone(), answers: answers.collect(), thread: None, stop: false };
    let resume = format.resume(&decided);
    if let Some(endpoint) = format.endpoint().filter(|endpoint| endpoint.takes(pause).is_ok()) {
        endpoint.body(resume.clone(), &decided, &Settings::default()).to_raw();
    }
    // As the framework's parser would read it: of two equal keys, only the last counts.
    let read = serde_json::from_str::<serde_json::Value>(resume.to_raw().text());
    read.ok().and_then(|value| super::json::parse(&value.to_string()).ok()).unwrap_or(resume)
}
