//! `sayso serve`, and its configuration.

use std::fmt::Write;
use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use super::server::{Server, free_address};
use crate::bench::Bench;
use crate::calls::Call;
use crate::http::Connection;
use crate::load::Load;
use crate::signing;

const RULES: &str = include_str!("rules.toml");

pub struct Sayso {
    pub server: Server,
    binary: PathBuf,
    folder: TempDir,
}

impl Sayso {
    pub const SQLITE: &str = "sqlite:sayso.db";
    pub const AGENTS: [&str; 6] = ["support", "billing", "coder", "deployer", "analyst", "sales"];
    /// Each is a manager at example.com, and has a token.
    pub const DECIDERS: [&str; 5] = ["ada", "ben", "cleo", "dev", "eve"];

    pub async fn start(bench: &Bench) -> Result<Self> {
        Self::start_with(bench, Self::SQLITE, "").await
    }

    /// `tables` is more TOML for the configuration.
    pub async fn start_with(bench: &Bench, database: &str, tables: &str) -> Result<Self> {
        Self::start_binary_with(bench, &bench.options.binary, database, tables).await
    }

    pub async fn start_binary_with(
        bench: &Bench,
        binary: &Path,
        database: &str,
        tables: &str,
    ) -> Result<Self> {
        let (folder, address) = (bench.folder("sayso")?, free_address()?);
        let database = toml::Value::from(database);
        let top = format!("listen = \"{address}\"\ndatabase = {database}\n");
        fs::write(folder.path().join("sayso.toml"), [&top, RULES, &cast()?, tables].concat())?;
        bench.report.note(
            "sayso has 20 rules and raised limits, and logs to a file at its default level. A \
             submission is one signed call of about 600 bytes. Only the callback row has \
             callbacks. The load runs on the same cores.",
        );
        Self::serve(binary.canonicalize()?, folder, address).await
    }

    /// With another policy in place of the usual rules.
    pub async fn start_on(bench: &Bench, policy: &str) -> Result<Self> {
        Self::start_binary(bench, &bench.options.binary, policy).await
    }

    pub async fn start_binary(bench: &Bench, binary: &Path, policy: &str) -> Result<Self> {
        let (folder, address) = (bench.folder("sayso")?, free_address()?);
        let text = format!("listen = \"{address}\"\n{policy}{}", cast()?);
        fs::write(folder.path().join("sayso.toml"), text)?;
        Self::serve(binary.canonicalize()?, folder, address).await
    }

    /// Starts again on the same database, after a kill.
    pub async fn restart(self) -> Result<Self> {
        let Self { server, binary, folder } = self;
        let address = server.address;
        drop(server);
        Self::serve(binary, folder, address).await
    }

    async fn serve(binary: PathBuf, folder: TempDir, address: SocketAddr) -> Result<Self> {
        let mut serve = Command::new(&binary);
        serve.arg("serve").env_clear();
        let server = Server::start(&mut serve, folder.path(), address, "/readyz").await?;
        Ok(Self { server, binary, folder })
    }

    /// A command that finds this server and its configuration, as an agent or an auditor.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments).current_dir(&self.folder).env_clear().envs([
            ("SAYSO_URL", format!("http://{}", self.server.address)),
            ("SAYSO_AGENT", "coder".to_owned()),
            ("SAYSO_SECRET", signing::secret()),
            ("SAYSO_TOKEN", Self::token("auditor")),
        ]);
        command
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub async fn connect(&self) -> Result<Connection> {
        Connection::open(self.server.address).await
    }

    pub fn load<'a>(&self, call: Call<'a>) -> Load<'a> {
        Load::of_calls("sayso", &[self.server.address], call)
    }

    pub fn token(name: &str) -> String {
        format!("for-a-benchmark-only-{name}")
    }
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
