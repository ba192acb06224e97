//! Slack's Web API.

mod socket;

use std::{collections::HashMap, sync::Mutex, time::Duration};

use http::StatusCode;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

pub use self::socket::Socket;
use super::{PlatformError, with_words};
use crate::{
    model::domain::{
        text::{excerpt, joined},
        time::Timestamp,
    },
    services::{clock::Clock, config::SlackSettings, outbound},
};

const LONGEST_THROTTLE: Duration = Duration::from_secs(3600);

pub struct SlackApi {
    pub settings: SlackSettings,
    http: reqwest::Client,
    clock: Clock,
    /// Slack's `Retry-After` applies to a method in the whole workspace, and not only in one
    /// channel.
    throttled_until: Mutex<HashMap<&'static str, Timestamp>>,
    workspace: OnceCell<Value>,
}

impl SlackApi {
    pub fn new(settings: SlackSettings, http: reqwest::Client, clock: Clock) -> Self {
        Self {
            settings,
            http,
            clock,
            throttled_until: Mutex::default(),
            workspace: OnceCell::new(),
        }
    }

    /// What `auth.test` says of the workspace, which stays the same for a token.
    pub async fn workspace(&self) -> Result<&Value, PlatformError> {
        self.workspace.get_or_try_init(|| self.call("auth.test", &[])).await
    }

    /// Posts a form, the one encoding that every method reads.
    pub async fn call(
        &self,
        method: &'static str,
        form: &[(&str, &str)],
    ) -> Result<Value, PlatformError> {
        self.call_as(&self.settings.bot_token, method, form).await
    }

    async fn call_as(
        &self,
        token: &SecretString,
        method: &'static str,
        form: &[(&str, &str)],
    ) -> Result<Value, PlatformError> {
        let until = self.throttled_until.lock().expect("never poisoned").get(method).copied();
        if let Some(wait) =
            until.map(|until| until.since(self.clock.now())).filter(|wait| !wait.is_zero())
        {
            return Err(PlatformError::Throttled(wait));
        }
        let post = self.http.post(format!("{}{method}", self.settings.api_url));
        let reply =
            post.bearer_auth(token.expose_secret()).form(form).send().await.map_err(unreachable)?;
        if reply.status() == StatusCode::TOO_MANY_REQUESTS {
            let now = self.clock.now();
            let wait = outbound::retry_after(reply.headers(), now).unwrap_or_default();
            let wait = wait.clamp(Duration::from_secs(1), LONGEST_THROTTLE);
            self.throttled_until.lock().expect("never poisoned").insert(method, now + wait);
            return Err(PlatformError::Throttled(wait));
        }
        if !reply.status().is_success() {
            return Err(PlatformError::Transient(format!(
                "Slack answered HTTP {}",
                reply.status()
            )));
        }
        let body: Value = reply.json().await.map_err(unreachable)?;
        if body["ok"] == true { Ok(body) } else { Err(classify(method, &body)) }
    }

    /// Answers one person through a click's `response_url`. Returns whether Slack took it.
    pub async fn respond(&self, response_url: &str, message: &Value) -> bool {
        let Some(url) =
            Url::parse(response_url).ok().filter(|url| is_slack(url, &self.settings.api_url))
        else {
            return false;
        };
        self.http
            .post(url)
            .json(message)
            .send()
            .await
            .is_ok_and(|reply| reply.status().is_success())
    }
}

fn unreachable(error: reqwest::Error) -> PlatformError {
    PlatformError::Transient(format!("Slack did not answer: {}", outbound::describe(error)))
}

fn is_slack(url: &Url, api_url: &Url) -> bool {
    url.origin() == api_url.origin() || (url.scheme() == "https" && is_slack_host(url))
}

fn is_slack_host(url: &Url) -> bool {
    url.domain()
        .is_some_and(|host| host.ends_with(".slack.com") || host.ends_with(".slack-gov.com"))
}

fn classify(method: &str, reply: &Value) -> PlatformError {
    let name = reply["error"].as_str().unwrap_or("unknown_error");
    let said = [&reply["response_metadata"]["messages"], &reply["errors"]];
    let said = said.into_iter().find_map(Value::as_array).into_iter().flatten();
    let code = with_words(name, &joined(said.filter_map(Value::as_str), "; "));
    let fix = match name {
        "msg_blocks_too_long" | "msg_too_long" | "view_too_large" => {
            return PlatformError::TooLarge(code);
        }
        "invalid_blocks" | "invalid_blocks_format" => return PlatformError::Malformed(code),
        "message_not_found"
        | "cant_update_message"
        | "edit_window_closed"
        | "thread_not_found"
        | "cannot_reply_to_message"
        | "thread_locked"
        | "restricted_action_thread_locked"
        | "restricted_action_non_threadable_channel" => {
            return PlatformError::Gone(code);
        }
        "ratelimited" | "rate_limited" => return PlatformError::Throttled(Duration::from_secs(5)),
        "service_unavailable"
        | "internal_error"
        | "fatal_error"
        | "request_timeout"
        | "org_login_required"
        | "team_added_to_org" => {
            return PlatformError::Transient(code);
        }
        _ if method == socket::OPEN => socket::APP_TOKEN_FIX.to_owned(),
        "not_in_channel" => "invite the app to the channel with /invite @sayso".to_owned(),
        "channel_not_found" => {
            "check the channel's id, and if it is private, /invite @sayso there".to_owned()
        }
        "not_enabled" | "messages_tab_disabled" => {
            "switch on the Home and Messages tabs, under App Home in the app's settings".to_owned()
        }
        "restricted_action" | "restricted_action_read_only_channel" => {
            "let the app post, under the channel's Settings > Posting permissions".to_owned()
        }
        "plan_upgrade_required" | "paid_teams_only" => {
            "user groups need a paid plan, so list these people in [[people]]".to_owned()
        }
        "is_archived" => "unarchive the channel, or choose another".to_owned(),
        "invalid_auth"
        | "not_authed"
        | "not_allowed_token_type"
        | "token_revoked"
        | "token_expired"
        | "account_inactive" => {
            "set slack.bot_token to the app's current Bot User OAuth Token".to_owned()
        }
        "missing_scope" => {
            let needed = excerpt(
                reply["needed"].as_str().unwrap_or("that `sayso manifest slack` lists"),
                80,
            );
            format!("give the app the scope {needed}, and install it again")
        }
        _ => return PlatformError::NeedsOperator(code),
    };
    PlatformError::NeedsOperator(format!("{code}: {fix}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_slack_is_answered_through_a_response_url() {
        let api = Url::parse("https://slack.com/api/").unwrap();
        let trusted = |url: &str| is_slack(&Url::parse(url).unwrap(), &api);
        assert!(trusted("https://hooks.slack.com/actions/1"));
        assert!(trusted("https://hooks.slack-gov.com/actions/1"));
        for url in [
            "http://hooks.slack.com/",
            "https://notslack.com/",
            "https://hooks.slack.com@other.example/",
        ] {
            assert!(!trusted(url), "{url}");
        }
    }
}
