//! `sayso check`.

use super::{Exit, exit, options::ConfigFile, output::say};

pub fn run(file: &ConfigFile) -> Exit {
    let config = file.load()?;
    for warning in &config.warnings {
        eprintln!("warning: {warning}");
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
