//! `sayso serve`, and its configuration.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use super::server::{Server, free_address};
use crate::bench::Bench;
use crate::calls::Call;
use crate::load::Load;
use crate::signing;

const RULES: &str = include_str!("rules.toml");
const SQLITE: &str = "sqlite:sayso.db";

pub struct Sayso {
    pub server: Server,
    _folder: TempDir,
}

impl Sayso {
    pub const AGENTS: [&str; 6] = ["support", "billing", "coder", "deployer", "analyst", "sales"];
    /// Each is a manager at example.com, and has a token.
    pub const DECIDERS: [&str; 5] = ["ada", "ben", "cleo", "dev", "eve"];

    pub async fn start(bench: &Bench) -> Result<Self> {
        Self::start_with(bench, SQLITE, "").await
    }

    /// `tables` is more TOML for the configuration.
    pub async fn start_with(bench: &Bench, database: &str, tables: &str) -> Result<Self> {
        let (folder, address) = (bench.folder("sayso")?, free_address()?);
        let database = toml::Value::from(database);
        let top = format!("listen = \"{address}\"\ndatabase = {database}\n");
        fs::write(folder.path().join("sayso.toml"), [&top, RULES, &cast()?, tables].concat())?;
        let binary = bench.options.binary.clone();
        let mut serve = command(&binary, folder.path(), &["serve"]);
        let server = Server::start(&mut serve, folder.path(), address, "/readyz").await?;
        bench.report.note(
            "sayso has 20 rules and raised limits, and logs to a file at its default level. A \
             submission is one signed call of about 600 bytes. Asked calls have no chat channel, \
             and only the callback row has callbacks. The load runs on the same cores.",
        );
        Ok(Self { server, _folder: folder })
    }

    pub fn load<'a>(&self, call: Call<'a>) -> Load<'a> {
        Load::of_calls("sayso", &[self.server.address], call)
    }

    pub fn token(decider: &str) -> String {
        format!("for-a-benchmark-only-{decider}")
    }
}

fn command(binary: &Path, folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(binary);
    command.args(arguments).current_dir(folder).env_clear();
    command
}

/// The agents, people and tokens.
fn cast() -> Result<String> {
    let mut text = String::new();
    for agent in Sayso::AGENTS {
        writeln!(text, "[agents.{agent}]\nsecret = \"{}\"", signing::secret())?;
    }
    for name in Sayso::DECIDERS {
        let (email, token) = (format!("{name}@example.com"), Sayso::token(name));
        writeln!(text, "[[people]]\nemail = \"{email}\"\ntier = \"manager\"")?;
        writeln!(text, "[tokens.{name}]\ntoken = \"{token}\"\nperson = \"{email}\"")?;
        writeln!(text, "scopes = [\"read\", \"decide\"]")?;
    }
    writeln!(text, "[tokens.auditor]\ntoken = \"{}\"", Sayso::token("auditor"))?;
    writeln!(text, "scopes = [\"read\"]")?;
    Ok(text)
}
