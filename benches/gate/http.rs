//! Keep-alive HTTP/1.1 with nothing else, since the client shares its cores with the server.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

pub const JSON: (&str, &str) = ("content-type", "application/json");
const PATIENCE: Duration = Duration::from_secs(120);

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
    pub body: &'a str,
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
        timeout(PATIENCE, self.read_without_limit()).await.context("no answer")?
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
        Ok(Reply { status, body: str::from_utf8(&self.buffer[start..])? })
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
