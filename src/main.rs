//! sayso: people approve an AI agent's tool calls. `docs/architecture.md` maps these modules.

mod admin;
mod approvals;
mod chat;
mod cli;
mod client;
mod clock;
mod config;
mod console;
mod delivery;
mod directory;
mod domain;
mod email;
mod formats;
mod gateway;
mod hook;
mod jobs;
mod lifecycle;
mod mcp;
mod metrics;
mod outbound;
mod platforms;
mod policy;
mod random;
mod reports;
mod server;
mod signing;
mod store;
mod view;
mod web;
mod wire;

fn main() -> std::process::ExitCode {
    cli::main()
}
