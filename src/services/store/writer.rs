//! The one writer of a process. It takes whatever has queued up, checks each write's guard, inserts
//! each table's rows together, and answers only after one durable commit.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::{mpsc, oneshot};

use super::{
    Committed, Store, StoreError,
    db::{
        pool::{Pool, Transaction},
        sql::{Param, Sql, Table, params},
    },
    feed::{self, Feed},
    tables::{
        audit, grants, jobs,
        leases::Bid,
        requests, stats,
        stops::{self, NotStopped},
    },
};
use crate::{
    model::domain::{audit::AuditEntry, job::Job, request::Request},
    services::metrics::METRICS,
};

const QUEUE: usize = 4096;
const BATCH: usize = 128;
/// A write that has queued this long is refused. One that has begun is always waited for, so that
/// nobody is told of a failure while it can still land.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

const PENDING_COUNTS: Table = Table {
    head: "INSERT INTO pending_counts (agent, pending)",
    tail: "ON CONFLICT (agent) DO UPDATE SET pending = pending_counts.pending + excluded.pending",
};

#[derive(Default)]
pub struct Write {
    pub guard: Guard,
    /// The ids of grants, without which the guard fails.
    pub relies_on: Vec<String>,
    /// The guard also fails if a stop covers this.
    pub(super) not_stopped: Option<NotStopped>,
    /// A request whose stop is to be stored for its run.
    pub(super) stopping: Option<Box<Request>>,
    pub statements: Vec<Sql>,
    pub rows: Vec<(&'static Table, Vec<Param>)>,
    pub audit: Vec<AuditEntry>,
    pub(super) jobs: Vec<Job>,
    /// An agent, and by how much its count of pending requests moves.
    pub pending: Option<(String, i64)>,
    pub(super) stats: Vec<(stats::Counter, i64)>,
    /// What to announce on the feed.
    pub topics: Vec<String>,
    /// May be lost while the rest is stored.
    pub bid: Option<Bid>,
}

#[derive(Clone, Copy)]
struct Written {
    committed: Committed,
    won_bid: bool,
}

/// The rest of a write happens only if its guard passes.
#[derive(Default)]
pub enum Guard {
    #[default]
    None,
    /// Passes if it affects a row.
    Statement(Sql),
    /// Passes if the idempotency key is unused and the agent is under its limit.
    NewRequest { row: Vec<Param>, pending_limit: i64 },
}

pub struct Queued {
    write: Write,
    at: Instant,
    reply: oneshot::Sender<Result<Committed, String>>,
}

impl Store {
    pub(super) async fn write(&self, write: Write) -> Result<Committed, StoreError> {
        let (reply, answer) = oneshot::channel();
        (self.writes.try_send(Queued { write, at: Instant::now(), reply }))
            .map_err(|_| StoreError::Write("too many writes are waiting".into()))?;
        answer.await.unwrap_or_else(|_| Err("the writer stopped".into())).map_err(StoreError::Write)
    }

