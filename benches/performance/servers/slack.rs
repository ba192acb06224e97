//! A stand-in for Slack's API, and the configuration that sends every card to it.

use std::path::Path;

use anyhow::Result;
use axum::{Json, Router};
use serde_json::json;

use super::{Listener, Sayso};
use crate::bench::Bench;

pub struct Slack(Listener);

impl Slack {
    pub const SIGNING_SECRET: &str = "for-a-benchmark-on-loopback-only";
    pub const MEMBER: &str = "U0CLICKER";
    pub const CHANNEL: &str = "C0CHANNEL";

    /// One answer suits every method that sayso calls.
    pub async fn start() -> Result<Self> {
        let user = json!({"id": Self::MEMBER, "team_id": "T0TEAM"});
        let answer = json!({
            "ok": true, "team_id": "T0TEAM", "user": user, "channel": Self::CHANNEL, "ts": "1.000001",
        });
        Ok(Self(Listener::start(Router::new().fallback(async move || Json(answer))).await?))
    }

    pub async fn start_sayso(&self, bench: &Bench, binary: &Path) -> Result<Sayso> {
        let tables = format!(
            "[slack]\nbot_token = 'xoxb-benchmark'\nsigning_secret = '{}'\napi_url = '{}'\n\
             [channels.approvals]\nslack = '{}'\n[defaults]\nchannel = 'approvals'\n\
             [[people]]\nemail = 'clicker@example.com'\ntier = 'manager'\nslack = '{}'\n",
            Self::SIGNING_SECRET,
            self.0.url,
            Self::CHANNEL,
            Self::MEMBER,
        );
        bench.report.note("A stand-in plays Slack's API. Cards queue, since sayso paces them.");
        Sayso::start_binary_with(bench, binary, Sayso::SQLITE, &tables).await
    }
}
