//! `sayso reload`.

use super::{Exit, exit, options::Remote, output::say};
use crate::model::{domain::text::visible, wire::Reloaded};

pub async fn run(remote: &Remote) -> Exit {
    let Reloaded { policy_digest, warnings } = remote.as_operator()?.post(&["reload"], &()).await?;
    for warning in &warnings {
        eprintln!("warning: {}", visible(warning));
    }
    say!("The reload is in force. Policy digest: {}", visible(&policy_digest))?;
    exit(true)
}
