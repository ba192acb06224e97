//! The peer: awaithumans, an approval server in Python. It calls out only to a channel, a verifier
//! or a callback that it is given, and here it is given none.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::server::{Server, free_address, output};
use crate::calls::{ASKED, fresh_key};
use crate::http::{JSON, Request};
use crate::load::Load;

const PACKAGE: &str = "awaithumans[server]==0.1.12";
const TOKEN: &str = "for-a-benchmark-on-loopback-only";

pub struct Peer {
    program: PathBuf,
}

impl Peer {
    pub const NOTE: &str = "The peer is awaithumans 0.1.12, run as `awaithumans dev` on SQLite. It \
        takes a bearer token in place of a signature, and always asks.";

    pub async fn install(folder: &Path) -> Result<Self> {
        let venv = folder.join("peer-venv");
        let program = venv.join("bin/awaithumans");
        if !program.exists() {
            eprintln!("  installing {PACKAGE} in {}", venv.display());
            let mut create = Command::new("python3");
            create.args(["-m", "venv"]).arg(&venv);
            output(create).await?;
            let mut install = Command::new(venv.join("bin/pip"));
            install.args(["install", "--quiet", "--disable-pip-version-check", PACKAGE]);
            output(install).await?;
        }
        Ok(Self { program })
    }

    pub async fn start(&self, folder: &Path) -> Result<Server> {
        let address = free_address()?;
        let mut command = Command::new(&self.program);
        command.args(["dev", "--host", "127.0.0.1", "--port", &address.port().to_string()]);
        // It writes its address and token to a file in the home folder.
        command.env_clear().env("HOME", folder).env("AWAITHUMANS_ADMIN_API_TOKEN", TOKEN);
        Server::start(&mut command, folder, address, "/api/health").await
    }

    pub fn load(server: &Server) -> Load<'static> {
        Load::new("the peer", &[server.address], r#""status":"created""#, || {
            let body = format!(
                concat!(
                    r#"{{"task":"The customer was charged twice, as the order history confirms.","#,
                    r#""payload":{},"payload_schema":{{"type":"object"}},"response_schema":"#,
                    r#"{{"type":"object","properties":{{"approved":{{"type":"boolean"}}}}}},"#,
                    r#""timeout_seconds":86400,"idempotency_key":"{}"}}"#,
                ),
                ASKED.arguments(),
                fresh_key()
            );
            let headers = [JSON, ("authorization", &format!("Bearer {TOKEN}"))];
            Request::new("POST", "/api/tasks", &headers, &body)
        })
    }
}
