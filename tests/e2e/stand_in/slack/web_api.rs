//! The Web API methods that sayso calls, and `response_url`.

use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::directory::FORM_ONLY;
use super::personal::direct_channel;
use super::socket::APP_TOKEN;
use super::workspace::{
    APP, ApiCall, BOT, BOT_TOKEN, Fault, Posted, TEAM, Workspace, email_of, is_placeholder,
};
use super::{Slack, block_kit, reading};
use crate::harness::{Json as _, seconds};
use crate::stand_in::record;

pub fn routes(slack: Slack) -> Router {
    Router::new()
        .route("/api/{method}", post(api))
        .route("/actions/{click}", post(response_url))
        .with_state(slack)
}

pub enum Failure {
    /// An error that a correct app can also get.
    Expected(&'static str),
    /// Slack's error, and the rule that sayso broke.
    Violation(&'static str, String),
    RateLimit(u64),
    Status(u16),
}

pub type Outcome<T = Value> = Result<T, Failure>;

pub fn require(holds: bool, error: &'static str, rule: &str) -> Outcome<()> {
    if holds { Ok(()) } else { Err(Failure::Violation(error, rule.to_owned())) }
}

async fn api(
    State(slack): State<Slack>,
    Path(method): Path<String>,
    headers: HeaderMap,
    body: String,
) -> Response {
    let arguments = arguments(&method, &headers, &body);
    let is_look_up = method == "auth.test" || FORM_ONLY.contains(&method.as_str());
    if is_look_up && slack.workspace().directory.is_cold {
        tokio::time::sleep(seconds(1)).await;
    }
    handle(&slack, &method, &arguments, |workspace| {
        check_token(&method, &headers)?;
        workspace
            .throttle
            .admit(&method, field(&arguments, "channel"))
            .map_err(Failure::RateLimit)?;
        match method.as_str() {
            "apps.connections.open" => Ok(json!({"url": workspace.sockets.new_url()})),
            "auth.test" => workspace.auth_test(),
            "chat.postMessage" => workspace.post_message(&arguments),
            "chat.update" => workspace.update_message(&arguments),
            "chat.postEphemeral" => workspace.post_ephemeral(&arguments),
            "views.open" => workspace.open_view(&arguments),
            "views.update" => workspace.update_view(&arguments),
            "views.publish" => workspace.publish_view(&arguments),
            "users.info" => workspace.user_info(&arguments),
            "users.lookupByEmail" => workspace.user_by_email(&arguments),
            "usergroups.list" => workspace.user_groups(&arguments),
            "conversations.info" => workspace.channel_info(&arguments),
            _ => {
                Err(Failure::Violation("unknown_method", "the stand-in has no such method".into()))
            }
        }
    })
    .await
}

/// A wrong token is the operator's fault, and one of the wrong kind is sayso's.
fn check_token(method: &str, headers: &HeaderMap) -> Outcome<()> {
    let (kind, valid) = match method {
        "apps.connections.open" => ("xapp-", APP_TOKEN),
        _ => ("xoxb-", BOT_TOKEN),
    };
    let header = headers.get("authorization").and_then(|value| value.to_str().ok());
    let token = header.and_then(|value| value.strip_prefix("Bearer ")).unwrap_or_default();
    let rule = format!("an {kind} token goes in the Authorization header");
    require(token.starts_with(kind), "not_allowed_token_type", &rule)?;
    if token == valid { Ok(()) } else { Err(Failure::Expected("invalid_auth")) }
}

async fn response_url(
    State(slack): State<Slack>,
    Path(click): Path<String>,
    headers: HeaderMap,
    body: String,
) -> Response {
    let message = serde_json::from_str(&body).unwrap_or_default();
    handle(&slack, "response_url", &message, |workspace| {
        require(
            !headers.contains_key("authorization"),
            "invalid_payload",
            "a response_url takes no token",
        )?;
        workspace.respond(&click, &message)
    })
    .await
}

/// Applies scripted faults to a method, records the call, and builds the response.
async fn handle(
    slack: &Slack,
    method: &str,
    arguments: &Value,
    run: impl FnOnce(&mut Workspace) -> Outcome,
) -> Response {
    let fault = slack.workspace().next_fault(method);
    let response = {
        let workspace = &mut *slack.workspace();
        let outcome = match fault {
            _ if workspace.throttle.is_paused(method) => {
                Err(Failure::Violation("ratelimited", "Retry-After was ignored".into()))
            }
            Some(Fault::Error(error) | Fault::Explained(error, _)) => Err(Failure::Expected(error)),
            Some(Fault::Status(status)) => Err(Failure::Status(status)),
            Some(Fault::RateLimit(wait)) => Err(Failure::RateLimit(wait)),
            Some(Fault::Hang) | None => run(workspace),
        };
        let messages = match fault {
            Some(Fault::Explained(_, words)) => vec![words],
            _ => Vec::new(),
        };
        let refusal = |error| {
            Json(json!({"ok": false, "error": error, "response_metadata": {"messages": messages}}))
        };
        let (error, response) = match outcome {
            Ok(result) => (None, Json(result.with(json!({"ok": true}))).into_response()),
            Err(Failure::Expected(error)) => (Some(error), refusal(error).into_response()),
            Err(Failure::Violation(error, rule)) => {
                workspace.violations.push(format!("{method}: {error}: {rule}"));
                (Some(error), refusal(error).into_response())
            }
            Err(Failure::RateLimit(wait)) => {
                workspace.throttle.pause(method, wait);
                let response = (
                    StatusCode::TOO_MANY_REQUESTS,
                    [("retry-after", wait.to_string())],
                    refusal("ratelimited"),
                );
                (Some("ratelimited"), response.into_response())
            }
            Err(Failure::Status(status)) => {
                (Some("http"), StatusCode::from_u16(status).expect("a status code").into_response())
            }
        };
        workspace.calls.push(ApiCall {
            method: method.to_owned(),
            arguments: arguments.clone(),
            error,
        });
        response
    };
    if matches!(fault, Some(Fault::Hang)) {
        std::future::pending::<()>().await;
    }
    response
}

/// A call's arguments, with the JSON inside a form's fields decoded.
fn arguments(method: &str, headers: &HeaderMap, body: &str) -> Value {
    let has_type = |kind: &str| {
        headers
            .get("content-type")
            .is_some_and(|value| value.as_bytes().starts_with(kind.as_bytes()))
    };
    if has_type("application/x-www-form-urlencoded") {
        let decode = |key: &str, text: &str| match key {
            "blocks" | "view" | "mrkdwn" | "unfurl_links" | "unfurl_media" => {
                serde_json::from_str(text).unwrap_or(text.into())
            }
            _ => Value::from(text),
        };
        url::form_urlencoded::parse(body.as_bytes())
            .map(|(key, text)| (key.to_string(), decode(&key, &text)))
            .collect()
    } else if has_type("application/json") && !FORM_ONLY.contains(&method) {
        serde_json::from_str(body).unwrap_or_default()
    } else {
        // A form-only method ignores a JSON body rather than refusing it.
        json!({})
    }
}

pub fn field<'a>(arguments: &'a Value, name: &str) -> &'a str {
    arguments[name].as_str().unwrap_or_default()
}

