//! What Teams posts to the bot. Its fields vary by event, so any of them may be absent.

use serde::Deserialize;
use serde_json::Value;

/// Joins a channel's id and a thread's first message into the id of that thread.
pub const THREAD_MARK: &str = ";messageid=";

pub fn channel_of(conversation: &str) -> &str {
    conversation.split_once(THREAD_MARK).map_or(conversation, |(channel, _)| channel)
}

#[derive(Deserialize)]
#[serde(transparent)]
pub struct Activity(pub Value);

impl Activity {
    /// The text at a JSON pointer, unless it is absent or empty.
    pub fn text(&self, pointer: &str) -> Option<&str> {
        self.0.pointer(pointer)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn service_url(&self) -> &str {
        self.text("/serviceUrl").unwrap_or_default()
    }

    /// In a channel, this names the thread.
    pub fn conversation(&self) -> &str {
        self.text("/conversation/id").unwrap_or_default()
    }

    pub fn channel(&self) -> &str {
        channel_of(self.conversation())
    }

    pub fn is_in_channel(&self) -> bool {
        self.channel().starts_with("19:")
            && self.text("/conversation/conversationType").is_none_or(|kind| kind == "channel")
    }

    /// One person's own chat with the bot.
    pub fn is_personal(&self) -> bool {
        self.text("/conversation/conversationType") == Some("personal")
    }

    /// A message's text without its mention of the bot, wherever that stands.
    pub fn words(&self) -> String {
        let text = self.text("/text").unwrap_or_default();
        let mut entities = self.0["entities"].as_array().into_iter().flatten();
        let own = entities.find(|it| it["mentioned"]["id"] == self.0["recipient"]["id"]);
        let tag = own.and_then(|mention| mention["text"].as_str());
        tag.map_or_else(|| text.to_owned(), |tag| text.replace(tag, " ")).replace("&nbsp;", " ")
    }

    /// The team whose installation covers this channel. Private and shared ones have their own.
    pub fn team(&self) -> Option<&str> {
        let is_standard = self
            .text("/channelData/channel/type")
            .is_none_or(|kind| kind.eq_ignore_ascii_case("standard"));
        if is_standard { self.text("/channelData/team/id") } else { None }
    }

    /// Whether the activity names a tenant, and names no tenant but this one.
    pub fn is_from(&self, tenant: &str) -> bool {
        let named = ["/channelData/tenant/id", "/conversation/tenantId"].map(|at| self.text(at));
        named != [None, None] && named.iter().flatten().all(|id| id.eq_ignore_ascii_case(tenant))
    }

    /// Whether an entry of the list has the bot's id at `pointer`.
    pub fn lists_bot(&self, list: &str, pointer: &str) -> bool {
        let Some(bot) = self.text("/recipient/id") else { return false };
        let mut entries = self.0[list].as_array().into_iter().flatten();
        entries.any(|entry| entry.pointer(pointer).is_some_and(|id| id == bot))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_tenant_named_must_be_ours() {
        let is_ours = |data: Option<&str>, conversation: Option<&str>| {
            let activity = json!({
                "channelData": { "tenant": { "id": data } },
                "conversation": { "tenantId": conversation },
            });
            Activity(activity).is_from("ours")
        };
        assert!(is_ours(Some("OURS"), None) && is_ours(None, Some("ours")));
        assert!(!is_ours(None, None));
        assert!(!is_ours(Some("ours"), Some("theirs")) && !is_ours(Some("theirs"), Some("ours")));
    }
}
