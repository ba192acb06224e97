//! Keeping the index of calls, and the counts of the queues, in step with the requests.

use std::collections::{BTreeMap, BTreeSet};

use super::arguments::Shared;
use crate::{
    model::domain::{
        audit::{sha256_hex, storable},
        id::RequestId,
        mask::MASKING_VERSION,
        queue::Place,
        request::Request,
        search::{ABRIDGED_BYTES, CallOutcome},
    },
    services::store::{
        StoreError,
        db::{
            pool::Transaction,
            sql::{Param, Sql, Table, params, to_json},
        },
    },
};

const _: () = assert!(
    MASKING_VERSION == 1,
    "a search would find what is now masked: add a migration that sets indexed_version to -1"
);

/// Most changes to a request, such as a try of its callback, leave these rows as they are.
const CALLS: Table = Table {
    head: "INSERT INTO calls (request, position, audience, tool, outcome, queue, place, \
           expires_at, exceptions, summary, words, arguments)",
    tail: "ON CONFLICT (request, position) DO UPDATE SET audience = excluded.audience, \
           outcome = excluded.outcome, queue = excluded.queue, place = excluded.place, \
           expires_at = excluded.expires_at, exceptions = excluded.exceptions, \
           summary = excluded.summary, words = excluded.words, arguments = excluded.arguments \
           WHERE calls.queue IS NOT NULL OR calls.arguments IS DISTINCT FROM excluded.arguments \
           OR (calls.audience, calls.outcome, calls.summary, calls.words) IS DISTINCT FROM \
           (excluded.audience, excluded.outcome, excluded.summary, excluded.words)",
};
const AUDIENCES: Table =
    Table { head: "INSERT INTO call_audiences (digest, record)", tail: "ON CONFLICT DO NOTHING" };
const QUEUES: Table = Table {
    head: "INSERT INTO queues (digest, waiting, record)",
    tail: "ON CONFLICT (digest) DO UPDATE SET waiting = queues.waiting + excluded.waiting",
};
const EXCEPTIONS: Table = Table {
    head: "INSERT INTO queue_exceptions (person, queue, waiting)",
    tail: "ON CONFLICT (person, queue) \
           DO UPDATE SET waiting = queue_exceptions.waiting + excluded.waiting",
};

/// One request's rows.
pub struct Index {
    request: RequestId,
    is_new: bool,
    calls: Vec<Vec<Param>>,
    audiences: BTreeSet<Keyed>,
    waiting: Vec<(Keyed, String)>,
}

/// A record, with the digest by which rows refer to it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Keyed {
    digest: String,
    record: String,
}

impl Keyed {
    fn of(value: &impl serde::Serialize) -> Self {
        let record = to_json(value);
        Self { digest: sha256_hex(&record)[..32].to_owned(), record }
    }
}

impl Index {
    pub fn of(request: &Request, is_new: bool) -> Self {
        let mut calls = Vec::new();
        let mut audiences = BTreeSet::new();
        let mut waiting = Vec::new();
        for (position, call) in request.calls.iter().enumerate() {
            let audience = Keyed::of(&request.audience_key(call));
            let place = Place { request: request.id.clone(), position };
            let queued = request.queue(call).map(|(queue, people)| {
                (Keyed::of(&queue), storable(&format!(" {} ", Vec::from_iter(people).join(" "))))
            });
            let is_long = call.arguments.raw().text().len() > ABRIDGED_BYTES;
            let shared = Shared::of(request, position).filter(|_| is_long);
            calls.push(params![
                &request.id,
                position as i64,
                &audience.digest,
                call.tool.to_lowercase(),
                CallOutcome::of(call).map(CallOutcome::as_str),
                queued.as_ref().map(|(queue, _)| queue.digest.as_str()),
                queued.as_ref().map(|_| place.to_string()),
                queued.as_ref().map(|_| request.expires_at),
                queued.as_ref().map(|(_, exceptions)| exceptions.as_str()),
                if position == 0 { request.searched_summary() } else { None },
                if is_long { request.abridged_words(call) } else { request.searched_words(call) },
                shared.map(|shared| shared.id()),
            ]);
            audiences.insert(audience);
            waiting.extend(queued);
        }
        Self { request: request.id.clone(), is_new, calls, audiences, waiting }
    }
}

