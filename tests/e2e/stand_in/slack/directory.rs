//! Who is in the workspace, and the methods that tell. Everyone at example.com is a full member
//! unless a test says otherwise.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::Slack;
use super::web_api::{Failure, Outcome, field, require};
use super::workspace::{BOT, TEAM, Workspace, channel_id, channel_name, email_of, user_id};

/// These ignore a JSON body.
pub const FORM_ONLY: [&str; 4] =
    ["users.info", "users.lookupByEmail", "usergroups.list", "conversations.info"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Account {
    #[default]
    Member,
    Guest,
    SingleChannelGuest,
    /// Of another organisation, in a shared channel.
    Outsider,
    Bot,
    Deleted,
    /// As some members are who joined by single sign-on.
    Unconfirmed,
}

/// Each map is by id.
#[derive(Default)]
pub struct Directory {
    accounts: HashMap<String, Account>,
    emails: HashMap<String, String>,
    groups: HashMap<String, Vec<String>>,
    /// Users whose id stays out of sayso's configuration.
    pub unlisted: HashSet<String>,
    pub is_cold: bool,
    shared_channels: HashSet<String>,
}

impl Directory {
    pub fn team_of(&self, user: &str) -> &'static str {
        if self.account(user) == Account::Outsider { "T0ELSEWHERE" } else { TEAM }
    }

    fn account(&self, user: &str) -> Account {
        self.accounts.get(user).copied().unwrap_or_default()
    }

    fn email(&self, user: &str) -> Option<String> {
        self.emails.get(user).cloned().or_else(|| email_of(user))
    }

    fn user(&self, id: &str) -> Option<Value> {
        let account = self.account(id);
        Some(json!({"user": {
            "id": id,
            "team_id": self.team_of(id),
            "deleted": account == Account::Deleted,
            "is_bot": account == Account::Bot,
            "is_restricted": matches!(account, Account::Guest | Account::SingleChannelGuest),
            "is_ultra_restricted": account == Account::SingleChannelGuest,
            "is_email_confirmed": account != Account::Unconfirmed,
            "profile": {"email": self.email(id)?},
        }}))
    }
}

impl Slack {
    pub fn set_account(&self, person: &str, account: Account) {
        self.workspace().directory.accounts.insert(user_id(person), account);
    }

    /// Changes the address in the person's profile. Tests go on naming them by the old one.
    pub fn set_email(&self, person: &str, email: &str) {
        self.workspace().directory.emails.insert(user_id(person), email.to_owned());
    }

    pub fn set_user_group(&self, id: &str, members: &[&str]) {
        let members = members.iter().map(|person| user_id(person)).collect();
        self.workspace().directory.groups.insert(id.to_owned(), members);
    }

    pub fn share_outside(&self, channel: &str) {
        self.workspace().directory.shared_channels.insert(channel_id(channel));
    }

    /// Leaves `slack` out of the person's entry when sayso next starts.
    pub fn leave_out_id_of(&self, person: &str) {
        self.workspace().directory.unlisted.insert(user_id(person));
    }
}

impl Workspace {
    pub(super) fn auth_test(&self) -> Outcome {
        Ok(json!({
            "url": "https://example.slack.com/", "team": "Example", "team_id": TEAM,
            "user": "sayso", "user_id": "U0BOT", "bot_id": BOT, "is_enterprise_install": false,
        }))
    }

    pub(super) fn user_info(&self, arguments: &Value) -> Outcome {
        let id = form_field(arguments, "user", "user_not_found")?;
        self.directory.user(id).ok_or(Failure::Expected("user_not_found"))
    }

    pub(super) fn user_by_email(&self, arguments: &Value) -> Outcome {
        let email = form_field(arguments, "email", "users_not_found")?;
        let directory = &self.directory;
        let is_found = |id: &String| {
            directory.email(id).is_some_and(|own| own.eq_ignore_ascii_case(email))
                && !matches!(directory.account(id), Account::Outsider | Account::Deleted)
        };
        let mut candidates = [user_id(email)].into_iter().chain(directory.emails.keys().cloned());
        let user = candidates.find(is_found).and_then(|id| directory.user(&id));
        user.ok_or(Failure::Expected("users_not_found"))
    }

    pub(super) fn user_groups(&self, arguments: &Value) -> Outcome {
        let has_users = field(arguments, "include_users") == "true";
        let groups = self.directory.groups.iter();
        let groups =
            groups.map(|(id, users)| json!({"id": id, "users": has_users.then_some(users)}));
        Ok(json!({"usergroups": groups.collect::<Value>()}))
    }

    pub(super) fn channel_info(&self, arguments: &Value) -> Outcome {
        let id = form_field(arguments, "channel", "channel_not_found")?;
        let is_member = self.channels.get(id).ok_or(Failure::Expected("channel_not_found"))?;
        Ok(json!({"channel": {
            "id": id, "name": channel_name(id), "is_channel": true, "is_member": is_member,
            "is_private": false, "is_archived": false, "is_ext_shared": self.directory.shared_channels.contains(id),
        }}))
    }
}

fn form_field<'a>(arguments: &'a Value, name: &str, error: &'static str) -> Outcome<&'a str> {
    let value = field(arguments, name);
    require(!value.is_empty(), error, &format!("this method takes {name} in a form"))?;
    Ok(value)
}
