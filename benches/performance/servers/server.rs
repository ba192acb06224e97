//! A server's process.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use tokio::time::sleep;

use crate::http::{Connection, Request};
use crate::process::Process;

const WAIT_LIMIT: Duration = Duration::from_secs(120);

pub struct Server {
    pub address: SocketAddr,
    /// From the spawn to the first 200.
    pub ready_after: Duration,
    child: Child,
}

impl Server {
    /// Runs `command` in `folder`, where its output goes too, until `ready_path` answers.
    pub async fn start(
        command: &mut Command,
        folder: &Path,
        address: SocketAddr,
        ready_path: &str,
    ) -> Result<Self> {
        let log_path = folder.join("serve.log");
        let log = File::create(&log_path)?;
        command.current_dir(folder).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        let probe = Request::new("GET", ready_path, &[], "");
        let status =
            async || anyhow::Ok(Connection::open(address).await?.send(&probe).await?.status);
        let start = Instant::now();
        let child = command.spawn().context("cannot start a server")?;
        let mut server = Self { address, ready_after: Duration::ZERO, child };
        while !matches!(status().await, Ok(200)) {
            if server.child.try_wait()?.is_some() || start.elapsed() > WAIT_LIMIT {
                bail!("a server did not start: {}", fs::read_to_string(log_path)?);
            }
            sleep(Duration::from_millis(1)).await;
        }
        server.ready_after = start.elapsed();
        Ok(server)
    }

    pub fn process(&self) -> Process {
        Process(self.child.id())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Err(error) = self.child.kill().and_then(|()| self.child.wait()) {
            eprintln!("cannot kill process {}: {error}", self.child.id());
        }
    }
}

pub fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}

/// Runs a command to its end, and returns what it printed.
pub async fn output(command: Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = tokio::process::Command::from(command).kill_on_drop(true).output().await;
    let output = output.with_context(|| format!("cannot run {program}"))?;
    if !output.status.success() {
        bail!("{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(String::from_utf8(output.stdout)?)
}
