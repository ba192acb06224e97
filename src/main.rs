//! sayso: people approve an AI agent's tool calls. `docs/architecture.md` maps these modules.

mod agent;
// A wildcard arm would give a new decision, status or event the meaning of an old one.
#[deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]
mod app;
mod cli;
#[deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]
mod model;
mod server;
mod services;
mod surfaces;

fn main() -> std::process::ExitCode {
    cli::main()
}
