//! Tells a channel's `webhook` that a request waits, or is decided.

use serde_json::json;

use super::{AttemptResult, WebhookSender};
use crate::{
    app::Visibility,
    model::{
        domain::{
            id::RequestId,
            json::RawJson,
            notice::{Destination, NoticeStatus},
            part::Part,
            request::Request,
        },
        lifecycle::Attempt,
        wire,
    },
    services::jobs::JobResult,
};

/// This many failures take about a day at the longest back-off.
const MAX_FAILURES: u32 = 100;

impl WebhookSender {
    pub async fn observe(
        &self,
        id: &RequestId,
        to: &Destination,
        failures: u32,
    ) -> anyhow::Result<JobResult> {
        let request = self.app.request(Visibility::All, id).await?;
        let mut notice = request.notice_or_new(to);
        let Some(part) = Part::whole(request).sent_to(to) else { return Ok(JobResult::default()) };
        let event_id = event_id(&part);
        if notice.drawn.as_ref() == Some(&event_id) {
            return Ok(JobResult::default());
        }
        let config = self.app.config();
        let tried = match config.observers.get(&to.address) {
            Some(observer) => {
                let post = self.http.post(observer.url.clone());
                let body = event(&part).text().to_owned();
                self.send("webhook", self.signed(post, &observer.secrets, &event_id, body)).await
            }
            None if self.app.is_rolling().await? => return Ok(JobResult::for_another_replica()),
            None => {
                AttemptResult(Attempt::Refused("the channel no longer has a webhook".into()), None)
            }
        };
        let is_retried = matches!(tried.0, Attempt::Failed(_)) && failures < MAX_FAILURES;
        match tried.0.error() {
            None => (notice.status, notice.error) = (NoticeStatus::Posted, None),
            Some(error) => {
                tracing::warn!(request = id.as_str(), "could not write to {to}: {error}");
                notice.error = Some(error.to_owned());
                if !is_retried && notice.status != NoticeStatus::Posted {
                    notice.status = NoticeStatus::Failed;
                }
            }
        }
        if !is_retried {
            notice.drawn = Some(event_id);
        }
        self.app.save_notice(id, notice).await?;
        Ok(if is_retried { tried.retry(failures) } else { JobResult::default() })
    }
}

/// The delivery's sequence is 0 while the request waits, and goes up with each withdrawal.
fn event_id(part: &Part) -> String {
    let id = part.delivery_id().replacen("dlv_", "evt_", 1);
    // When another call of the batch is escalated to the channel, that is a new event.
    if part.is_whole() { id } else { format!("{id}_{}", part.calls.len()) }
}

fn event(part: &Part) -> RawJson {
    let request: &Request = part;
    let Request { id, agent, created_at, expires_at, decided_at, .. } = request;
    let status = request.status();
    let data = match part.clone().open_to_all() {
        None => RawJson::of(&json!({
            "id": id, "agent": agent, "status": status,
            "created_at": created_at, "expires_at": expires_at, "decided_at": decided_at,
        })),
        Some(open) => RawJson::of(&wire::Request::for_operator(&open)),
    };
    let timestamp = decided_at.unwrap_or(*created_at);
    RawJson::of(&wire::Event { kind: format!("request.{status}"), timestamp, data })
}
