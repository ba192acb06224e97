//! `sayso demo`: the real server on a throw-away database, and a sample agent that uses the real
//! gateway and a real resume endpoint.

use std::{
    io::{self, IsTerminal},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, anyhow};
use axum::{Router, body::Bytes, routing::post};
use http::{HeaderMap, StatusCode};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
};
use url::Url;

use super::{
    Exit, audit, exit,
    init::with_fresh_secrets,
    interrupted,
    output::{self, say},
    review::review,
};
use crate::{
    agent::client::{AdminClient, AgentClient},
    model::{
        domain::{
            audit::AuditRow, call::CallStatus, delivery::DeliveryStatus, request::RequestStatus,
            text::visible,
        },
        signing::webhook::{self, WebhookSecret},
        wire::{AuditFilter, Callback, Order, Request},
    },
    server::Server,
    services::{clock::Clock, config::Config, outbound},
};

const PAUSE: &str = r#"{
    "summary": "Sort out order 4192", "thread": "conversation-42", "requested_by": "customer@example.com",
    "calls": [
        {"tool": "lookup_order", "arguments": {"order": 4192}},
        {"tool": "delete_customer", "arguments": {"customer": 77}},
        {"tool": "issue_refund", "reason": "The parcel arrived broken.",
         "arguments": {"order": 4192, "amount": 40000, "currency": "EUR", "api_key": "sample-payment-key"}}
    ]
}"#;

/// These requests wait in the console. The migration and the edit each hold a mistake to find.
const BACKLOG: &str = include_str!("demo/backlog.json");

const YOU: &str = "you@example.com";
const CALLBACK_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn run() -> Exit {
    let folder = tempfile::tempdir()?;
    let endpoint = TcpListener::bind("127.0.0.1:0").await?;
    let (text, secret, token) = with_fresh_secrets(include_str!("demo/sayso.toml"));
    let text = text.replace("@RESUME_URL@", &format!("http://{}/resume", endpoint.local_addr()?));
    let secret: WebhookSecret = secret.parse().map_err(|fault: String| anyhow!(fault))?;
    let callbacks = serve_resume_endpoint(endpoint, secret.clone());

    let server = Server::start(Config::parse(&text, &folder.path().join("sayso.toml"))?).await?;
    let url = Url::parse(&format!("http://{}", server.address))?;
    say!("sayso is running on {url} with a throw-away database.")?;
    let http = outbound::client()?;
    let agent = AgentClient {
        http: http.clone(),
        url: url.clone(),
        agent: "support".to_owned(),
        secret,
        patience: std::time::Duration::ZERO,
    };
    let operator = Arc::new(AdminClient { http, url, token: token.into() });
    let link = server.sign_in_link(YOU).await?;
    let result = run_demo(&agent, &operator, &link, callbacks).await;
    if result.is_ok() && io::stdin().is_terminal() {
        let interrupted = interrupted()?;
        say!(
            "\nThe console stays open for the other calls: an email, a migration and a file edit."
        )?;
        say!("Ctrl-C stops it.\n{link}")?;
        interrupted.await;
    }
    server.stop().await;
    result
}

/// Waits until the person has answered in the terminal or decided in the console.
async fn ask_anywhere(
    agent: &AgentClient,
    operator: &Arc<AdminClient>,
    request: &Request,
) -> anyhow::Result<()> {
    let listed = operator.get(&["requests", request.id.as_str()]).await?;
    let operator = operator.clone();
    let runtime = tokio::runtime::Handle::current();
    let (sender, mut answered) = oneshot::channel();
    // The thread is detached, since a read of the terminal cannot be cancelled.
    std::thread::spawn(move || sender.send(runtime.block_on(review(&operator, &[listed]))));
    tokio::select! {
        answer = &mut answered => drop(answer??),
        decided = agent.wait(request) => {
            decided?;
            // If the answer came from the terminal, let that thread print its last lines.
            let _ = tokio::time::timeout(Duration::from_secs(1), answered).await;
        }
    }
    Ok(())
}

