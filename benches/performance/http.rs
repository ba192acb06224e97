//! Keep-alive HTTP/1.1 with nothing else, since the client shares its cores with the server.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

pub const JSON: (&str, &str) = ("content-type", "application/json");
pub const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");
const WAIT_LIMIT: Duration = Duration::from_secs(120);

/// The bytes of one request.
pub struct Request(String);

impl Request {
    pub fn new(method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Self {
        let mut text = String::with_capacity(512 + body.len());
        text.extend([method, " ", path, " HTTP/1.1\r\nhost: 127.0.0.1\r\n"]);
        text.extend(headers.iter().flat_map(|&(name, value)| [name, ": ", value, "\r\n"]));
        text.extend(["content-length: ", &body.len().to_string(), "\r\n\r\n", body]);
        Self(text)
    }
}

pub struct Reply<'a> {
    pub status: u16,
    pub head: &'a str,
    pub body: &'a str,
}

impl<'a> Reply<'a> {
    /// The body, if the status is this one.
    pub fn text(&self, status: u16) -> Result<&'a str> {
        ensure!(self.status == status, "status {}, not {status}: {:.300}", self.status, self.body);
        Ok(self.body)
    }

    pub fn json(&self, status: u16) -> Result<Value> {
        Ok(serde_json::from_str(self.text(status)?)?)
    }

    pub fn header(&self, name: &str) -> Option<&'a str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

pub struct Connection {
    stream: TcpStream,
    buffer: Vec<u8>,
}

impl Connection {
    pub async fn open(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect(address).await.context("cannot connect")?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, buffer: Vec::new() })
    }

    pub async fn send(&mut self, request: &Request) -> Result<Reply<'_>> {
        self.write(request).await?;
        self.read().await
    }

    pub async fn write(&mut self, request: &Request) -> Result<()> {
        Ok(self.stream.write_all(request.0.as_bytes()).await?)
    }

    pub async fn read(&mut self) -> Result<Reply<'_>> {
        timeout(WAIT_LIMIT, self.read_without_limit()).await.context("no answer")?
    }

    /// Reads a streamed reply until it holds this text.
    pub async fn skip_until(&mut self, text: &str) -> Result<()> {
        self.buffer.clear();
        while !String::from_utf8_lossy(&self.buffer).contains(text) {
            timeout(WAIT_LIMIT, self.read_more()).await.context("no answer")??;
        }
        Ok(())
    }

    /// Whether it is still open, with no answer to read.
    pub fn is_waiting(&self) -> bool {
        self.stream.try_read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
    }

    async fn read_without_limit(&mut self) -> Result<Reply<'_>> {
        self.buffer.clear();
        let (status, start, length) = loop {
            self.read_more().await?;
            if let Some(head) = parse_head(&self.buffer)? {
                break head;
            }
        };
        while self.buffer.len() < start + length {
            self.read_more().await?;
        }
        let (head, body) = str::from_utf8(&self.buffer)?.split_at(start);
        Ok(Reply { status, head, body })
    }

    async fn read_more(&mut self) -> Result<()> {
        self.buffer.reserve(4096);
        ensure!(self.stream.read_buf(&mut self.buffer).await? > 0, "connection closed");
        Ok(())
    }
}

/// The status, and the start and length of the body, once the head is whole.
fn parse_head(bytes: &[u8]) -> Result<Option<(u16, usize, usize)>> {
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut head = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(start) = head.parse(bytes)? else { return Ok(None) };
    let length = head.headers.iter().find(|line| line.name.eq_ignore_ascii_case("content-length"));
    let length = str::from_utf8(length.context("no content-length")?.value)?.parse()?;
    Ok(Some((head.code.context("no status")?, start, length)))
}
