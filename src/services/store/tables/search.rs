//! The conditions by which lists search the index of calls.

use std::collections::BTreeSet;

use crate::{
    model::domain::{
        json::quote,
        queue::AudienceKey,
        search::{CallOutcome, Phrase},
    },
    services::store::{Store, StoreError, db::sql::Sql},
};

/// What a list asks of one call.
#[derive(Debug, Default)]
pub struct CallQuery {
    pub phrase: Option<Phrase>,
    pub outcome: Option<CallOutcome>,
    /// The digests of the audiences that the reader is not in.
    pub hidden: Vec<String>,
}

impl CallQuery {
    /// Adds a condition on `requests`: one call that the reader may see meets the whole query.
    pub(super) fn of_some_call(&self, sql: &mut Sql, tool: Option<&str>) {
        if self.phrase.is_none() && self.outcome.is_none() && self.hidden.is_empty() {
            return;
        }
        sql.push(" AND EXISTS (SELECT 1 FROM calls WHERE calls.request = id")
            .bind_some(" AND calls.tool = ?", tool.map(str::to_lowercase));
        if let Some(outcome) = self.outcome {
            let outcomes = outcome.with_later_ones().into_iter().map(CallOutcome::as_str);
            sql.push(" AND outcome IN ").bind_list(outcomes);
        }
        if !self.hidden.is_empty() {
            sql.push(" AND audience NOT IN ").bind_set(&self.hidden);
        }
        self.has_phrase(sql);
        sql.push(")");
    }

    /// Adds a condition on `calls`. The summary counts only for a reader who may see every call.
    pub(super) fn has_phrase(&self, sql: &mut Sql) {
        let Some(phrase) = &self.phrase else { return };
        // Long arguments are searched as the JSON that they are, in which a key is in quotes.
        let quoted = quote(phrase.as_str());
        let escaped = &quoted[1..quoted.len() - 1];
        sql.push(" AND (calls.arguments IS NOT NULL AND EXISTS (SELECT 1 FROM arguments AS long")
            .push(" WHERE long.id = calls.arguments AND (FALSE");
        for spelling in BTreeSet::from([": ", "\":", "\":\""].map(|it| escaped.replace(": ", it))) {
            sql.bind(" OR lower(long.text) LIKE ? ESCAPE '!'", containing(&spelling));
        }
        sql.bind(
            ")) OR words LIKE ? ESCAPE '!' OR CASE WHEN position = 0 THEN summary ELSE (
                SELECT summary FROM calls AS sibling
                WHERE sibling.request = calls.request AND sibling.position = 0
            ) END LIKE ? ESCAPE '!'",
            containing(phrase.as_str()),
        );
        self.is_seen_whole(sql, "calls.request");
        sql.push(")");
    }

    /// Adds the condition that no call of the request in this column is hidden.
    pub(super) fn is_seen_whole(&self, sql: &mut Sql, request: &'static str) {
        if !self.hidden.is_empty() {
            sql.push(" AND NOT EXISTS (SELECT 1 FROM calls AS sibling WHERE sibling.request = ")
                .push(request)
                .push(" AND sibling.audience IN ")
                .bind_set(&self.hidden)
                .push(")");
        }
    }
}

/// A pattern for `LIKE … ESCAPE '!'`, in which every character of the text stands for itself.
pub(super) fn containing(text: &str) -> String {
    format!("%{}%", text.replace('!', "!!").replace('%', "!%").replace('_', "!_"))
}

impl Store {
    /// Every audience that a call has had, with its digest.
    pub async fn call_audiences(&self) -> Result<Vec<(String, AudienceKey)>, StoreError> {
        let sql = Sql::new("SELECT digest, record FROM call_audiences", Vec::new());
        let rows = self.readers.rows(sql).await?;
        rows.iter().map(|row| Ok((row.get("digest")?, row.json("record")?))).collect()
    }
}
