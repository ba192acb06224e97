//! The `sayso serve` process.

use std::fs::File;
use std::process::ExitStatus;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::wait::WAIT_LIMIT;
use super::{Cli, clock};

/// Collects the standard error of every start in a folder.
pub const LOG_FILE: &str = "serve.log";

pub struct Server {
    pub url: String,
    process: Child,
}

impl Server {
    pub async fn start(cli: &Cli) -> Self {
        let log =
            File::options().create(true).append(true).open(cli.path(LOG_FILE)).expect("a log file");
        let mut process = cli.command(&["serve"]).stderr(log).spawn().expect("the binary starts");
        let mut line = String::new();
        let mut stdout = BufReader::new(process.stdout.as_mut().expect("a pipe"));
        timeout(WAIT_LIMIT, stdout.read_line(&mut line))
            .await
            .expect("sayso gets ready")
            .expect("a line of text");
        let Some(url) = line.trim_end().strip_prefix("sayso is listening on ") else {
            panic!("sayso did not start: {line}\n{}", cli.read(LOG_FILE))
        };
        clock::set_followed(cli.read(LOG_FILE).contains("the test clock is on"));
        Self { url: url.to_owned(), process }
    }

    pub fn is_running(&self) -> bool {
        self.process.id().is_some()
    }

    /// `kill -9`.
    pub async fn kill(&mut self) {
        self.process.kill().await.expect("sayso dies");
    }

    pub async fn terminate(&mut self) -> ExitStatus {
        self.signal("TERM").await;
        timeout(WAIT_LIMIT, self.process.wait())
            .await
            .expect("sayso stops")
            .expect("an exit status")
    }

    pub async fn signal(&self, name: &str) {
        signal(&self.process, name).await;
    }
}

pub async fn signal(process: &Child, name: &str) {
    let id = process.id().expect("sayso is running");
    // The standard library sends only SIGKILL.
    let sent = Command::new("sh")
        .arg("-c")
        .arg(format!("kill -{name} {id}"))
        .status()
        .await
        .expect("a shell");
    assert!(sent.success());
}
