//! `sayso mcp`.

use std::ffi::OsString;

use clap::Args;

use super::{Exit, exit, interrupted, options::AgentOptions, output::say};
use crate::agent::mcp::{self, Options};

#[derive(Args)]
#[command(after_help = "Needs SAYSO_AGENT and SAYSO_SECRET, except with --print-tools.")]
pub struct Mcp {
    /// Believe a server that says a tool is read-only
    #[arg(long)]
    trust_hints: bool,
    /// Answer "pending, call again" after this long. By default 50s, or longer for a client known to allow it
    #[arg(long, value_name = "DURATION", value_parser = super::options::duration)]
    wait: Option<humantime::Duration>,
    /// Print a draft of [tools] from the server's list, and exit
    #[arg(long)]
    print_tools: bool,
    #[command(flatten)]
    agent: AgentOptions,
    /// The MCP server's own command
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

impl Mcp {
    pub async fn run(self) -> Exit {
        if self.print_tools {
            say!("{}", mcp::draft(&self.command, self.trust_hints).await?)?;
            return exit(true);
        }
        let caller = self.agent.caller()?;
        let has_own_thread = caller.thread.is_none();
        let wait = self.wait.map(Into::into);
        let options = Options { trust_hints: self.trust_hints, wait, has_own_thread };
        let caller = caller.or_own_thread("mcp");
        let code = mcp::serve(&self.command, caller, options, interrupted()?).await?;
        // Exit directly, because the runtime would wait for a read of stdin that may never end.
        std::process::exit(code)
    }
}
