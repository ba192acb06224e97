//! The MCP server, as a child process.

use std::{
    collections::HashMap,
    ffi::OsString,
    process::Stdio,
    sync::{Arc, Mutex, MutexGuard},
};

use anyhow::{Context, anyhow};
use tokio::{
    process::{Child, ChildStdout, Command},
    sync::{mpsc, oneshot},
};

use super::lines::{Lines, Outbox, QUEUED_LINES};
use crate::{
    agent::client::warn,
    model::domain::{
        json::{Json, RawJson},
        text::excerpt,
    },
    services::mcp::{
        self,
        frame::{Envelope, Id, MAX_SERVER_MESSAGE_BYTES, Request},
    },
};

pub struct Message {
    pub line: String,
    pub envelope: Envelope,
}

type Questions = HashMap<Id, oneshot::Sender<Envelope>>;

pub struct Server {
    pub input: Outbox,
    /// The gate's own open requests, whose answers the client never sees. `None` once the server's
    /// output has ended.
    questions: Mutex<Option<Questions>>,
}

impl Server {
    /// The receiver gets every message that is meant for the client.
    pub fn start(
        command: &[OsString],
    ) -> anyhow::Result<(Arc<Self>, Child, mpsc::Receiver<Message>)> {
        let (program, arguments) =
            command.split_first().context("name the MCP server's command")?;
        let mut process = Command::new(program)
            .args(arguments)
            .env_remove("SAYSO_SECRET")
            .env_remove("SAYSO_TOKEN")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("cannot start {}", program.display()))?;
        let (stdin, stdout) =
            process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        let server =
            Arc::new(Self { input: Outbox::to(stdin), questions: Some(HashMap::new()).into() });
        let (for_client, messages) = mpsc::channel(QUEUED_LINES);
        tokio::spawn(server.clone().listen(stdout, for_client));
        Ok((server, process, messages))
    }

    async fn listen(self: Arc<Self>, output: ChildStdout, for_client: mpsc::Sender<Message>) {
        let mut lines = Lines::of(output, MAX_SERVER_MESSAGE_BYTES);
        while let Some(line) = lines.next().await {
            match line {
                Ok(line) if line.starts_with('{') && RawJson::new(&line).is_ok() => {
                    let envelope = Envelope::of(&line);
                    match envelope.answers().and_then(|id| self.questions().as_mut()?.remove(&id)) {
                        Some(reply) => drop(reply.send(envelope)),
                        None => drop(for_client.send(Message { line, envelope }).await),
                    }
                }
                Ok(line) => warn(format_args!("the MCP server printed: {}", excerpt(&line, 1000))),
                Err(fault) => warn(format_args!("dropped a line of the MCP server: {fault}")),
            }
        }
        self.questions().take();
    }

    fn questions(&self) -> MutexGuard<'_, Option<Questions>> {
        self.questions.lock().expect("no panic under the lock")
    }
}

impl mcp::Server for Server {
    async fn ask(&self, method: &str, params: &Json) -> anyhow::Result<RawJson> {
        let request = Request::own(method, params);
        let (reply, answer) = oneshot::channel();
        self.questions().as_mut().map(|open| open.insert(request.id.clone(), reply));
        self.input.send(request.to_string()).await;
        let ended = |_| anyhow!("the MCP server ended before it answered {method}");
        answer.await.map_err(ended)?.into_result(method)
    }
}