/// What one transaction adds to the counts.
#[derive(Default)]
struct Steps<'a> {
    queues: BTreeMap<&'a str, i64>,
    /// By person and queue.
    exceptions: BTreeMap<(&'a str, &'a str), i64>,
}

impl<'a> Steps<'a> {
    fn add(&mut self, queue: &'a str, exceptions: &'a str, step: i64) {
        *self.queues.entry(queue).or_default() += step;
        for person in exceptions.split_whitespace() {
            *self.exceptions.entry((person, queue)).or_default() += step;
        }
    }
}

/// Replaces the rows of these requests. The counts move by what the old rows said, so they always
/// agree with the table, whichever release made those rows.
pub async fn replace(
    transaction: &mut Transaction,
    indexes: Vec<&Index>,
) -> Result<(), StoreError> {
    let latest = BTreeMap::from_iter(indexes.into_iter().map(|index| (&index.request, index)));
    let changed = Vec::from_iter(latest.values().filter(|it| !it.is_new).map(|it| &it.request));
    let mut before = Vec::new();
    if !changed.is_empty() {
        let mut sql = Sql::new("SELECT queue, exceptions FROM calls WHERE request IN ", Vec::new());
        sql.bind_list(changed);
        before = transaction.rows(&sql).await?;
    }
    let mut steps = Steps::default();
    for row in &before {
        if let Some(queue) = row.get("queue")? {
            steps.add(queue, row.get("exceptions")?, -1);
        }
    }
    let mut records = BTreeMap::new();
    for (queue, exceptions) in latest.values().flat_map(|index| &index.waiting) {
        steps.add(&queue.digest, exceptions, 1);
        records.insert(queue.digest.as_str(), queue.record.as_str());
    }

    let calls = Vec::from_iter(latest.values().flat_map(|it| &it.calls).map(Vec::as_slice));
    transaction.insert(&CALLS, &calls).await?;
    let audiences = BTreeSet::from_iter(latest.values().flat_map(|index| &index.audiences));
    let audiences = audiences.into_iter().map(|it| params![&it.digest, &it.record]);
    insert(transaction, &AUDIENCES, audiences.collect()).await?;
    move_counts(transaction, steps, &records).await
}

async fn move_counts(
    transaction: &mut Transaction,
    Steps { mut queues, mut exceptions }: Steps<'_>,
    records: &BTreeMap<&str, &str>,
) -> Result<(), StoreError> {
    queues.retain(|_, step| *step != 0);
    exceptions.retain(|_, step| *step != 0);
    // A queue that only shrinks has its row, so its record is not needed.
    let record = |queue: &str| records.get(queue).copied().unwrap_or_default();
    let rows = queues.iter().map(|(queue, step)| params![*queue, *step, record(queue)]);
    insert(transaction, &QUEUES, rows.collect()).await?;
    let rows = exceptions.iter().map(|((person, queue), step)| params![*person, *queue, *step]);
    insert(transaction, &EXCEPTIONS, rows.collect()).await?;

    if queues.values().any(|step| *step < 0) {
        transaction.run(&Sql::new("DELETE FROM queues WHERE waiting = 0", Vec::new())).await?;
    }
    if exceptions.values().any(|step| *step < 0) {
        let sql = Sql::new("DELETE FROM queue_exceptions WHERE waiting = 0", Vec::new());
        transaction.run(&sql).await?;
    }
    Ok(())
}

async fn insert(
    transaction: &mut Transaction,
    table: &Table,
    rows: Vec<Vec<Param>>,
) -> Result<(), StoreError> {
    transaction.insert(table, &Vec::from_iter(rows.iter().map(Vec::as_slice))).await
}
