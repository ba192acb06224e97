//! A hook for Claude Code and the Claude Agent SDK.
//!
//! Claude lets a call go on when its hook crashes or times out, so every path here ends in a
//! printed answer.

mod claude;

use std::{io::Read, pin::pin, time::Duration};

use anyhow::{Context, ensure};

use self::claude::{Event, Input};
use super::client::{Approval, Caller, Denial};
use crate::model::domain::request::RequestStatus;

const MAX_INPUT_BYTES: u64 = 16 << 20;
const SECOND: Duration = Duration::from_secs(1);

/// Returns the answer to print for the call on stdin. An error in the settings is passed in as
/// `caller`, because even a denial must have the format of the input's event.
pub async fn answer(
    caller: anyhow::Result<Caller>,
    timeout: Duration,
    interrupted: impl Future<Output = ()>,
) -> String {
    // Less than a second might not be enough to read which event this is.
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
        _ = &mut given_up => {
            let cause = caller.err().unwrap_or(anyhow::anyhow!("the hook's input did not end"));
            return Event::default().deny(&Denial::because(cause));
        }
    };
    let event = text.as_deref().ok().and_then(Event::of).unwrap_or_default();
    let decision = async {
        let mut caller = caller.map_err(Denial::because)?;
        let input = text.and_then(|text| Input::parse(&text)).context("the hook's input");
        let input = input.map_err(Denial::because)?;
        caller.thread = caller.thread.or_else(|| input.session_id.clone());
        caller.run.clone_from(&input.prompt_id);
        decide(&caller.or_own_thread("hook"), input, timeout, given_up).await
    };
    match decision.await {
        Ok(approval) => event.allow(&approval),
        Err(denial) => event.deny(&denial),
    }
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
    input: Input,
    timeout: Duration,
    mut given_up: impl Future<Output = Denial> + Unpin,
) -> Result<Approval, Denial> {
    // The request expires just before the hook's deadline, so that its card closes even if the hook
    // is killed.
    let expires_in = timeout.saturating_sub(SECOND).max(SECOND);
    let summary = input.summary();
    let mut submitted = pin!(caller.submit(input.into_call(), summary, Some(expires_in)));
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
