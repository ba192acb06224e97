//! Too many clients, slow ones, and a database that stops answering.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::timeout;
use url::Url;

use crate::harness::*;

async fn connect(app: &Sayso, sending: &str) -> TcpStream {
    let mut stream = TcpStream::connect(app.url().trim_start_matches("http://")).await.unwrap();
    // The server may refuse, and hang up, before all is sent.
    let _ = stream.write_all(sending.as_bytes()).await;
    stream
}

async fn answers(status: u16, ask: impl AsyncFn() -> Reply) -> Reply {
    eventually("the status", async || Some(ask().await).filter(|reply| reply.status == status))
        .await
}

#[tokio::test]
async fn a_connection_beyond_the_limit_is_told_to_come_back() {
    let app = Sayso::start_with("limits = { connections = 2 }").await;
    let held = [connect(&app, "GET /").await, connect(&app, "GET /").await];

    assert_eq!(app.agent().submits(refund()).await.problem(503)["code"], "overloaded");
    app.get_without_credentials("/healthz").await.json(200);
    app.api(MIA).gets("/requests").await.json(200);
    app.log().assert_contains("limits.connections");

    drop(held);
    answers(201, async || app.agent().submits(refund()).await).await;
}

#[tokio::test]
async fn headers_that_never_end_or_are_huge_cost_the_client_its_connection() {
    let app = Sayso::start().await;
    let huge = format!("GET /healthz HTTP/1.1\r\nx-padding: {}\r\n\r\n", "x".repeat(200_000));

    for sent in ["GET /healthz HTTP/1.1\r\nhost: sayso", &huge] {
        let (mut stream, mut heard) = (connect(&app, sent).await, Vec::new());
        let ending = timeout(seconds(90), stream.read_to_end(&mut heard)).await;

        assert!(ending.is_ok() && !heard.starts_with(b"HTTP/1.1 200"), "{sent:.60}");
    }
}

#[tokio::test]
async fn unfinished_large_bodies_share_a_bound_and_do_not_hold_up_ordinary_ones() {
    let app = Sayso::start().await;
    let head = "POST /v1/agents/support/requests HTTP/1.1\r\ncontent-length: 1048576\r\n\r\n";
    let large = lookup().with(json!({"state": "x".repeat(900_000)}));
    let mut held = Vec::new();
    let mut status = [0; 12];

    while &status != b"HTTP/1.1 503" {
        assert!(held.len() < 64, "the server holds 64 MiB for strangers");
        let mut stream = connect(&app, &format!("{head}{}", " ".repeat(1_048_000))).await;
        let _ = timeout(Duration::from_millis(100), stream.read_exact(&mut status)).await;
        held.push(stream);
    }
    app.agent().asks(refund()).await;

    drop(held);
    a_quiet_moment().await;
    app.agent().asks(large).await;
}

/// Passes PostgreSQL's traffic on. While `is_down`, connections fall silent, and stay so for good.
async fn relay(database: &str, is_down: watch::Receiver<bool>) -> Url {
    let mut url = Url::parse(database).unwrap();
    let server = format!("{}:{}", url.host_str().unwrap(), url.port().unwrap_or(5432));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    url.set_host(Some("127.0.0.1")).unwrap();
    url.set_port(Some(listener.local_addr().unwrap().port())).unwrap();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let (server, mut is_down) = (server.clone(), is_down.clone());
            tokio::spawn(async move {
                let mut server = TcpStream::connect(server).await.unwrap();
                tokio::select! {
                    biased;
                    _ = is_down.wait_for(|is_down| *is_down) => drop(server),
                    _ = copy_bidirectional(&mut client, &mut server) => return,
                }
                std::future::pending::<()>().await;
            });
        }
    });
    url
}

#[tokio::test]
async fn a_change_feed_that_falls_silent_is_replaced() {
    let deciding = Sayso::start().await;
    if deciding.database.url.starts_with("sqlite") {
        return;
    }
    let (outage, is_down) = watch::channel(false);
    let url = relay(&deciding.database.url, is_down).await;
    let waiting = deciding.replica_with(&format!("database = '{url}'")).await.unwrap();
    let agent = waiting.agent_named("billing");
    let request = agent.asks(refund()).await;

    let decide = async {
        a_quiet_moment().await;
        outage.send_replace(true);
        deciding.api(MIA).approves(&request).await;
        outage.send_replace(false);
    };
    // The wait is longer than the client's timeout, so only a wake-up can end it in time.
    tokio::join!(agent.gets(request.id(), "?wait=60"), decide);

    waiting.log().assert_contains("lost the database's change feed");
}

#[tokio::test]
async fn while_the_database_is_silent_nothing_is_approved_and_afterwards_all_works_again() {
    let mut app = Sayso::start().await;
    let waiting = app.agent().asks(refund()).await;
    let (outage, is_down) = watch::channel(false);
    let mut lock = None;
    if app.database.url.starts_with("postgres") {
        let url = relay(&app.database.url, is_down).await;
        app.restart_with(&format!("database = '{url}'")).await;
        app.agent().asks(lookup()).await;
    } else {
        let other = app.database.sqlite();
        other.execute_batch("BEGIN IMMEDIATE").unwrap();
        lock = Some(other);
    }
    outage.send_replace(true);

    let (agent, mia) = (app.agent(), app.api(MIA));
    let (submitted, decided) =
        tokio::join!(agent.submits(lookup()), mia.tries_to_approve(&waiting));
    submitted.problem(503);
    decided.problem(503);

    outage.send_replace(false);
    drop(lock);
    answers(201, async || agent.submits(lookup().with(json!({"callback": false}))).await).await;
    assert_eq!(app.statuses(&waiting).await, ["pending"]);
    mia.approves(&waiting).await;
    agent.awaits(&waiting, "delivery", "delivered").await;
    assert_eq!(app.verify_audit().await["ok"], true);
}