async fn run_demo(
    agent: &AgentClient,
    operator: &Arc<AdminClient>,
    link: &Url,
    callbacks: mpsc::UnboundedReceiver<Callback>,
) -> Exit {
    say!("\n1. A sample agent pauses on three tool calls. Policy says:\n")?;
    let request = agent.submit(&serde_json::from_str(PAUSE)?).await?;
    for call in &request.calls {
        let verdict = match call.status {
            CallStatus::Approved => "allowed",
            CallStatus::Pending => "waits for a person",
            CallStatus::Rejected
            | CallStatus::Expired
            | CallStatus::Cancelled
            | CallStatus::Withdrawn => "denied",
        };
        say!("   {:<16} {verdict} (rule {})", call.tool, call.rules.join(", "))?;
    }

    for pause in serde_json::from_str::<Vec<_>>(BACKLOG)? {
        agent.submit(&pause).await?;
    }

    say!("\n2. You are a manager. In real use this is a card in chat.")?;
    say!("   Answer below, or in the console, where more calls wait: {link}")?;
    ask_anywhere(agent, operator, &request).await?;
    let current = async || operator.get::<Request>(&["requests", request.id.as_str()]).await;
    if current().await?.status == RequestStatus::Pending {
        say!(
            "\nYou did not decide, so the refund is not approved. Answer a or r to see the rest."
        )?;
        return exit(false);
    }

    let callback = tokio::time::timeout(CALLBACK_TIMEOUT, callback_of(&request, callbacks))
        .await
        .ok()
        .flatten()
        .context("no callback came")?;
    say!("\n3. The agent's resume endpoint got a callback and verified its signature:\n")?;
    for call in &callback.data.calls {
        say!("   {}", visible(call.message.as_deref().unwrap_or_default()))?;
    }

    // The delivery's own audit row is written just after the agent has answered.
    while current().await?.delivery.status == DeliveryStatus::Pending {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    say!("\n4. The audit log of this request:\n")?;
    let filter = AuditFilter { request: Some(request.id.to_string()), ..AuditFilter::default() };
    let (rows, _) =
        operator.list::<AuditRow>("audit", &filter, Order::Ascending, usize::MAX).await?;
    let without_request =
        |[seq, _, event, tool, actor, via, _]: [String; 7]| [seq, event, tool, actor, via];
    output::table(
        ["SEQ", "EVENT", "TOOL", "ACTOR", "VIA"],
        rows.iter().map(audit::row).map(without_request),
    )?;
    say!()?;
    let verified = audit::verify(operator).await;
    say!("\nNext: `sayso init` writes a configuration of your own.")?;
    verified
}

/// Other callbacks come first if the person starts with the other calls in the console.
async fn callback_of(
    request: &Request,
    mut callbacks: mpsc::UnboundedReceiver<Callback>,
) -> Option<Callback> {
    loop {
        let callback = callbacks.recv().await?;
        if callback.data.id == request.id {
            return Some(callback);
        }
    }
}

/// What any agent's resume endpoint does: check the signature, then read the decision.
fn serve_resume_endpoint(
    listener: TcpListener,
    secret: WebhookSecret,
) -> mpsc::UnboundedReceiver<Callback> {
    let (sender, callbacks) = mpsc::unbounded_channel();
    let resume = async move |headers: HeaderMap, body: Bytes| {
        if webhook::verify(&[secret], &headers, &body, Clock::system().now()).is_err() {
            return StatusCode::UNAUTHORIZED;
        }
        let Ok(callback) = serde_json::from_slice(&body) else { return StatusCode::BAD_REQUEST };
        let _ = sender.send(callback);
        StatusCode::NO_CONTENT
    };
    tokio::spawn(axum::serve(listener, Router::new().route("/resume", post(resume))).into_future());
    callbacks
}
