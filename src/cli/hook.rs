//! `sayso hook`.

use std::{future::pending, io::IsTerminal, process, time::Duration};

use anyhow::{Context, anyhow};
use clap::{Args, Subcommand};

use super::{Exit, exit, interrupted, options::AgentOptions, output::say};
use crate::agent::{
    client::{Caller, KeyFile, warn},
    hook::{self, Answer, Host, install::install},
};

/// How long a hook that is going to deny anyway waits for its input.
const INPUT_TIMEOUT: Duration = Duration::from_secs(2);
/// This is the only exit code that every host treats as a denial.
const BLOCK: i32 = 2;

#[derive(Args)]
#[command(after_help = "Needs `sayso connect`, or SAYSO_AGENT and SAYSO_SECRET.")]
pub struct Hook {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Add the hook to a host's settings, and try it
    Install {
        /// claude, codex, gemini or copilot
        host: Host,
        #[command(flatten)]
        agent: AgentOptions,
    },
    /// Answer Claude Code's PreToolUse on stdin; any failure blocks the call
    Claude(Gate),
    /// Answer Codex's PreToolUse
    Codex(Gate),
    /// Answer Gemini CLI's BeforeTool
    Gemini(Gate),
    /// Answer Copilot CLI's preToolUse
    Copilot(Gate),
}

#[derive(Args)]
struct Gate {
    /// Deny after this long. Keep it below the hook's timeout in the host's settings
    #[arg(long, value_name = "DURATION", default_value = "9m", value_parser = super::options::duration)]
    timeout: humantime::Duration,
    #[command(flatten)]
    agent: AgentOptions,
}

impl Hook {
    pub async fn run(self) -> Exit {
        let (host, Gate { timeout, agent }) = match self.command {
            Command::Install { host, agent } => return run_install(host, &agent).await,
            Command::Claude(gate) => (Host::Claude, gate),
            Command::Codex(gate) => (Host::Codex, gate),
            Command::Gemini(gate) => (Host::Gemini, gate),
            Command::Copilot(gate) => (Host::Copilot, gate),
        };
        match agent.caller().and_then(|caller| Ok((caller, interrupted()?))) {
            Ok((caller, interrupted)) => answer(host, Ok(caller), *timeout, interrupted).await,
            Err(fault) => answer(host, Err(fault), INPUT_TIMEOUT.min(*timeout), pending()).await,
        }
    }
}

async fn run_install(host: Host, agent: &AgentOptions) -> Exit {
    let (key, key_file) = (agent.key()?, KeyFile::default_path()?);
    key.check().await.context("nothing was installed")?;
    key.write(&key_file)?;
    let settings = install(host, &key_file)?;
    say!("Added the hook to {}. Its key is in {}.", settings.display(), key_file.display())?;
    say!("The server accepts the key, and the hook blocks input that it cannot use.")?;
    if host == Host::Codex {
        say!("Codex skips the hook until you trust it: start Codex, and enter /hooks.")?;
    }
    for name in ["SAYSO_SECRET", "SAYSO_TOKEN"].iter().filter(|it| std::env::var_os(it).is_some()) {
        say!("Unset {name} before you start {host}, or the agent's commands can read it.")?;
    }
    exit(true)
}

/// The word after `sayso hook`, unless this is another command.
fn host_word() -> Option<String> {
    let mut words = std::env::args_os().skip(1);
    words.next().filter(|word| word == "hook")?;
    Some(words.next().unwrap_or_default().to_string_lossy().into_owned())
        .filter(|it| it != "install")
}

/// A panic's own exit code would let the call run.
pub fn block_on_panic() {
    if host_word().is_some() {
        std::panic::set_hook(Box::new(|panic| {
            warn(format_args!("The tool was not run: the hook {panic}"));
            process::exit(BLOCK)
        }));
    }
}

/// Exits because of a wrong flag. If a host ran the command as its hook, this must be a denial.
pub async fn refuse_usage(error: clap::Error) -> ! {
    let host = host_word().and_then(|word| word.parse().ok());
    // Clap's own exit code for a wrong command blocks the call too.
    let Some(host) = host.filter(|_| error.use_stderr() && !std::io::stdin().is_terminal()) else {
        error.exit();
    };
    let _ = error.print();
    let text = error.to_string();
    let fault = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
    answer(host, Err(anyhow!("the hook's command is wrong: {fault}")), INPUT_TIMEOUT, pending())
        .await
}

/// Exits directly, because the runtime would wait for a read of stdin that may never end.
async fn answer(
    host: Host,
    caller: anyhow::Result<Caller>,
    timeout: Duration,
    interrupted: impl Future<Output = ()>,
) -> ! {
    match hook::answer(host, caller, timeout, interrupted).await {
        Answer::Known(answer) if say!("{answer}").is_ok() => process::exit(0),
        Answer::Known(_) => warn("The tool was not run: the hook could not print its answer."),
        Answer::Blocked(reason) => warn(reason),
    }
    process::exit(BLOCK)
}