impl Workspace {
    fn post_message(&mut self, arguments: &Value) -> Outcome {
        let channel = match field(arguments, "channel") {
            user if self.blocked.iter().any(|it| it == user) => {
                return Err(Failure::Expected("messages_tab_disabled"));
            }
            user if email_of(user).is_some() => direct_channel(user),
            _ => self.joined_channel(arguments)?,
        };
        self.check_content(arguments)?;
        let is_broadcast = arguments.get("reply_broadcast").is_some();
        require(!is_broadcast, "invalid_arguments", "a broadcast may lose its buttons")?;
        let thread_ts = arguments["thread_ts"].as_str().map(str::to_owned);
        if let Some(parent) = &thread_ts {
            let is_root = |message: &Posted| {
                message.channel == channel && message.ts == *parent && message.thread_ts.is_none()
            };
            require(
                self.messages.iter().any(is_root),
                "thread_not_found",
                "thread_ts names the first message of a thread",
            )?;
        }
        let ts = self.next_ts();
        let result = json!({"channel": channel, "ts": ts});
        self.messages.push(Posted { channel, ts, thread_ts, content: arguments.clone() });
        Ok(result)
    }

    fn update_message(&mut self, arguments: &Value) -> Outcome {
        let channel = self.joined_channel(arguments)?;
        self.check_content(arguments)?;
        require(
            field(arguments, "text").len() <= 4_000,
            "msg_too_long",
            "an update's text is at most 4,000 characters",
        )?;
        let unfurls = arguments.get("unfurl_links").or(arguments.get("unfurl_media"));
        require(unfurls.is_none(), "invalid_arguments", "an update takes no unfurl arguments")?;
        let message = self
            .messages
            .iter_mut()
            .find(|message| message.channel == channel && arguments["ts"] == message.ts);
        let message =
            message.ok_or(Failure::Violation("message_not_found", arguments["ts"].to_string()))?;

        let (old, new) =
            (block_kit::list(&message.content["blocks"]), block_kit::list(&arguments["blocks"]));
        let has_rich_text =
            |blocks: &[Value]| blocks.iter().any(|block| block["type"] == "rich_text");
        require(
            has_rich_text(new) || !has_rich_text(old),
            "block_mismatch",
            "rich text cannot be replaced by other blocks",
        )?;
        let reuses_id = |block: &Value| {
            block["block_id"].is_string()
                && old.iter().any(|old| old["block_id"] == block["block_id"])
        };
        require(
            old == new || !new.iter().any(reuses_id),
            "invalid_blocks",
            "each version of a message needs new block ids",
        )?;
        // An update keeps nothing: omitted `blocks` are erased, and `parse` returns to its default.
        message.content = json!({"parse": "client"}).with(arguments.clone());
        Ok(json!({"channel": channel, "ts": message.ts}))
    }

