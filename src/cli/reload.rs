//! `sayso reload`.

use super::{Exit, exit, options::Remote, output::say};
use crate::{
    agent::client::ClientError,
    model::{domain::text::visible, wire::Reloaded},
};

pub async fn run(remote: &Remote) -> Exit {
    let Reloaded { policy_digest, warnings } =
        match remote.as_operator()?.post(&["reload"], &()).await {
            Err(ClientError::Refused(problem)) if problem.code == "reload_refused" => {
                problem.detail.lines().for_each(|fault| eprintln!("{}", visible(fault)));
                return exit(false);
            }
            other => other?,
        };
    for warning in &warnings {
        eprintln!("warning: {}", visible(warning));
    }
    say!("The reload is in force. Policy digest: {}", visible(&policy_digest))?;
    exit(true)
}
