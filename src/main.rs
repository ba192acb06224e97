//! sayso: people approve an AI agent's tool calls. `docs/architecture.md` maps these modules.

mod agent;
mod app;
mod cli;
mod model;
mod server;
mod services;
mod surfaces;

fn main() -> std::process::ExitCode {
    cli::main()
}
