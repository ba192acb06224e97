//! The floor: the least that a durable, audited gate can do. It verifies the signature, and one
//! writer commits three rows for each request that is waiting, with a sync, before the answers.

use std::net::SocketAddr;
use std::process::Command;

use anyhow::Result;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use chrono::Utc;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use uuid::Uuid;

use super::server::{Server, free_address};
use crate::bench::Bench;
use crate::calls::ALLOWED;
use crate::load::Load;
use crate::signing;

const BATCH: usize = 256;
const SCHEMA: &str = "
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    CREATE TABLE requests (
        id TEXT PRIMARY KEY, agent TEXT NOT NULL, key TEXT NOT NULL, body TEXT NOT NULL,
        UNIQUE (agent, key)
    );
    CREATE TABLE audit (
        seq INTEGER PRIMARY KEY, at BIGINT NOT NULL, request TEXT NOT NULL, detail TEXT NOT NULL,
        prev_hash TEXT NOT NULL, hash TEXT NOT NULL
    );
    CREATE TABLE outbox (id INTEGER PRIMARY KEY, request TEXT NOT NULL, due_at BIGINT NOT NULL);";

pub struct Floor {
    pub server: Server,
    _folder: TempDir,
}

impl Floor {
    /// The floor is this program again, in a process of its own.
    pub async fn start(bench: &Bench) -> Result<Self> {
        let (folder, address) = (bench.folder("floor")?, free_address()?);
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(format!("--serve-floor={address}"));
        let server = Server::start(&mut command, folder.path(), address, "/readyz").await?;
        bench.report.note(
            "The floor is a minimal axum server that verifies the signature and group-commits \
             three rows to SQLite. Every commit is synced, there and in sayso.",
        );
        Ok(Self { server, _folder: folder })
    }

    pub fn load(&self) -> Load<'static> {
        Load::of_calls("the floor", &[self.server.address], ALLOWED)
    }
}

struct Submission {
    id: String,
    agent: String,
    key: String,
    body: String,
    stored: oneshot::Sender<()>,
}

pub async fn serve(address: SocketAddr) -> Result<()> {
    let database = Connection::open("floor.db")?;
    database.execute_batch(SCHEMA)?;
    let (sender, queue) = mpsc::channel(BATCH);
    let routes = Router::new()
        .route("/readyz", get(async || "ready"))
        .route("/v1/agents/{agent}/requests", post(submit))
        .with_state(sender);
    let listener = TcpListener::bind(address).await?;
    let listener = listener.tap_io(|stream| stream.set_nodelay(true).expect("an open socket"));
    tokio::spawn(axum::serve(listener, routes).into_future());
    tokio::task::spawn_blocking(move || write(database, queue)).await?
}

async fn submit(
    State(writer): State<mpsc::Sender<Submission>>,
    Path(agent): Path<String>,
    headers: HeaderMap,
    body: String,
) -> Result<(StatusCode, Json<Value>), StatusCode> {
    let key = signing::verify(&headers, &body).ok_or(StatusCode::UNAUTHORIZED)?.to_owned();
    let id = Uuid::now_v7().to_string();
    let (stored, is_stored) = oneshot::channel();
    let submission = Submission { id: id.clone(), agent, key, body, stored };
    writer.send(submission).await.map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
    is_stored.await.map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
    Ok((StatusCode::CREATED, Json(json!({"id": id, "status": "approved"}))))
}

fn write(mut database: Connection, mut queue: mpsc::Receiver<Submission>) -> Result<()> {
    let mut batch = Vec::new();
    while queue.blocking_recv_many(&mut batch, BATCH) > 0 {
        let transaction = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut head = transaction
            .prepare_cached("SELECT hash FROM audit ORDER BY seq DESC LIMIT 1")?
            .query_one([], |row| row.get(0))
            .optional()?
            .unwrap_or_else(|| "0".repeat(64));
        for submission in &batch {
            head = insert(&transaction, submission, &head)?;
        }
        transaction.commit()?;
        for submission in batch.drain(..) {
            // The caller may have gone.
            let _ = submission.stored.send(());
        }
    }
    Ok(())
}

/// Returns the new head of the chain.
fn insert(
    database: &Connection,
    Submission { id, agent, key, body, .. }: &Submission,
    head: &str,
) -> Result<String> {
    let now = Utc::now().timestamp_micros();
    let hash = Sha256::new().chain_update(head).chain_update(id).chain_update(body).finalize();
    let hash = hex::encode(hash);
    database
        .prepare_cached("INSERT INTO requests VALUES (?, ?, ?, ?)")?
        .execute([id, agent, key, body])?;
    database
        .prepare_cached("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?)")?
        .execute(params![now, id, body, head, hash])?;
    database.prepare_cached("INSERT INTO outbox VALUES (NULL, ?, ?)")?.execute(params![id, now])?;
    Ok(hash)
}
