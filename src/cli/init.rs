//! `sayso init`.

use std::{
    fs::OpenOptions,
    io::{ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
};

use anyhow::anyhow;

use super::{Exit, exit, options::ConfigFile, output::say};
use crate::model::signing::{key::SigningKey, webhook::WebhookSecret};

/// Returns the template filled with fresh secrets, the agent's secret, and the admin token.
pub fn with_fresh_secrets(template: &str) -> (String, String, String) {
    let secret = WebhookSecret::encode(&rand::random());
    let token = format!("sayso_{}", crate::services::random::hex::<24>());
    (template.replace("@AGENT_SECRET@", &secret).replace("@ADMIN_TOKEN@", &token), secret, token)
}

pub fn run(file: &ConfigFile) -> Exit {
    let path = file.path.display();
    let (text, ..) = with_fresh_secrets(include_str!("init.toml"));
    let text = text.replace("@SIGNING_KEY@", &SigningKey::generate());
    let created = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&file.path);
    created.and_then(|mut created| created.write_all(text.as_bytes())).map_err(
        |error| match error.kind() {
            ErrorKind::AlreadyExists => anyhow!("{path} already exists, and was left as it is"),
            _ => anyhow!("cannot write {path}: {error}"),
        },
    )?;
    say!(
        "Wrote {path}, readable by you alone. Next, each in its own terminal:

  sayso serve

  export SAYSO_AGENT=my-agent SAYSO_SECRET=<the secret under [agents.my-agent]>
  sayso ask issue_refund --args '{{\"order\":4192,\"amount\":40000}}'

  export SAYSO_TOKEN=<the token under [tokens.me]>
  sayso review"
    )?;
    exit(true)
}
