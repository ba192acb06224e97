//! The Connector routes that sayso calls.

use std::collections::{BTreeSet, HashMap};

use axum::Router;
use axum::extract::{Path, Query, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde_json::{Value, json};

use super::Teams;
use super::adaptive::{self, CARD, list};
use super::service::{Failure, Outcome, json_body, require};
use super::tenant::{
    APP, Audience, Operation, Posted, TENANT, Tenant, chat_id, email_of, is_chat, object_id,
    user_id,
};
use crate::harness::{ADA, Json, MIA, OTTO, VIC, clock, mailbox, seconds};

/// Teams may give a smaller page than was asked for.
const ROSTER_PAGE: usize = 2;
/// The most writes to one channel within so many seconds.
const RATES: [(usize, u64); 3] = [(7, 1), (8, 2), (60, 30)];

pub fn routes() -> Router<Teams> {
    let conversations = Router::new()
        .route("/", post(create))
        .route("/{conversation}/activities", post(reply))
        .route("/{conversation}/activities/{id}", post(reply).put(update))
        .route("/{conversation}/members/{id}", get(member))
        .route("/{conversation}/pagedmembers", get(roster));
    // The global address is for what the bot begins, and does not know the ids in an activity.
    let global = conversations.clone().layer(middleware::from_fn(
        async |request: Request, next: Next| match ["messageid", "/members/"]
            .iter()
            .all(|part| request.uri().path().contains(part))
        {
            true => StatusCode::BAD_REQUEST.into_response(),
            false => next.run(request).await,
        },
    ));
    Router::new()
        .nest("/amer/v3/conversations", conversations)
        .nest("/global/v3/conversations", global)
}

async fn create(State(teams): State<Teams>, headers: HeaderMap, body: String) -> Response {
    match serde_json::from_str::<Value>(&body).is_ok_and(|body| body["members"].is_array()) {
        true => open_chat(teams, headers, body).await,
        false => begin_thread(teams, headers, body).await,
    }
}

async fn open_chat(teams: Teams, headers: HeaderMap, body: String) -> Response {
    let answer = teams.answer(Operation::OpenChat, |tenant| {
        tenant.authorize(&headers, Audience::Connector)?;
        let body = json_body(&headers, &body)?;
        require(body["bot"]["id"] == format!("28:{APP}"), 400, "a chat names the bot")?;
        require(body["channelData"]["tenant"]["id"] == TENANT, 400, "a chat names the tenant")?;
        let member = match list(&body["members"]) {
            [member] => member["id"].as_str().and_then(email_of),
            _ => None,
        };
        let person = member.ok_or(Failure::Violation(400, "one member, by id".into()))?;
        let is_by_member_id = body["members"][0]["id"] == user_id(&person);
        let is_installed = tenant.channels.contains_key(&chat_id(&person));
        // A test of direct messages alone has no team, so there the app is installed for everyone.
        let has_team = tenant.channels.keys().any(|id| !is_chat(id));
        if tenant.blocked.contains(&person) || (has_team && !is_by_member_id && !is_installed) {
            return Err(Failure::Expected(403, "ForbiddenOperationException"));
        }
        tenant.channels.insert(chat_id(&person), true);
        Ok(json!({"id": chat_id(&person)}))
    });
    answer.await
}

async fn begin_thread(teams: Teams, headers: HeaderMap, body: String) -> Response {
    let answer = teams.answer(Operation::Post, |tenant| {
        tenant.authorize(&headers, Audience::Connector)?;
        let body = json_body(&headers, &body)?;
        let channel = body["channelData"]["channel"]["id"].as_str().unwrap_or_default();
        require(body["isGroup"] == true, 400, "a channel's thread is a group conversation")?;
        require(!channel.contains(';'), 400, "a thread begins in a channel")?;
        let posted = tenant.post(channel, &body["activity"])?;
        Ok(json!({"id": posted.conversation(), "activityId": posted.id}))
    });
    answer.await
}

async fn reply(
    State(teams): State<Teams>,
    Path(path): Path<Vec<String>>,
    headers: HeaderMap,
    body: String,
) -> Response {
    let answer = teams.answer(Operation::Post, |tenant| {
        tenant.authorize(&headers, Audience::Connector)?;
        Ok(json!({"id": tenant.post(&path[0], &json_body(&headers, &body)?)?.id}))
    });
    answer.await
}

async fn update(
    State(teams): State<Teams>,
    Path((conversation, id)): Path<(String, String)>,
    headers: HeaderMap,
    body: String,
) -> Response {
    let answer = teams.answer(Operation::Update, |tenant| {
        tenant.authorize(&headers, Audience::Connector)?;
        let activity = json_body(&headers, &body)?;
        tenant.admit_write(&conversation, &activity)?;
        require(activity["attachments"].is_array(), 400, "a card is replaced by a card")?;
        let message = (tenant.messages.iter_mut())
            .find(|message| message.id == id && message.conversation() == conversation)
            .ok_or(Failure::Violation(404, format!("no activity {id} in {conversation}")))?;
        message.activity = activity;
        Ok(json!({"id": id}))
    });
    answer.await
}

async fn member(
    State(teams): State<Teams>,
    Path((conversation, id)): Path<(String, String)>,
    headers: HeaderMap,
) -> Response {
    let answer = teams.answer(Operation::Member, |tenant| {
        tenant.authorize(&headers, Audience::Connector)?;
        tenant.locate(&conversation)?;
        let email = tenant.person_named(&id).filter(|email| !tenant.is_outside_the_team(email));
        let mut profile =
            tenant.profile(&email.ok_or(Failure::Expected(404, "MemberNotFoundInConversation"))?);
        // This route has been seen to name the object id differently from the others.
        profile["objectId"] =
            profile.as_object_mut().and_then(|it| it.remove("aadObjectId")).into();
        Ok(profile)
    });
    answer.await
}

async fn roster(
    State(teams): State<Teams>,
    Path(conversation): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Response {
    let answer = teams.answer(Operation::Roster, |tenant| {
        tenant.authorize(&headers, Audience::Connector)?;
        tenant.locate(&conversation)?;
        let everyone = [VIC, OTTO, MIA, ADA].into_iter().chain(tenant.profiles.keys().map(String::as_str));
        let members = BTreeSet::from_iter(everyone.filter(|email| !tenant.is_outside_the_team(email)));
        let start = query.get("continuationToken").map_or(0, |token| token.parse().unwrap_or(0));
        let page = members.iter().skip(start).take(ROSTER_PAGE).map(|email| tenant.profile(email));
        let next = Some(start + ROSTER_PAGE).filter(|next| *next < members.len());
        Ok(json!({"members": page.collect::<Value>(), "continuationToken": next.map(|it| it.to_string())}))
    });
    answer.await
}

impl Tenant {
    fn post(&mut self, conversation: &str, activity: &Value) -> Outcome<&Posted> {
        let (channel, thread) = self.admit_write(conversation, activity)?;
        let id = self.next_id();
        let posted = Posted {
            channel: channel.to_owned(),
            thread: thread.unwrap_or(&id).to_owned(),
            id,
            activity: activity.clone(),
        };
        self.threads.insert(posted.conversation());
        self.messages.push(posted);
        Ok(self.messages.last().expect("the new message"))
    }

    /// The channel and the thread of a conversation that the bot is in.
    fn locate<'a>(&self, conversation: &'a str) -> Outcome<(&'a str, Option<&'a str>)> {
        let (channel, thread) = match conversation.split_once(";messageid=") {
            Some((channel, thread)) => (channel, Some(thread)),
            None => (conversation, None),
        };
        let exists = thread.is_none() || self.threads.contains(conversation);
        require(exists, 404, "messageid names the first message of a thread")?;
        match self.channels.get(channel) {
            Some(true) => Ok((channel, thread)),
            Some(false) => Err(Failure::Expected(403, "BotNotInConversationRoster")),
            None => Err(Failure::Expected(404, "ConversationNotFound")),
        }
    }

    fn admit_write<'a>(
        &mut self,
        conversation: &'a str,
        activity: &Value,
    ) -> Outcome<(&'a str, Option<&'a str>)> {
        let (channel, thread) = self.locate(conversation)?;
        let writes = self.writes.entry(channel.to_owned()).or_default();
        writes.push(clock::instant());
        for (most, span) in RATES {
            let recent = writes.iter().filter(|at| clock::instant() - **at < seconds(span)).count();
            require(recent <= most, 429, &format!("at most {most} writes in {span} s"))?;
        }

        require(activity["type"] == "message", 400, "an activity is a message")?;
        match list(&activity["attachments"]) {
            [] => require(activity["text"].is_string(), 400, "a message has text or a card")?,
            [attachment] => {
                require(activity.get("text").is_none(), 400, "text beside a card splits it off")?;
                require(attachment["contentType"] == CARD, 400, "an Adaptive Card")?;
                adaptive::check(&attachment["content"])
                    .and_then(|()| adaptive::check_buttons(&attachment["content"], false))
                    .map_err(|rule| Failure::Violation(400, rule))?;
            }
            _ => require(false, 400, "one card a message")?,
        }
        let size = adaptive::size(activity);
        require(size <= adaptive::MAX_SIZE, 413, &format!("{size} UTF-16 units"))?;
        if self.size_limit.is_some_and(|limit| size > limit) {
            return Err(Failure::Expected(413, "MessageSizeTooBig"));
        }
        Ok((channel, thread))
    }

    /// Whom an id or a sign-in name stands for. An address that is neither finds nobody.
    pub(super) fn person_named(&self, name: &str) -> Option<String> {
        if !name.contains('@') {
            return email_of(name);
        }
        let people = self
            .profiles
            .keys()
            .map(String::as_str)
            .chain(Some(name).filter(|it| it.ends_with("@example.com")));
        people
            .into_iter()
            .find(|email| self.profile(email)["userPrincipalName"] == name)
            .map(str::to_owned)
    }

    fn is_outside_the_team(&self, email: &str) -> bool {
        self.profile(email)["hasLeft"] == true
    }

    fn profile(&self, email: &str) -> Value {
        let member = json!({
            "id": user_id(email), "name": mailbox(email), "aadObjectId": object_id(email),
            "email": email, "userPrincipalName": email, "tenantId": TENANT, "userRole": "user",
        });
        member.with(self.profiles.get(email).cloned().unwrap_or(json!({})))
    }
}
