//! A mail server that signs people in as Microsoft 365 does, and takes every other message.
//! `tests/interop` checks mail against a real one.

use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use quoted_printable::ParseMode;
use tokio::io::{self, AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::harness::eventually;

type Inbox = Arc<Mutex<Vec<String>>>;

pub struct MailServer {
    pub address: String,
    inbox: Inbox,
}

impl MailServer {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let address = listener.local_addr().expect("a bound port").to_string();
        let server = Self { address, inbox: Inbox::default() };
        let inbox = server.inbox.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(receive(stream, inbox.clone()));
            }
        });
        server
    }

    /// Waits for a mail to this person, and returns its subject line and its text.
    pub async fn first_mail_to(&self, person: &str) -> String {
        let find = async || {
            let inbox = self.inbox.lock().expect("no panic under the lock");
            inbox.iter().find(|mail| mail.contains(&format!("To: {person}"))).cloned()
        };
        let mail = eventually(&format!("mail to {person}"), find).await;
        let (head, body) = mail.split_once("\r\n\r\n").expect("headers and a body");
        let head = head.replace("\r\n ", " ");
        let subject = head.lines().find(|line| line.starts_with("Subject: ")).expect("a subject");
        let mut body = body.as_bytes().to_vec();
        if head.contains("quoted-printable") {
            body = quoted_printable::decode(body, ParseMode::Strict).expect("a valid encoding");
        }
        format!("{subject}\n\n{}", String::from_utf8(body).expect("UTF-8").replace("\r\n", "\n"))
    }
}

async fn receive(mut stream: TcpStream, inbox: Inbox) -> io::Result<()> {
    let (reader, mut writer) = stream.split();
    let mut lines = BufReader::new(reader).lines();
    writer.write_all(b"220 ready\r\n").await?;
    while let Some(command) = lines.next_line().await? {
        let words = Vec::from_iter(command.split(' '));
        let answer: &[u8] = match words[..] {
            ["EHLO", name] if name.starts_with('[') => b"421 4.7.0 Try again later (EHLO)\r\n",
            ["EHLO", _] => b"250-hello\r\n250 AUTH PLAIN XOAUTH2\r\n",
            ["AUTH", "XOAUTH2", proof] if is_token(proof) => b"235 2.7.0 ok\r\n",
            ["AUTH", ..] => {
                b"550 5.7.30 Basic authentication is not supported for Client Submission\r\n"
            }
            _ => b"250 ok\r\n",
        };
        if command == "DATA" {
            writer.write_all(b"354 go on\r\n").await?;
            let mut mail = String::new();
            while let Some(line) = lines.next_line().await?.filter(|line| line != ".") {
                mail += line.strip_prefix('.').unwrap_or(&line);
                mail += "\r\n";
            }
            inbox.lock().expect("no panic under the lock").push(mail);
        }
        writer.write_all(answer).await?;
    }
    Ok(())
}

fn is_token(proof: &str) -> bool {
    let start = b"user=sayso@example.com\x01auth=Bearer access-token-Mail-";
    BASE64_STANDARD.decode(proof).is_ok_and(|text| text.starts_with(start))
}
