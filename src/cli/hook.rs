//! `sayso hook`.

use std::{future::pending, io::IsTerminal, time::Duration};

use anyhow::anyhow;
use clap::{Args, Subcommand};

use super::{interrupted, options::AgentOptions, output::say};
use crate::agent::{client::Caller, hook};

/// How long a hook that is going to deny anyway waits to learn the event.
const INPUT_TIMEOUT: Duration = Duration::from_secs(2);
/// This is the only exit code that Claude treats as a denial.
const BLOCK: i32 = 2;

#[derive(Args)]
pub struct Hook {
    #[command(subcommand)]
    host: Host,
}

#[derive(Subcommand)]
enum Host {
    /// Answer Claude's PreToolUse or PermissionRequest on stdin; any failure prints a denial
    #[command(after_help = "Needs SAYSO_AGENT and SAYSO_SECRET.")]
    Claude {
        /// Deny after this long. Keep it below the hook's timeout in Claude's settings
        #[arg(long, value_name = "DURATION", default_value = "9m", value_parser = super::options::duration)]
        timeout: humantime::Duration,
        #[command(flatten)]
        agent: AgentOptions,
    },
}

impl Hook {
    pub async fn run(self) -> ! {
        let Host::Claude { timeout, agent } = self.host;
        match agent.caller().and_then(|caller| Ok((caller, interrupted()?))) {
            Ok((caller, interrupted)) => answer(Ok(caller), *timeout, interrupted).await,
            Err(fault) => answer(Err(fault), INPUT_TIMEOUT.min(*timeout), pending()).await,
        }
    }
}

/// Exits because of a wrong flag. If Claude ran the command as its hook, this must also be a
/// denial.
pub async fn refuse_usage(error: clap::Error) -> ! {
    let is_hook = std::env::args_os().nth(1).is_some_and(|word| word == "hook");
    if !is_hook || !error.use_stderr() || std::io::stdin().is_terminal() {
        error.exit();
    }
    let _ = error.print();
    let text = error.to_string();
    let fault = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
    answer(Err(anyhow!("the hook's command is wrong: {fault}")), INPUT_TIMEOUT, pending()).await
}

/// Exits directly, because the runtime would wait for a read of stdin that may never end.
async fn answer(
    caller: anyhow::Result<Caller>,
    timeout: Duration,
    interrupted: impl Future<Output = ()>,
) -> ! {
    let answer = hook::answer(caller, timeout, interrupted).await;
    std::process::exit(if say!("{answer}").is_ok() { 0 } else { BLOCK })
}
