//! Posts and updates cards in Slack.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use serde_json::Value;
use url::Url;

use super::blocks::{escape, fits, render};
use crate::{
    model::domain::{
        notice::{Destination, Message, Platform},
        person::Identity,
    },
    services::{
        apis::{PlatformError, slack::SlackApi},
        outbound,
    },
    surfaces::{
        cards::Card,
        chat::{Messenger, Placement},
    },
};

pub struct SlackMessenger(pub Arc<SlackApi>);

impl SlackMessenger {
    async fn send(
        &self,
        method: &'static str,
        card: &Card,
        rest: &[(&str, &str)],
    ) -> Result<Value, PlatformError> {
        let text = escape(&card.headline);
        let blocks = Value::from(render(&card.blocks)).to_string();
        let content = [("text", text.as_str()), ("blocks", &blocks), ("parse", "none")];
        self.0.call(method, &[&content, rest].concat()).await
    }
}

impl Messenger for SlackMessenger {
    fn fits(&self, card: &Card) -> bool {
        fits(card)
    }

    /// One post a second in a channel, and 50 updates a minute in the workspace.
    fn pace(&self) -> (Duration, Duration) {
        (Duration::from_secs(1), Duration::from_millis(1200))
    }

    fn post<'a>(
        &'a self,
        to: &'a Destination,
        placement: Placement<'a>,
        card: &'a Card,
    ) -> BoxFuture<'a, Result<Message, PlatformError>> {
        Box::pin(async move {
            // An unfurl would make Slack fetch an address that the agent chose.
            let mut form = vec![
                ("channel", to.address.as_str()),
                ("mrkdwn", "false"),
                ("unfurl_links", "false"),
                ("unfurl_media", "false"),
            ];
            let mut thread = None;
            // A cold thread starts afresh, since a broadcast from it may lose its buttons.
            if let Placement::Thread { root, is_cold: false } = placement {
                thread = Some(root.thread.as_str());
                form.push(("thread_ts", &root.thread));
            }
            let posted = self.send("chat.postMessage", card, &form).await?;
            let (Some(channel), Some(ts)) = (posted["channel"].as_str(), posted["ts"].as_str())
            else {
                return Err(PlatformError::Transient("Slack's reply named no message".to_owned()));
            };
            Ok(Message {
                conversation: channel.to_owned(),
                id: ts.to_owned(),
                thread: thread.unwrap_or(ts).to_owned(),
            })
        })
    }

    /// Slack accepts a user's id as the channel for a direct message.
    fn tell<'a>(
        &'a self,
        person: &'a Identity,
        card: &'a Card,
    ) -> BoxFuture<'a, Result<Message, PlatformError>> {
        Box::pin(async move {
            let to = Destination { platform: Platform::Slack, address: person.id.clone() };
            self.post(&to, Placement::Channel, card).await
        })
    }

    fn link<'a>(&'a self, message: &'a Message) -> BoxFuture<'a, Option<Url>> {
        Box::pin(async move {
            let Message { conversation, id, thread } = message;
            let workspace = Url::parse(self.0.workspace().await.ok()?["url"].as_str()?).ok()?;
            let path = ["archives", conversation, &format!("p{}", id.replace('.', ""))];
            let mut url = outbound::endpoint(&workspace, &path);
            if thread != id {
                url.query_pairs_mut().extend_pairs([("thread_ts", thread), ("cid", conversation)]);
            }
            Some(url)
        })
    }

    fn update<'a>(
        &'a self,
        message: &'a Message,
        card: &'a Card,
    ) -> BoxFuture<'a, Result<(), PlatformError>> {
        Box::pin(async move {
            let form = [("channel", message.conversation.as_str()), ("ts", &message.id)];
            self.send("chat.update", card, &form).await.map(drop)
        })
    }
}
