//! Runs the binary in a throw-away folder, with nothing inherited from the developer's environment.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::time::timeout;

use super::wait::WAIT_LIMIT;
use super::{Text, clock};

#[derive(Clone)]
pub struct Cli {
    folder: Arc<TempDir>,
    variables: Vec<(&'static str, String)>,
    input: &'static str,
}

impl Cli {
    pub fn in_new_folder() -> Self {
        Self {
            folder: Arc::new(TempDir::new().expect("a temporary folder")),
            variables: Vec::new(),
            input: "",
        }
    }

    pub fn env(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub fn typing(self, input: &'static str) -> Self {
        Self { input, ..self }
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    pub fn write(&self, file: &str, text: &str) {
        let path = self.path(file);
        fs::create_dir_all(path.parent().expect("a folder"))
            .and_then(|()| fs::write(path, text))
            .expect("a written file");
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).expect("a readable file")
    }

    pub async fn run(&self, arguments: &[&str]) -> Output {
        let mut command = self.command(arguments);
        let mut child = command
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .expect("the binary starts");
        // A command may exit without reading its input, which its exit code shows better than a
        // broken pipe.
        child.stdin.take().expect("a pipe").write_all(self.input.as_bytes()).await.ok();
        let output = timeout(WAIT_LIMIT, child.wait_with_output())
            .await
            .expect("the command ends")
            .expect("its output");
        let output = Output {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).expect("UTF-8"),
            stderr: String::from_utf8(output.stderr).expect("UTF-8"),
        };
        output.stderr.assert_lacks("panicked at");
        output
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let binary =
            env::var_os("SAYSO_TEST_BINARY").unwrap_or_else(|| env!("CARGO_BIN_EXE_sayso").into());
        let mut command = Command::new(binary);
        command
            .args(arguments)
            .current_dir(self.folder.path())
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        command.env_clear().env("TMPDIR", self.folder.path());
        command.env("SAYSO_TEST_CLOCK", clock::file()).envs(self.variables.iter().cloned());
        command
    }
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// All that was printed by a command that must have exited 0.
    #[track_caller]
    pub fn success(&self) -> String {
        self.printed_with(0)
    }

    /// All that was printed by a command that must have exited 1.
    #[track_caller]
    pub fn failure(&self) -> String {
        self.printed_with(1)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        self.success();
        serde_json::from_str(&self.stdout).expect("JSON on stdout")
    }

    #[track_caller]
    fn printed_with(&self, code: i32) -> String {
        let printed = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.code, Some(code), "{printed}");
        printed
    }
}
