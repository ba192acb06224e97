//! A hook for coding agents. Each host's file says what it sends and what it reads back.
//!
//! Most hosts let a call go on when its hook crashes or times out, so every path here ends in an
//! answer.

mod claude;
mod codex;
mod copilot;
mod gemini;
pub mod install;
mod surroundings;

use std::{io::Read, pin::pin, time::Duration};

use anyhow::{Context, ensure};

use super::client::Caller;
use crate::model::wire::{Approval, Denial};
use crate::model::{
    domain::{json::RawJson, named::named_enum, request::RequestStatus},
    wire::SubmittedCall,
};

const MAX_INPUT_BYTES: u64 = 16 << 20;
const SECOND: Duration = Duration::from_secs(1);
/// Long enough for a server to restart.
const PATIENCE: Duration = Duration::from_secs(5);

/// A hook gets only the tool's input, and most tools have no field for an explanation.
const WHERE_TO_ANSWER: &str =
    " If the tool has neither, give your answer to the user, who can pass it on.";

named_enum! { Host { Claude = "claude", Codex = "codex", Gemini = "gemini", Copilot = "copilot" } }

/// A tool call that a host is about to make.
struct Input {
    call: SubmittedCall,
    session: Option<String>,
    /// Names the user's prompt, for which a stop lasts.
    run: Option<String>,
    summary: Option<String>,
    reply: Box<dyn Reply>,
}

/// How a host is answered.
trait Reply {
    fn allow(&self, approval: &Approval) -> String;
    fn deny(&self, message: &str, stop: bool) -> String;
}

pub enum Answer {
    /// For stdout.
    Known(String),
    /// The input is not this host's, so no answer on stdout can be relied on to be read.
    Blocked(String),
}

impl Host {
    fn read(self, text: &str) -> anyhow::Result<Input> {
        let input = match self {
            Self::Claude => claude::read(text),
            Self::Codex => codex::read(text),
            Self::Gemini => gemini::read(text),
            Self::Copilot => copilot::read(text),
        }?;
        let arguments = input.call.arguments.as_ref().map(RawJson::object);
        arguments.transpose().context("the tool's input")?;
        Ok(input)
    }
}

/// Decides the call on stdin. An error in the settings is passed in as `caller`, because even a
/// denial must have the format that the input asks for.
pub async fn answer(
    host: Host,
    caller: anyhow::Result<Caller>,
    timeout: Duration,
    interrupted: impl Future<Output = ()>,
) -> Answer {
    // Less than a second might not be enough to read the input.
    let timeout = timeout.max(SECOND);
    let deadline = tokio::time::sleep(timeout);
    let mut given_up = pin!(async {
        tokio::select! {
            () = deadline => Denial::because(format_args!(
                "no decision came within {}.", humantime::format_duration(timeout)
            )),
            () = interrupted => Denial::because("the wait for a decision was interrupted."),
        }
    });
    let text = tokio::select! {
        biased;
        text = read_input() => text,
        _ = &mut given_up => Err(anyhow::anyhow!("it did not end")),
    };
    let input = text.and_then(|text| host.read(&text));
    let Input { call, session, run, summary, reply } = match input {
        Ok(input) => input,
        Err(fault) => {
            let fault = fault.context(format!("`sayso hook {host}` cannot use its input"));
            return Answer::Blocked(Denial::because(caller.err().unwrap_or(fault)).message);
        }
    };
    let decision = async {
        let mut caller = caller.map_err(Denial::because)?;
        caller.client.patience = PATIENCE;
        (caller.thread, caller.run) = (caller.thread.or(session), run);
        decide(&caller.or_own_thread("hook"), call, summary, timeout, given_up).await
    };
    Answer::Known(match decision.await {
        Ok(approval) => reply.allow(&approval),
        Err(Denial { message, stop, awaits_answer }) => {
            reply.deny(&(message + if awaits_answer { WHERE_TO_ANSWER } else { "" }), stop)
        }
    })
}

async fn read_input() -> anyhow::Result<String> {
    // Read on one blocking thread, since Tokio's stdin would start a new one for each read.
    let reading = tokio::task::spawn_blocking(|| {
        let mut bytes = Vec::new();
        std::io::stdin().take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    let bytes = reading.await??;
    ensure!(bytes.len() as u64 <= MAX_INPUT_BYTES, "longer than {} MiB", MAX_INPUT_BYTES >> 20);
    Ok(str::from_utf8(&bytes)?.trim_start_matches('\u{FEFF}').to_owned())
}

async fn decide(
    caller: &Caller,
    call: SubmittedCall,
    summary: Option<String>,
    timeout: Duration,
    mut given_up: impl Future<Output = Denial> + Unpin,
) -> Result<Approval, Denial> {
    // The request expires just before the hook's deadline, so that its card closes even if the hook
    // is killed.
    let expires_in = timeout.saturating_sub(SECOND).max(SECOND);
    let mut submitted = pin!(caller.submit(call, summary, Some(expires_in)));
    let request = tokio::select! {
        request = &mut submitted => request?,
        denial = &mut given_up => {
            // The submission may have reached the server, so wait briefly for its id in order to
            // cancel it.
            if let Ok(Ok(request)) = tokio::time::timeout(SECOND, submitted).await {
                caller.withdraw(&request.id).await;
            }
            return Err(denial);
        }
    };
    if request.status != RequestStatus::Pending {
        return Approval::of(request);
    }
    let decided = async { Ok(caller.claim(caller.client.wait(&request).await?).await) };
    let answered = tokio::select! {
        decided = decided => decided,
        denial = given_up => Err(denial),
    };
    if answered.is_err() {
        caller.withdraw(&request.id).await;
    }
    answered?
}

/// The members that give a host the edited arguments under `key`, and tell the model of them. They
/// are built as text, since `json!` would round the numbers in an edit.
fn edit_members(approval: &Approval, key: &str) -> String {
    let Some(edit) = &approval.edit else { return String::new() };
    let edit = edit.text().replace(['\r', '\n'], "");
    let context = serde_json::json!(format!("{} They are: {edit}", approval.message));
    format!(r#","{key}":{edit},"additionalContext":{context}"#)
}
