//! Storing requests and audit rows from which text has been erased.

use super::{arguments, grants, jobs, requests, spent_keys};
use crate::{
    model::domain::{
        audit::{AuditEntry, AuditRow},
        change::{Precondition, RequestWrite},
        job::Job,
        request::Request,
    },
    services::store::{
        Committed, Store, StoreError,
        db::sql::{Sql, params, to_json},
        write::{Guard, Write},
    },
};

/// A request as it is stored, and as it is to be.
pub struct Erasable {
    pub before: Request,
    pub after: Request,
}

impl Store {
    /// Stores one batch, together with the `erased` row that attests it. It conflicts if any of
    /// the requests has changed.
    pub async fn erase(
        &self,
        requests: &[Erasable],
        rows: &[AuditRow],
        entry: AuditEntry,
        cards: Vec<Job>,
    ) -> Result<Committed, StoreError> {
        let now = entry.row().at;
        let guard = unchanged(requests.iter().map(|it| &it.before));
        // The rows name the entry by the next `seq`, so no other write may come between.
        let mut write =
            Write { guard, is_alone: true, audit: vec![entry.into()], ..Write::default() };
        requests.iter().for_each(|request| add_request(&mut write, request));
        for row in rows {
            let sql = "UPDATE audit SET detail = $2, detail_digest = $3, \
                       erased_by = (SELECT seq + 1 FROM audit_head) WHERE seq = $1";
            let digest = row.erased.as_ref().map(|it| it.detail_digest.as_str());
            write.statements.push(Sql::new(sql, params![row.seq, row.detail.text(), digest]));
        }
        write.statements.push(grants::delete_lapsed(now));
        jobs::add(&mut write, cards);
        self.write(write).await
    }
}

/// Passes if each of these requests is still stored at the version that was read.
pub fn unchanged<'a>(requests: impl Iterator<Item = &'a Request>) -> Guard {
    let (ids, versions): (Vec<_>, Vec<_>) =
        requests.map(|it| (it.id.to_string(), format!("{} {}", it.id, it.version))).unzip();
    let mut sql =
        Sql::new("UPDATE audit_head SET seq = seq WHERE $1 = ", params![ids.len() as i64]);
    sql.push("(SELECT count(*) FROM requests WHERE id IN ")
        .bind_set(&ids)
        .push(" AND id || ' ' || version IN ")
        .bind_set(&versions)
        .push(")");
    Guard::Statement(sql)
}

#[expect(clippy::disallowed_methods, reason = "the raw names are stored to find requests by")]
fn add_request(write: &mut Write, Erasable { before, after }: &Erasable) {
    let (old, new) = (before.raw_context(), after.raw_context());
    // The update of the record checks for a stop that it has not seen, so this goes first.
    write.statements.push(Sql::new(
        "UPDATE requests SET is_erased = 1, idempotency_key = $2, thread = $3, run = $4,
         parent_run = $5, stop_record = $6 WHERE id = $1",
        params![
            &after.id,
            &after.key,
            &new.thread,
            &new.run,
            &new.parent_run,
            after.incoming_stop.as_ref().map(to_json)
        ],
    ));
    let precondition = Precondition::Unchanged { was_pending: false };
    let own = requests::write(RequestWrite {
        request: after,
        due_at: None,
        precondition,
        stores_stop: false,
    });
    if let Guard::Statement(update) = own.guard {
        write.statements.push(update);
    }
    write.statements.extend(own.statements);
    write.statements.push(arguments::deletion(after.id.as_str()));
    write.rows.extend(own.rows);
    write.indexes.extend(own.indexes);

    if after.key != before.key {
        write.rows.push(spent_keys::row(after, None));
    }
    let old_stops = before.stopped_by.iter().chain(&before.incoming_stop);
    for (old, new) in old_stops.zip(after.stopped_by.iter().chain(&after.incoming_stop)) {
        let sql = "UPDATE stops SET record = $2 WHERE record = $1";
        write.statements.push(Sql::new(sql, params![to_json(old), to_json(new)]));
    }
    let names = [
        ("thread", &old.thread, &new.thread),
        ("run", &old.run, &new.run),
        ("run", &old.parent_run, &new.parent_run),
    ];
    for (kind, name, _) in names.into_iter().filter(|(_, old, new)| old != new) {
        let sql = "DELETE FROM threads WHERE conversation = $1";
        write.statements.push(Sql::new(sql, params![to_json(&(&old.tenant, kind, name))]));
    }
}
