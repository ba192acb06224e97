//! `sayso mcp`, with the test as both the MCP client and the MCP server.

mod calls;
mod hints;
mod relay;
mod slow;

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use tokio::fs::File;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::timeout;

use crate::cli::the_pending_request;
use crate::harness::*;

/// Joins the server's stdio to two named pipes, which the test holds.
const SERVER: &str = "env > environment; cat said & exec cat > heard";

struct Gate {
    cli: Cli,
    process: Child,
    output: Lines<BufReader<ChildStdout>>,
    heard: UnboundedReceiver<String>,
    said: UnboundedSender<String>,
    /// The `result` of `tools/list`, page by page. A cursor is a position.
    pages: Arc<Mutex<Vec<Value>>>,
}

impl Gate {
    async fn start(app: &Sayso, flags: &[&str]) -> Self {
        let cli = app.cli("ops");
        let pipes = [cli.path("said"), cli.path("heard")];
        assert!(Command::new("mkfifo").args(&pipes).status().await.unwrap().success());
        let mut command =
            cli.command(&[&["mcp"], flags, &["--", "/bin/sh", "-c", SERVER]].concat());
        let mut process = command.stdin(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap()).lines();
        let pages = Arc::new(Mutex::new(vec![json!({"tools": []})]));
        let (said, mut to_say) = unbounded_channel::<String>();
        let (hear, heard) = unbounded_channel();

        let mut mouth = File::options().write(true).open(&pipes[0]).await.unwrap();
        let mut ear = BufReader::new(File::open(&pipes[1]).await.unwrap()).lines();
        let listed = pages.clone();
        tokio::spawn(async move {
            loop {
                let line = tokio::select! {
                    Some(line) = to_say.recv() => line,
                    line = ear.next_line() => {
                        let Ok(Some(line)) = line else { return };
                        let Some(page) = answer_list(&line, &listed.lock().unwrap()) else {
                            hear.send(line).ok();
                            continue;
                        };
                        page.to_string()
                    }
                };
                mouth.write_all((line + "\n").as_bytes()).await.unwrap();
                mouth.flush().await.unwrap();
            }
        });
        Self { cli, process, output, heard, said, pages }
    }

    fn lists(&self, pages: impl Into<Vec<Value>>) {
        *self.pages.lock().unwrap() = pages.into();
    }

    async fn client_sends(&mut self, line: impl ToString) {
        let line = line.to_string() + "\n";
        self.process.stdin.as_mut().unwrap().write_all(line.as_bytes()).await.unwrap();
    }

    async fn client_reads_line(&mut self) -> String {
        timeout(WAIT_LIMIT, self.output.next_line()).await.unwrap().unwrap().expect("a line")
    }

    async fn client_reads(&mut self) -> Value {
        serde_json::from_str(&self.client_reads_line().await).unwrap()
    }

    /// The text of the next answer, which must say that this call was not run.
    async fn client_is_refused(&mut self, id: u32) -> String {
        let answer = self.client_reads().await;
        answer.assert_has(json!({"id": id, "result": {"isError": true}}));
        let text = answer["result"]["content"][0]["text"].text();
        text.assert_contains("was not run");
        text.to_owned()
    }

    fn server_sends(&self, line: impl ToString) {
        self.said.send(line.to_string()).unwrap();
    }

    async fn server_reads_line(&mut self) -> String {
        timeout(WAIT_LIMIT, self.heard.recv()).await.unwrap().expect("a line")
    }

    async fn server_reads(&mut self) -> Value {
        serde_json::from_str(&self.server_reads_line().await).unwrap()
    }

    /// Closes the client's side, and asserts that neither side had anything left to read.
    async fn ends_with_nothing_unread(mut self) {
        assert!(timeout(WAIT_LIMIT, self.process.wait()).await.unwrap().unwrap().success());
        assert_eq!(self.heard.recv().await, None);
        assert_eq!(self.output.next_line().await.unwrap(), None);
    }
}

/// An answer to `tools/list`, which fails if there is no such page.
fn answer_list(line: &str, pages: &[Value]) -> Option<Value> {
    let request: Value = serde_json::from_str(line).ok()?;
    let position = request["params"]["cursor"].as_str().map_or(Ok(0), str::parse::<usize>).ok()?;
    let answer = match pages.get(position) {
        Some(page) => answer(request["id"].clone(), page.clone()),
        None => json!({"id": request["id"], "error": {"code": -32603, "message": "broken"}}),
    };
    (request["method"] == "tools/list").then_some(answer)
}

pub async fn outcome(app: &Sayso, request: &Request) -> Value {
    let row = async || app.audited(request, "executed").await.items().first().cloned();
    eventually("an outcome", row).await["detail"].take()
}

pub fn tool_call(id: u32, tool: &str, arguments: Value) -> Value {
    let params = json!({"name": tool, "arguments": arguments});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
}

/// A refund that waits for a manager.
pub fn large_refund(id: u32) -> Value {
    tool_call(id, "issue_refund", json!({"order": 4192, "amount": 40_000}))
}

pub fn with_params(mut request: Value, extra: Value) -> Value {
    request["params"] = request["params"].take().with(extra);
    request
}

fn answer(id: impl Into<Value>, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "result": result})
}

fn done(id: u32) -> Value {
    answer(id, json!({"content": [{"type": "text", "text": "done"}]}))
}