    fn post_ephemeral(&mut self, arguments: &Value) -> Outcome {
        self.joined_channel(arguments)?;
        let user = field(arguments, "user");
        require(
            email_of(user).is_some(),
            "user_not_in_channel",
            "an ephemeral message names a user by id",
        )?;
        self.tell(user, arguments)
    }

    fn respond(&mut self, click: &str, message: &Value) -> Outcome {
        let click = self
            .clicks
            .get_mut(click)
            .ok_or(Failure::Violation("no_service", "an unknown response_url".into()))?;
        click.responses += 1;
        require(click.responses <= 5, "used_url", "a response_url takes five posts")?;
        let is_private =
            message["replace_original"] == false && message["response_type"] == "ephemeral";
        require(
            is_private,
            "invalid_payload",
            "only an ephemeral reply with replace_original false leaves the card alone",
        )?;
        let user = click.user.clone();
        self.tell(&user, message)
    }

    fn tell(&mut self, user: &str, message: &Value) -> Outcome {
        self.check_content(message)?;
        if message.get("blocks").is_some() {
            self.late_answers.insert(user.to_owned(), message.clone());
            return Ok(json!({}));
        }
        self.ephemerals
            .entry(user.to_owned())
            .or_default()
            .push(reading::content(message, &Value::Null).text);
        Ok(json!({"message_ts": self.next_ts()}))
    }

    fn open_view(&mut self, arguments: &Value) -> Outcome {
        let click = self.clicks.get_mut(field(arguments, "trigger_id"));
        let click = click
            .ok_or(Failure::Violation("invalid_trigger_id", arguments["trigger_id"].to_string()))?;
        require(
            click.at.elapsed() < seconds(3),
            "expired_trigger_id",
            "a trigger lives three seconds",
        )?;
        require(!click.trigger_used, "exchanged_trigger_id", "a trigger works once")?;
        click.trigger_used = true;
        let user = click.user.clone();
        let id = format!("V{}", self.next_ts().replace('.', ""));
        let shown = self.show_view(&user, &id, &arguments["view"]);
        if let Some(view) = self.modals.get_mut(&user).filter(|view| is_placeholder(view)) {
            view["opened_early"] = true.into();
        }
        shown.map_err(|rule| Failure::Violation("invalid_arguments", rule))
    }

    fn update_view(&mut self, arguments: &Value) -> Outcome {
        let id = field(arguments, "view_id");
        let (user, view) = self
            .modals
            .iter()
            .find(|(_, view)| view["id"] == id)
            .ok_or(Failure::Expected("not_found"))?;
        if arguments.get("hash").is_some_and(|hash| *hash != view["hash"]) {
            return Err(Failure::Expected("hash_conflict"));
        }
        let (user, was_opened_early) = (user.clone(), view["opened_early"] == true);
        let shown = self.show_view(&user, id, &arguments["view"]);
        // The person closes a modal that says it is done. A refusal in one is a private note.
        match arguments["view"]["title"]["text"].text() {
            "Done" => drop(self.modals.remove(&user)),
            "sayso" if was_opened_early => {
                let note = reading::modal(&self.modals[&user]).text;
                self.ephemerals.entry(user).or_default().push(note);
            }
            _ => {}
        }
        shown.map_err(|rule| Failure::Violation("invalid_arguments", rule))
    }

    pub(super) fn show_view(
        &mut self,
        user: &str,
        id: &str,
        view: &Value,
    ) -> Result<Value, String> {
        record("slack-modals", view);
        block_kit::check_modal(view)?;
        let view = json!({"private_metadata": "", "callback_id": "", "state": {"values": {}}})
            .with(view.clone())
            .with(json!({
                "id": id, "root_view_id": id, "hash": self.next_ts(),
                "team_id": TEAM, "app_installed_team_id": TEAM, "app_id": APP, "bot_id": BOT,
            }));
        self.modals.insert(user.to_owned(), view.clone());
        Ok(json!({"view": view}))
    }

    fn joined_channel(&self, arguments: &Value) -> Outcome<String> {
        let channel = field(arguments, "channel");
        match self.channels.get(channel) {
            None if channel.starts_with('D') => Ok(channel.to_owned()),
            Some(true) => Ok(channel.to_owned()),
            Some(false) => Err(Failure::Expected("not_in_channel")),
            None => Err(Failure::Expected("channel_not_found")),
        }
    }

    pub(super) fn check_content(&self, message: &Value) -> Outcome<()> {
        require(
            !field(message, "text").is_empty(),
            "no_text",
            "notifications and screen readers need text",
        )?;
        let Some(blocks) = message.get("blocks") else { return Ok(()) };
        record("slack-messages", blocks);
        block_kit::check_message(blocks)
            .map_err(|rule| Failure::Violation("invalid_blocks", rule))?;
        if blocks.to_string().len() > self.message_bytes {
            return Err(Failure::Expected("msg_blocks_too_long"));
        }
        Ok(())
    }
}
