//! Console sessions and sign-in links, found by the digest of their secret.

use crate::{
    model::domain::{
        audit::{AuditEntry, sha256_hex},
        session::{Session, SessionKind},
        time::Timestamp,
    },
    services::store::{
        Committed, Store, StoreError,
        db::sql::{Sql, Table, params},
        write::{Guard, Write},
    },
};

const TABLE: Table =
    Table { head: "INSERT INTO sessions (digest, kind, email, proven_at, expires_at)", tail: "" };

/// A browser's new session, and what ends as it begins.
pub struct SignIn<'a> {
    pub secret: &'a str,
    pub session: &'a Session,
    /// The link that is used up. The write conflicts if it is gone, so a link works only once.
    pub link: Option<&'a str>,
    /// The session that the browser had.
    pub replaced: Option<&'a str>,
    pub entry: AuditEntry,
}

fn opening(kind: SessionKind, secret: &str, session: &Session, now: Timestamp) -> Write {
    let Session { email, proven_at } = session;
    let row = params![sha256_hex(secret), kind.as_str(), email, *proven_at, now + kind.lifetime()];
    let statements = vec![Sql::new("DELETE FROM sessions WHERE expires_at <= $1", params![now])];
    Write { statements, rows: vec![(&TABLE, row)], ..Write::default() }
}

fn closing(secret: &str) -> Sql {
    Sql::new("DELETE FROM sessions WHERE digest = $1", params![sha256_hex(secret)])
}

impl Store {
    /// Returns the link's secret, which is not stored.
    pub async fn open_link(&self, session: &Session, now: Timestamp) -> Result<String, StoreError> {
        let secret = crate::services::random::hex::<32>();
        let _ = self.write(opening(SessionKind::Link, &secret, session, now)).await?;
        Ok(secret)
    }

    pub async fn sign_in(&self, new: SignIn<'_>, now: Timestamp) -> Result<Committed, StoreError> {
        let mut write = opening(SessionKind::Browser, new.secret, new.session, now);
        write.guard = new.link.map_or(Guard::None, |link| Guard::Statement(closing(link)));
        write.statements.extend(new.replaced.map(closing));
        write.audit.push(new.entry.into());
        self.write(write).await
    }

    pub async fn session(
        &self,
        kind: SessionKind,
        secret: &str,
        now: Timestamp,
    ) -> Result<Option<Session>, StoreError> {
        let sql = "SELECT email, proven_at FROM sessions WHERE digest = $1 AND kind = $2 AND expires_at > $3";
        let sql = Sql::new(sql, params![sha256_hex(secret), kind.as_str(), now]);
        let Some(row) = self.readers.row(sql).await? else { return Ok(None) };
        let proven_at = row.get::<Option<i64>>("proven_at")?.map(Timestamp);
        Ok(Some(Session { email: row.get("email")?, proven_at }))
    }

    pub async fn close_session(&self, secret: &str) -> Result<(), StoreError> {
        self.execute(vec![closing(secret)]).await
    }

    pub async fn close_sessions_unless(
        &self,
        is_kept: impl Fn(&str) -> bool,
    ) -> Result<(), StoreError> {
        let people = "SELECT DISTINCT email AS id FROM sessions";
        self.delete_for_people(people, "DELETE FROM sessions WHERE email = $1", is_kept).await
    }

    /// Runs `delete` for each address that `people` selects and that is not kept.
    pub(super) async fn delete_for_people(
        &self,
        people: &'static str,
        delete: &'static str,
        is_kept: impl Fn(&str) -> bool,
    ) -> Result<(), StoreError> {
        let people = self.readers.ids(Sql::new(people, Vec::new())).await?;
        let gone = people.into_iter().filter(|email| !is_kept(email));
        let statements = Vec::from_iter(gone.map(|email| Sql::new(delete, params![email])));
        if statements.is_empty() { Ok(()) } else { self.execute(statements).await }
    }
}
