//! The command line. One file for each command.

mod agents;
mod ask;
mod audit;
mod backup;
mod check;
mod completions;
mod connect;
mod copy_database;
mod deliveries;
mod demo;
mod doctor;
mod erase;
mod freeze;
mod grants;
mod hook;
mod init;
mod login;
mod manifest;
mod mcp;
mod options;
mod output;
mod policy;
mod receipt;
mod reload;
mod requests;
mod restored;
mod review;
mod serve;

use std::process::ExitCode;

use clap::Parser;
use tokio::runtime;

use crate::model::domain::text::causes;

/// People approve an AI agent's tool calls, under your policy and on the record.
#[derive(Parser)]
#[command(version, after_help = "Start with `sayso demo`. It needs no account and no set-up.")]
enum Command {
    /// Try one approval, end to end, on a throw-away server
    Demo,
    /// Write a first configuration with fresh secrets
    Init(options::ConfigFile),
    /// Check the configuration, offline
    Check(options::ConfigFile),
    /// Try the database, each token, channel, group and person; with --live, a click too
    Doctor(doctor::Doctor),
    /// Explain, test, replay or improve the policy
    Policy(policy::Policy),
    /// Print the app definition for a chat platform
    Manifest(manifest::Manifest),
    /// Run the server
    Serve(options::ConfigFile),
    /// Have the running server read its file again; exits 1 if it refuses
    #[command(after_help = "Needs SAYSO_TOKEN.")]
    Reload(options::Remote),
    /// Deny new calls and hold approved ones, for all agents and tools or for some
    Freeze(freeze::Freeze),
    /// Lift a freeze
    Unfreeze(freeze::Unfreeze),
    /// Print a one-time link that signs a person in to the console
    Login(login::Login),
    /// Copy the SQLite database to a new file, while the server runs
    Backup(backup::Backup),
    /// Close all that was open in a database that was restored from a snapshot or a copy
    Restored(options::ConfigFile),
    /// Copy the SQLite database into an empty PostgreSQL one
    CopyDatabase(copy_database::CopyDatabase),
    /// Decide what is waiting, in the terminal
    Review(review::Review),
    /// List, show or cancel requests
    Requests(requests::Requests),
    /// List or revoke standing approvals
    Grants(grants::Grants),
    /// List or retry callbacks
    Deliveries(deliveries::Deliveries),
    /// List, register, rotate or remove agents
    Agents(agents::Agents),
    /// Read or verify the audit log
    Audit(audit::Audit),
    /// Erase every decided request that holds a text, such as a customer's address
    Erase(erase::Erase),
    /// Verify a receipt
    Receipt(receipt::Receipt),
    /// Ask for one call as an agent, and wait; exits 0 only when it is approved
    Ask(ask::Ask),
    /// Get your own key for an agent, and keep it on this machine
    Connect(connect::Connect),
    /// Gate a coding agent's tool calls, as its hook
    Hook(hook::Hook),
    /// Gate the tools of an MCP server, on stdio
    Mcp(mcp::Mcp),
    /// Print the completion script for a shell
    Completions(completions::Completions),
}

pub fn main() -> ExitCode {
    hook::block_on_panic();
    let parsed = Command::try_parse();
    // A hook runs on one thread, because starting more would be a large part of its run time.
    let mut runtime = match parsed {
        Ok(Command::Hook(_)) | Err(_) => runtime::Builder::new_current_thread(),
        Ok(_) => runtime::Builder::new_multi_thread(),
    };
    runtime.enable_all().build().expect("the system can start a runtime").block_on(run(parsed))
}

async fn run(parsed: clap::error::Result<Command>) -> ExitCode {
    let command = match parsed {
        Ok(command) => command,
        Err(error) => hook::refuse_usage(error).await,
    };
    let result = match command {
        Command::Demo => demo::run().await,
        Command::Init(file) => init::run(&file),
        Command::Check(file) => check::run(&file),
        Command::Doctor(command) => command.run().await,
        Command::Manifest(command) => command.run(),
        Command::Serve(file) => serve::run(&file).await,
        Command::Reload(remote) => reload::run(&remote).await,
        Command::Freeze(command) => command.run().await,
        Command::Unfreeze(command) => command.run().await,
        Command::Login(command) => command.run().await,
        Command::Backup(command) => command.run().await,
        Command::Restored(file) => restored::run(&file).await,
        Command::CopyDatabase(command) => command.run().await,
        Command::Completions(command) => command.run(),
        Command::Review(command) => command.run().await,
        Command::Requests(command) => command.run().await,
        Command::Deliveries(command) => command.run().await,
        Command::Audit(command) => command.run().await,
        Command::Erase(command) => command.run().await,
        Command::Policy(command) => command.run().await,
        Command::Receipt(command) => command.run().await,
        Command::Agents(command) => command.run().await,
        Command::Grants(command) => command.run().await,
        Command::Ask(command) => command.run().await,
        Command::Connect(command) => command.run().await,
        Command::Hook(command) => command.run().await,
        Command::Mcp(command) => command.run().await,
    };
    result.unwrap_or_else(|error| {
        // A closed pipe, as in `sayso audit list | head`, is not worth an error message.
        let is_closed_pipe = |io: &std::io::Error| io.kind() == std::io::ErrorKind::BrokenPipe;
        if !error.downcast_ref().is_some_and(is_closed_pipe) {
            causes(&*error).lines().for_each(|line| eprintln!("error: {line}"));
        }
        ExitCode::FAILURE
    })
}

type Exit = anyhow::Result<ExitCode>;

fn exit(is_success: bool) -> Exit {
    Ok(if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Resolves on Ctrl-C or SIGTERM. The handlers are in place as soon as this returns.
fn interrupted() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
