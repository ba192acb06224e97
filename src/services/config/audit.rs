//! `[audit]`.

use std::time::Duration;

use super::{channels::channel_name, file::File, place::Place};
use crate::model::{domain::notice::Destination, policy::Policy};

#[derive(Debug, Clone, Default)]
pub struct AuditSettings {
    /// The chat channels in which each checkpoint is posted.
    pub checkpoint_channels: Vec<Destination>,
    pub erase_payloads_after: Option<Duration>,
}

pub(super) fn check(file: &File, policy: &Policy, root: &Place) -> AuditSettings {
    let Some(audit) = &file.audit else { return AuditSettings::default() };
    let checkpoint_channels = audit.checkpoint_channel.as_ref().and_then(|name| {
        root.at("audit").at("checkpoint_channel").check(checkpoint_channels(file, policy, name))
    });
    AuditSettings {
        checkpoint_channels: checkpoint_channels.unwrap_or_default(),
        erase_payloads_after: audit.erase_payloads_after.map(|span| span.0),
    }
}

fn checkpoint_channels(
    file: &File,
    policy: &Policy,
    name: &str,
) -> Result<Vec<Destination>, String> {
    let name = channel_name(file, name)?;
    let all = policy.channels.get(&name).into_iter().flatten();
    let chats: Vec<_> = all.filter(|to| to.platform.is_chat()).cloned().collect();
    if chats.is_empty() {
        return Err(format!("checkpoints go to Slack or Teams, and {name} is in neither"));
    }
    file.signing_key.as_ref().ok_or("checkpoints are signed, so this needs a signing_key")?;
    Ok(chats)
}
