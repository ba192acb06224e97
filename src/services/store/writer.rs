//! The one writer of a process. It takes a batch of queued writes, checks each write's guard,
//! inserts each table's rows together, and replies only after one durable commit.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use tokio::sync::mpsc;

use super::{
    Committed, StoreError,
    db::{
        pool::{Pool, Transaction},
        sql::{Param, Sql, Table, params},
    },
    feed::{self, Feed},
    tables::{accounts::Accounts, audit, calls, grants, jobs, requests, spent_keys, stats, stops},
    write::{Guard, QueuedWrite, Write},
};
use crate::services::metrics::METRICS;

const QUEUE_SIZE: usize = 4096;
const BATCH_SIZE: usize = 128;
/// A write that has been queued for this long is refused. A write that has begun has no timeout,
/// so that no caller is told of a failure while the write can still be committed.
const QUEUE_TIMEOUT: Duration = Duration::from_secs(5);

const PENDING_COUNTS: Table = Table {
    head: "INSERT INTO pending_counts (agent, pending)",
    tail: "ON CONFLICT (agent) DO UPDATE SET pending = pending_counts.pending + excluded.pending",
};

type Outcome = Result<Committed, String>;

pub fn spawn(pool: Pool, feed: Arc<Feed>) -> std::io::Result<mpsc::Sender<QueuedWrite>> {
    let (sender, mut queue) = mpsc::channel(QUEUE_SIZE);
    // SQLite's calls block, so its writer needs a thread of its own.
    let needs_thread = matches!(pool, Pool::Sqlite(_));
    let writing = async move {
        let mut batch = Vec::new();
        while queue.recv_many(&mut batch, BATCH_SIZE).await > 0 {
            let has_timed_out = |it: &mut QueuedWrite| it.queued_at.elapsed() > QUEUE_TIMEOUT;
            for queued in batch.extract_if(.., has_timed_out) {
                let _ = queued.reply.send(Err("it waited over 5 s behind others".into()));
            }
            let (writes, replies): (Vec<_>, Vec<_>) =
                batch.drain(..).map(|queued| (queued.write, queued.reply)).unzip();
            let results = commit_all(&pool, &writes).await;
            for ((write, reply), result) in writes.into_iter().zip(replies).zip(results) {
                if result == Ok(Committed::Yes) {
                    write.topics.iter().for_each(|topic| feed.publish(topic));
                    write.audit.iter().for_each(|entry| METRICS.count_event(entry.event()));
                }
                let _ = reply.send(result);
            }
        }
    };
    if needs_thread {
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
async fn commit_all(pool: &Pool, writes: &[Write]) -> Vec<Outcome> {
    let mut results = Vec::with_capacity(writes.len());
    let mut max_size = writes.len();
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
        let size = first_stop.map_or(rest.len(), |position| position + 1).min(max_size);
        let first_alone = rest.iter().position(|write| write.is_alone);
        let size = first_alone.map_or(size, |position| size.min(position.max(1)));
        match commit(transaction, &rest[..size]).await {
            Ok(outcomes) => results.extend(outcomes),
            // The connection failed. The batch may have been committed, so it is not retried.
            Err(error @ StoreError::Database(sqlx::Error::Io(_))) => {
                results.resize(writes.len(), Err(error.to_string()));
            }
            Err(error @ StoreError::Newer) => results.resize(writes.len(), Err(error.to_string())),
            Err(error) if size == 1 => results.push(Err(error.to_string())),
            Err(_) => max_size = 1,
        }
    }
    results
}

async fn commit(
    mut transaction: Transaction,
    writes: &[Write],
) -> Result<Vec<Outcome>, StoreError> {
    let (mut head, state_version) = audit::lock_head(&mut transaction).await?;
    let changes = Vec::from_iter(writes.iter().filter_map(|write| write.totals.as_ref()));
    let mut accounts = Accounts::load(&mut transaction, &changes).await?;
    let outcomes = check_guards(&mut transaction, writes, state_version, &mut accounts).await?;
    let passed =
        writes.iter().zip(&outcomes).filter(|(_, outcome)| **outcome == Ok(Committed::Yes));
    let passed = passed.map(|(write, _)| write);

    let first_seq = head.seq;
    let mut derived = accounts.into_rows();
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
    let indexes = passed.clone().flat_map(|write| &write.indexes).collect();
    calls::replace(&mut transaction, indexes).await?;
    derived
        .extend(pending.into_iter().map(|(agent, step)| (&PENDING_COUNTS, params![agent, step])));
    derived.extend(stats::merge(passed.clone().map(|write| &write.stats)));
    derived.extend(jobs::merge(passed.clone().flat_map(|write| &write.jobs)));
    let mut tables: BTreeMap<&Table, Vec<&[Param]>> = BTreeMap::new();
    for (table, row) in passed.flat_map(|write| &write.rows).chain(&derived) {
        tables.entry(table).or_default().push(row);
    }
    for (table, rows) in tables {
        transaction.insert(table, &rows).await?;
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
    Ok(outcomes)
}

async fn check_guards(
    transaction: &mut Transaction,
    writes: &[Write],
    state_version: i64,
    accounts: &mut Accounts,
) -> Result<Vec<Outcome>, StoreError> {
    let mut outcomes = Vec::with_capacity(writes.len());
    let mut new_requests = Vec::new();
    let mut counts: BTreeMap<&str, i64> = BTreeMap::new();
    let checks = Vec::from_iter(writes.iter().filter_map(|write| write.not_stopped.as_ref()));
    let stops = stops::expiries(transaction, &checks).await?;
    let spent = spent_keys::among(transaction, writes).await?;
    for write in writes {
        if let Some(holder) = &write.holder
            && !holder.still_holds(transaction).await?
        {
            outcomes.push(Err("another worker has taken over this job".to_owned()));
            continue;
        }
        let is_stopped = write.not_stopped.as_ref().is_some_and(|check| !check.holds(&stops));
        if is_stopped || !grants::all_exist(transaction, &write.relies_on).await? {
            outcomes.push(Ok(Committed::Conflict));
            continue;
        }
        if write.state_version.is_some_and(|version| version != state_version)
            || write.totals.as_ref().is_some_and(|change| !accounts.are_within_bounds(change))
        {
            outcomes.push(Ok(Committed::Outdated));
            continue;
        }
        let outcome = match &write.guard {
            Guard::None => Committed::Yes,
            Guard::Statement(sql) => match transaction.run(sql).await? {
                0 => Committed::Conflict,
                _ => Committed::Yes,
            },
            Guard::NewRequest { key_digest, .. } if spent.contains(key_digest) => {
                Committed::Conflict
            }
            Guard::NewRequest { row, pending_limit, .. } => 'new: {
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
        };
        if let (Committed::Yes, Some(change)) = (outcome, &write.totals) {
            accounts.apply(transaction, change).await?;
        }
        outcomes.push(Ok(outcome));
    }
    let (positions, rows): (Vec<_>, Vec<_>) = new_requests.into_iter().unzip();
    let inserted = transaction.insert_new(&requests::TABLE, &rows).await?;
    for (position, _) in positions.into_iter().zip(inserted).filter(|(_, is_new)| !is_new) {
        outcomes[position] = Ok(Committed::Conflict);
        // A repeated submission has been counted by now, and the writes behind it saw that count.
        if writes[position].totals.is_some() {
            if writes.len() > 1 {
                return Err(StoreError::Write("a repeat must be checked by itself".into()));
            }
            *accounts = Accounts::default();
        }
    }
    Ok(outcomes)
}

async fn pending_count(transaction: &mut Transaction, agent: &str) -> Result<i64, StoreError> {
    let sql = Sql::new("SELECT pending FROM pending_counts WHERE agent = $1", params![agent]);
    transaction.rows(&sql).await?.pop().map_or(Ok(0), |row| row.get("pending"))
}
