//! `sayso policy`.

mod explain;
mod history;
mod observed;
mod replay;
mod suggest;
mod terms;

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};

use super::{Exit, exit, options::ConfigFile, output::say};
use crate::services::{
    clock::Clock,
    config::examples::{self, OfflinePolicy, TestReport},
};

#[derive(Args)]
pub struct Policy {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    file: ConfigFile,
}

#[derive(Subcommand)]
enum Action {
    /// Say what a call's verdict would be, why, and who could approve it
    Explain(explain::Explain),
    /// Check a file of examples against the policy; exits 1 on a miss
    Test {
        /// A TOML file of examples
        #[arg(value_name = "FILE")]
        examples: PathBuf,
    },
    /// Show what this policy would have changed about past calls
    Replay(replay::Replay),
    /// Show what observing rules, and the policy of observed agents, would have asked or denied
    Observed(observed::Observed),
    /// Print the allow rules that would have saved the most prompts; changes nothing
    Suggest(suggest::Suggest),
}

impl Policy {
    pub async fn run(self) -> Exit {
        match self.action {
            Action::Explain(command) => command.run(&OfflinePolicy::load(&self.file.path)?),
            Action::Test { examples } => test(&examples, &OfflinePolicy::load(&self.file.path)?),
            Action::Replay(command) => command.run(&self.file).await,
            Action::Observed(command) => command.run(&self.file).await,
            Action::Suggest(command) => command.run(&self.file).await,
        }
    }
}

fn test(path: &Path, offline: &OfflinePolicy) -> Exit {
    let TestReport { passed, failed, misses } =
        examples::run(path, offline, Clock::system().now())?;
    misses.iter().try_for_each(|miss| say!("{miss}"))?;
    say!("Examples: {passed} passed, {failed} failed.")?;
    exit(failed == 0)
}
