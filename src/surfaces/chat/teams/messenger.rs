//! Posts and updates cards in Teams.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use http::Method;
use serde_json::{Value, json};
use url::Url;

use super::{
    activity::{THREAD_MARK, channel_of},
    adaptive,
};
use crate::{
    app::App,
    model::domain::{
        notice::{Destination, Message},
        person::Identity,
    },
    services::{
        apis::{PlatformError, teams::TeamsApi},
        outbound,
        store::StoreError,
    },
    surfaces::{
        cards::Card,
        chat::{Messenger, Placement},
    },
};

/// A channel accepts 60 writes in 30 s. The hourly limit is left to `Retry-After`, so that short
/// bursts are not slowed.
const PAUSE: Duration = Duration::from_millis(520);

pub struct TeamsMessenger {
    pub api: Arc<TeamsApi>,
    pub app: Arc<App>,
}

impl TeamsMessenger {
    /// Returns the new message's id.
    pub async fn reply(
        &self,
        service_url: &Url,
        conversation: &str,
        activity: &Value,
    ) -> Result<String, PlatformError> {
        let route = ["v3", "conversations", conversation, "activities"];
        named(&self.api.connector(Method::POST, service_url, &route, Some(activity)).await?, "id")
    }

    /// Returns the id of the bot's own chat with the person. Their id as a member of a team that has
    /// the app should do. Their object id needs the app to be installed for them.
    pub async fn open_chat(
        &self,
        service_url: &Url,
        person: &Identity,
    ) -> Result<String, PlatformError> {
        if let Some(member) = &person.member {
            match self.open_chat_by(service_url, &member.id).await {
                Err(error) if !error.is_temporary() => {}
                opened => return opened,
            }
        }
        self.open_chat_by(service_url, &person.id).await
    }

    async fn open_chat_by(&self, service_url: &Url, user: &str) -> Result<String, PlatformError> {
        let app = &self.api.settings.app.app_id;
        let tenant = &self.api.settings.app.tenant_id;
        let body = json!({
            "bot": { "id": format!("28:{app}") },
            "members": [{ "id": user }],
            "tenantId": tenant,
            "channelData": { "tenant": { "id": tenant } },
        });
        let route = ["v3", "conversations"];
        named(&self.api.connector(Method::POST, service_url, &route, Some(&body)).await?, "id")
    }

    async fn start_thread(
        &self,
        service_url: &Url,
        channel: &str,
        card: &Card,
    ) -> Result<Message, PlatformError> {
        let tenant = &self.api.settings.app.tenant_id;
        let body = json!({
            "isGroup": true,
            "tenantId": tenant,
            "channelData": { "channel": { "id": channel }, "tenant": { "id": tenant } },
            "activity": adaptive::activity(card, false),
        });
        let route = ["v3", "conversations"];
        let created = match self.api.connector(Method::POST, service_url, &route, Some(&body)).await
        {
            Err(PlatformError::Gone(cause)) => Err(PlatformError::NeedsOperator(format!(
                "{cause}: mention @sayso in the channel, and it replies with the id to use"
            ))),
            other => other,
        }?;
        let id = named(&created, "activityId")?;
        Ok(Message { conversation: named(&created, "id")?, thread: id.clone(), id })
    }

    /// The service URL that Teams last gave for this channel.
    async fn service_url(&self, channel: &str) -> Result<Url, PlatformError> {
        let unread = |error: StoreError| PlatformError::Transient(error.to_string());
        let stored = match self.app.teams_install(channel).await.map_err(unread)? {
            Some(install) if install.is_removed => {
                return Err(PlatformError::NeedsOperator(
                    "sayso was removed from the team: add the app again, or if it is there, mention @sayso in the channel".to_owned(),
                ));
            }
            Some(install) => Some(install.service_url),
            None => self.app.latest_teams_service_url().await.map_err(unread)?,
        };
        // Check the stored URL again, since the configuration may have changed.
        let stored = stored.and_then(|url| self.api.trusted(&url));
        Ok(stored.unwrap_or_else(|| self.api.region()))
    }
}

fn named(reply: &Value, key: &str) -> Result<String, PlatformError> {
    (reply[key].as_str().map(str::to_owned))
        .ok_or_else(|| PlatformError::Transient("Teams' reply named no message".to_owned()))
}

impl Messenger for TeamsMessenger {
    fn fits(&self, card: &Card) -> bool {
        adaptive::fits(&adaptive::activity(card, false))
    }

    fn pace(&self) -> (Duration, Duration) {
        (PAUSE, PAUSE)
    }

    fn post<'a>(
        &'a self,
        to: &'a Destination,
        placement: Placement<'a>,
        card: &'a Card,
    ) -> BoxFuture<'a, Result<Message, PlatformError>> {
        Box::pin(async move {
            let service_url = self.service_url(&to.address).await?;
            // In Teams a reply moves its thread back into view, so an old thread needs no special
            // handling.
            let Placement::Thread { root, .. } = placement else {
                return self.start_thread(&service_url, &to.address, card).await;
            };
            let conversation = format!("{}{THREAD_MARK}{}", to.address, root.thread);
            let id =
                self.reply(&service_url, &conversation, &adaptive::activity(card, false)).await?;
            Ok(Message { conversation, id, thread: root.thread.clone() })
        })
    }

    fn tell<'a>(
        &'a self,
        person: &'a Identity,
        card: &'a Card,
    ) -> BoxFuture<'a, Result<Message, PlatformError>> {
        Box::pin(async move {
            // Installations are not recorded for people, so this falls back to the tenant's latest
            // service URL.
            let service_url = self.service_url(&person.id).await?;
            let conversation = self.open_chat(&service_url, person).await?;
            let id =
                self.reply(&service_url, &conversation, &adaptive::activity(card, false)).await?;
            Ok(Message { conversation, thread: id.clone(), id })
        })
    }

    /// A bot does not know the id by which Teams links to a message in a person's own chat.
    fn link<'a>(&'a self, message: &'a Message) -> BoxFuture<'a, Option<Url>> {
        Box::pin(async move {
            let (app, channel) = (&self.api.settings.app, channel_of(&message.conversation));
            let client = Url::parse(self.api.settings.client_url).ok()?;
            let bot = format!("28:{}", app.app_id);
            let (path, key, value) = match channel.starts_with("19:") {
                true => {
                    (["l", "message", channel, &message.id], "parentMessageId", &message.thread)
                }
                false => (["l", "chat", "0", "0"], "users", &bot),
            };
            let mut url = outbound::endpoint(&client, &path);
            url.query_pairs_mut().extend_pairs([("tenantId", &app.tenant_id), (key, value)]);
            Some(url)
        })
    }

    fn update<'a>(
        &'a self,
        message: &'a Message,
        card: &'a Card,
    ) -> BoxFuture<'a, Result<(), PlatformError>> {
        Box::pin(async move {
            let service_url = self.service_url(channel_of(&message.conversation)).await?;
            let route = ["v3", "conversations", &message.conversation, "activities", &message.id];
            let body = adaptive::activity(card, false);
            self.api.connector(Method::PUT, &service_url, &route, Some(&body)).await.map(drop)
        })
    }
}
