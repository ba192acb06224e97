//! `sayso check`.

use super::{Exit, exit, options::ConfigFile, output::say};
use crate::model::domain::call::Verdict;

pub fn run(file: &ConfigFile) -> Exit {
    let config = file.load()?;
    for warning in &config.warnings {
        eprintln!("warning: {warning}");
    }
    let mut verdicts = config.policy.rules.iter().map(|rule| rule.verdict);
    let asks =
        config.policy.default_verdict == Verdict::Ask || verdicts.any(|one| one == Verdict::Ask);
    if asks && config.people.is_empty() {
        eprintln!(
            "warning: nobody can approve a call; add [[people]], or a group from Slack or Entra"
        );
    }
    say!(
        "{} is valid. Agents: {}, people: {}, rules: {}, channels: {}.",
        file.path.display(),
        config.agents.len(),
        config.people.by_email.len(),
        config.policy.rules.len(),
        config.policy.channels.len(),
    )?;
    exit(true)
}