    /// For statements that have no precondition.
    pub(super) async fn execute(&self, statements: Vec<Sql>) -> Result<(), StoreError> {
        self.write(Write { statements, ..Write::default() }).await.map(drop)
    }
}

pub fn spawn(pool: Pool, feed: Arc<Feed>) -> std::io::Result<mpsc::Sender<Queued>> {
    let (sender, mut queue) = mpsc::channel(QUEUE);
    let blocks = matches!(pool, Pool::Sqlite(_));
    let writing = async move {
        let mut batch = Vec::new();
        while queue.recv_many(&mut batch, BATCH).await > 0 {
            for stale in
                batch.extract_if(.., |queued: &mut Queued| queued.at.elapsed() > LONGEST_WAIT)
            {
                let _ = stale.reply.send(Err("it waited over 5 s behind others".into()));
            }
            let (writes, replies): (Vec<_>, Vec<_>) =
                batch.drain(..).map(|queued: Queued| (queued.write, queued.reply)).unzip();
            let results = commit_all(&pool, &writes).await;
            for ((write, reply), result) in writes.into_iter().zip(replies).zip(results) {
                if let Ok(Written { committed: Committed::Yes, won_bid }) = result {
                    write.bid.filter(|_| won_bid).into_iter().for_each(Bid::hand_over);
                    write.topics.iter().for_each(|topic| feed.publish(topic));
                    write.audit.iter().for_each(|entry| METRICS.count_event(&entry.row().event));
                }
                let _ = reply.send(result.map(|written| written.committed));
            }
        }
    };
    if blocks {
        let runtime = tokio::runtime::Handle::current();
        std::thread::Builder::new()
            .name("writer".into())
            .spawn(move || runtime.block_on(writing))?;
    } else {
        tokio::spawn(writing);
    }
    Ok(sender)
}

/// A failed batch is tried again one write at a time, so that a bad write fails alone.
async fn commit_all(pool: &Pool, writes: &[Write]) -> Vec<Result<Written, String>> {
    let mut results = Vec::with_capacity(writes.len());
    let mut step = writes.len();
    while results.len() < writes.len() {
        let transaction = match pool.begin().await {
            Ok(transaction) => transaction,
            Err(error) => {
                results.resize(writes.len(), Err(error.to_string()));
                break;
            }
        };
        let rest = &writes[results.len()..];
        // A stop ends its transaction, so that the guards of the writes behind it see it.
        let first_stop = rest.iter().position(|write| write.stopping.is_some());
        let size = first_stop.map_or(rest.len(), |position| position + 1).min(step);
        match commit(transaction, &rest[..size]).await {
            Ok(outcomes) => results.extend(outcomes.into_iter().map(Ok)),
            // The batch is not at fault, and may even have been committed.
            Err(error @ StoreError::Database(sqlx::Error::Io(_))) => {
                results.resize(writes.len(), Err(error.to_string()));
            }
            Err(error) if size == 1 => results.push(Err(error.to_string())),
            Err(_) => step = 1,
        }
    }
    results
}

async fn commit(
    mut transaction: Transaction,
    writes: &[Write],
) -> Result<Vec<Written>, StoreError> {
    let mut head = audit::lock_head(&mut transaction).await?;
    let outcomes = check_guards(&mut transaction, writes).await?;
    let passed = writes.iter().zip(&outcomes).filter(|(_, outcome)| **outcome == Committed::Yes);
    let passed = passed.map(|(write, _)| write);

    let first_seq = head.seq;
    let mut derived = Vec::new();
    let mut pending: BTreeMap<&str, i64> = BTreeMap::new();
    let mut topics = BTreeSet::new();
    for write in passed.clone() {
        for statement in &write.statements {
            transaction.run(statement).await?;
        }
        if let Some(request) = &write.stopping {
            stops::add(&mut transaction, request).await?;
        }
        derived.extend(write.audit.iter().flat_map(|entry| audit::chain(&mut head, entry)));
        if let Some((agent, step)) = &write.pending {
            *pending.entry(agent).or_default() += step;
        }
        topics.extend(write.topics.iter().map(String::as_str));
    }
    derived
        .extend(pending.into_iter().map(|(agent, step)| (&PENDING_COUNTS, params![agent, step])));
    derived.extend(stats::merge(passed.clone()));
    derived.extend(jobs::merge(passed.clone()));
    let mut tables: BTreeMap<&Table, Vec<&[Param]>> = BTreeMap::new();
    for (table, row) in passed.flat_map(|write| &write.rows).chain(&derived) {
        tables.entry(table).or_default().push(row);
    }
    for (table, rows) in tables {
        transaction.insert(table, &rows).await?;
    }
    // After the rows, since a bid may be for a job among them.
    let mut written = Vec::with_capacity(writes.len());
    for (write, committed) in writes.iter().zip(outcomes) {
        let won_bid = match &write.bid {
            Some(bid) if committed == Committed::Yes => transaction.run(&bid.statement).await? > 0,
            _ => false,
        };
        written.push(Written { committed, won_bid });
    }
    if head.seq != first_seq {
        audit::move_head(&mut transaction, &head).await?;
    }
    if transaction.is_postgres() && !topics.is_empty() {
        // A full batch of ids stays under the 8,000 bytes that NOTIFY carries.
        let topics = Vec::from_iter(topics).join(" ");
        transaction
            .run(&Sql::new("SELECT pg_notify($1, $2)", params![feed::CHANNEL, topics]))
            .await?;
    }
    transaction.commit().await?;
    Ok(written)
}

async fn check_guards(
    transaction: &mut Transaction,
    writes: &[Write],
) -> Result<Vec<Committed>, StoreError> {
    let mut outcomes = Vec::with_capacity(writes.len());
    let mut new_requests = Vec::new();
    let mut counts: BTreeMap<&str, i64> = BTreeMap::new();
    let stops = stops::expiries(transaction, writes).await?;
    for write in writes {
        let is_stopped = write.not_stopped.as_ref().is_some_and(|check| !check.holds(&stops));
        if is_stopped || !grants::all_stand(transaction, &write.relies_on).await? {
            outcomes.push(Committed::Conflict);
            continue;
        }
        outcomes.push(match &write.guard {
            Guard::None => Committed::Yes,
            Guard::Statement(sql) => match transaction.run(sql).await? {
                0 => Committed::Conflict,
                _ => Committed::Yes,
            },
            Guard::NewRequest { row, pending_limit } => 'new: {
                if let Some((agent, _)) = &write.pending {
                    let count = match counts.get(agent.as_str()) {
                        Some(count) => *count,
                        None => pending_count(transaction, agent).await?,
                    };
                    counts.insert(agent, count + 1);
                    if count >= *pending_limit {
                        break 'new Committed::TooManyPending;
                    }
                }
                new_requests.push((outcomes.len(), row.as_slice()));
                Committed::Yes
            }
        });
    }
    let (positions, rows): (Vec<_>, Vec<_>) = new_requests.into_iter().unzip();
    let taken = transaction.insert_new(&requests::TABLE, &rows).await?;
    for (position, _) in positions.into_iter().zip(taken).filter(|(_, is_taken)| !is_taken) {
        outcomes[position] = Committed::Conflict;
    }
    Ok(outcomes)
}

async fn pending_count(transaction: &mut Transaction, agent: &str) -> Result<i64, StoreError> {
    let sql = Sql::new("SELECT pending FROM pending_counts WHERE agent = $1", params![agent]);
    transaction.rows(&sql).await?.pop().map_or(Ok(0), |row| row.get("pending"))
}
