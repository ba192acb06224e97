//! Reads a framework's pause into the calls of a submission.

use std::time::Duration;

use crate::model::{
    domain::{
        call::Editing,
        json::{Json, RawJson},
    },
    frameworks::Profile,
    wire::{Submission, SubmittedCall},
};

/// A request expires up to this long before its pause does, so that the rejection arrives in time.
const DELIVERY_MARGIN: Duration = Duration::from_secs(60);

/// The data of a pause other than its calls.
pub(super) struct Paused {
    pub raw: RawJson,
    pub format: &'static str,
    pub can_stop: bool,
    /// One entry for each call, in order.
    pub editing: Vec<Editing>,
    pub lifetime: Option<Duration>,
    pub is_direct: bool,
}

/// How long people have to decide on a pause that lasts this long.
pub(super) fn wait_within(lifetime: Duration) -> Duration {
    lifetime - (lifetime / 10).min(DELIVERY_MARGIN)
}

/// Fills in `calls`, and `thread` where only the pause names one.
pub(super) fn unpack(
    submission: &mut Submission,
    profile: Option<&Profile>,
) -> Result<Option<Paused>, String> {
    let declines_callback = submission.callback == Some(false);
    let endpoint = if declines_callback { None } else { profile.and_then(Profile::endpoint) };
    let Some(raw) = submission.pause.take() else {
        return match endpoint {
            Some(_) => Err("pause: this agent is resumed directly, which needs its pause".into()),
            None => Ok(None),
        };
    };
    let profile = profile.ok_or("pause: this agent has no format in sayso; send calls")?;
    if !submission.calls.is_empty() {
        return Err("pause: send either pause or calls, not both".into());
    }
    let format = profile.format.name();
    let json = raw.parse().map_err(|fault| format!("pause: {fault}"))?;
    let pause = (profile.format.read(&json))
        .map_err(|fault| format!("pause: not an approval in the {format} format: {fault}"))?;
    if let Some(endpoint) = endpoint {
        endpoint.takes(&json).map_err(|fault| format!("pause: {fault}"))?;
    }
    submission.thread = submission.thread.take().filter(|it| !it.is_empty()).or(pause.thread);
    let mut editing = Vec::new();
    for call in pause.calls {
        editing.push(if profile.edit { call.editing } else { Editing::Impossible });
        submission.calls.push(SubmittedCall {
            id: Some(call.id),
            tool: call.tool,
            arguments: call.arguments.as_ref().map(Json::to_raw),
            reason: call.reason,
            schema: call.schema.as_ref().map(Json::to_raw),
            ..SubmittedCall::default()
        });
    }
    let lifetime = profile.pause_ttl.or(pause.lifetime);
    Ok(Some(Paused {
        raw,
        format,
        can_stop: pause.can_stop,
        editing,
        lifetime,
        is_direct: endpoint.is_some(),
    }))
}
