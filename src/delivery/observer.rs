//! Tells a channel's `webhook` that a request waits, or is decided.

use serde_json::json;

use super::{Courier, Tried};
use crate::{
    approvals::Reach,
    domain::{
        json::RawJson,
        notice::{Destination, NoticeStatus},
        request::Request,
    },
    jobs::Outcome,
    lifecycle::Attempt,
    wire,
};

/// About a day, at the longest back-off.
const MAX_FAILURES: u32 = 100;

impl Courier {
    pub async fn observe(
        &self,
        id: &str,
        to: &Destination,
        failures: u32,
    ) -> anyhow::Result<Outcome> {
        let request = self.approvals.request(Reach::All, id).await?;
        let (mut notice, event_id) = (request.notice_or_new(to), event_id(&request));
        if notice.drawn.as_ref() == Some(&event_id) {
            return Ok(Outcome::default());
        }
        let config = self.approvals.config();
        let tried = match config.observers.get(&to.address) {
            Some(observer) => {
                let post = self.http.post(observer.url.clone());
                let body = event(&request).text().to_owned();
                self.send("webhook", self.signed(post, &observer.secrets, &event_id, body)).await
            }
            None => Tried(Attempt::Refused("the channel no longer has a webhook".into()), None),
        };
        let is_retried = matches!(tried.0, Attempt::Failed(_)) && failures < MAX_FAILURES;
        match tried.0.error() {
            None => (notice.status, notice.error) = (NoticeStatus::Posted, None),
            Some(error) => {
                tracing::warn!(request = id, "could not write to {to}: {error}");
                notice.error = Some(error.to_owned());
                if !is_retried && notice.status != NoticeStatus::Posted {
                    notice.status = NoticeStatus::Failed;
                }
            }
        }
        if !is_retried {
            notice.drawn = Some(event_id);
        }
        self.approvals.save_notice(id, notice).await?;
        Ok(if is_retried { tried.retry(failures) } else { Outcome::default() })
    }
}

/// The delivery's sequence is 0 while the request waits, and goes up with each withdrawal.
fn event_id(request: &Request) -> String {
    request.delivery_id().replacen("dlv_", "evt_", 1)
}

fn event(request: &Request) -> RawJson {
    let Request { id, agent, created_at, expires_at, decided_at, .. } = request;
    let status = request.status();
    let data = match request.is_private || !request.viewers().is_everyone() {
        true => RawJson::of(&json!({
            "id": id, "agent": agent, "status": status,
            "created_at": created_at, "expires_at": expires_at, "decided_at": decided_at,
        })),
        false => RawJson::of(&wire::Request::for_operator(request)),
    };
    let timestamp = decided_at.unwrap_or(*created_at);
    RawJson::of(&wire::Event { kind: format!("request.{status}"), timestamp, data })
}
