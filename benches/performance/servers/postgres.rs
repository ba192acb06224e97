//! A throw-away PostgreSQL with its default settings, so every commit is synced.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use tempfile::TempDir;
use url::Url;

use super::server::{free_address, output};
use crate::bench::Bench;
use crate::process::{self, Process};

pub struct Postgres {
    pub url: Url,
    programs: PathBuf,
    folder: TempDir,
    /// PostgreSQL refuses to run as root, so root runs it as `postgres`.
    is_root: bool,
}

impl Postgres {
    /// The folder that holds `initdb`: on the path, or else Debian's newest.
    pub fn find_programs() -> Option<PathBuf> {
        let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let debian = versions.map(|version| version.path().join("bin")).max();
        let path = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&path).chain(debian).find(|folder| folder.join("initdb").exists())
    }

    pub async fn start(bench: &Bench, programs: &Path) -> Result<Self> {
        let (folder, port) = (bench.folder("postgres")?, free_address()?.port());
        let is_root = process::field("/proc/self/status", "Uid")?.starts_with("0\t");
        if is_root {
            let mut chown = Command::new("chown");
            chown.arg("postgres").arg(folder.path());
            output(chown).await?;
        }
        let url = format!("postgres://postgres@127.0.0.1:{port}/postgres").parse()?;
        let postgres = Self { url, programs: programs.to_owned(), folder, is_root };
        let init = ["--auth=trust", "--username=postgres", "--encoding=UTF8"];
        let created = output(postgres.command("initdb", &init)).await;
        created.context("is `--folder` a place that PostgreSQL's user can reach?")?;
        let options = format!("-h 127.0.0.1 -p {port} -k '' -c max_connections=300");
        output(postgres.command("pg_ctl", &["--log=log", "start", "-o", &options])).await?;
        Ok(postgres)
    }

    /// The parent of all its processes.
    pub fn process(&self) -> Result<Process> {
        let text = fs::read_to_string(self.folder.path().join("postmaster.pid"))?;
        Ok(Process(text.lines().next().context("no process id")?.parse()?))
    }

    fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let program = self.programs.join(program);
        let mut command = Command::new(if self.is_root { Path::new("runuser") } else { &program });
        if self.is_root {
            command.args(["-u", "postgres", "--"]).arg(program);
        }
        command.arg("-D").arg(self.folder.path()).args(arguments).current_dir(&self.folder);
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let stop = self.command("pg_ctl", &["--silent", "--mode=immediate", "stop"]).status();
        if let Err(error) = stop {
            eprintln!("cannot stop PostgreSQL: {error}");
        }
    }
}
