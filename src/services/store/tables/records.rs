//! Reading requests from their rows.

use super::arguments::{Arguments, Columns, Reading};
use crate::{
    model::domain::{id::RequestId, mask::MaskedJson, request::Request},
    services::store::{
        Store, StoreError,
        db::{
            row::{Row, from_json},
            sql::Sql,
        },
    },
};

pub const RECORD: Columns = Columns("id", &["record"]);
/// A query of these also selects `stop_record`.
pub const WITH_PAYLOAD: Columns = Columns("id", &["record", "content"]);

/// The requests that one read found. It ends early once it is large.
pub struct RequestPage {
    pub requests: Vec<Request>,
    /// The last id that was read, unless nothing can follow it.
    pub next: Option<RequestId>,
}

pub fn read(row: &Row, arguments: &Arguments, columns: Columns) -> Result<Request, StoreError> {
    let id = row.get("id")?;
    let mut request: Request = from_json(&arguments.restore(id, row.get("record")?)?, "record")?;
    if columns.1 == WITH_PAYLOAD.1 {
        if let Some(content) = row.get("content")? {
            request.payload = Some(from_json(&arguments.restore(id, content)?, "content")?);
        }
        if let Some(stop) = row.get("stop_record")? {
            request.incoming_stop = Some(from_json(stop, "stop_record")?);
        }
    }
    Ok(request)
}

/// Frees the arguments, for a reader that needs only who may see the request and what came of it.
pub fn outline(mut request: Request) -> Request {
    for call in &mut request.calls {
        call.arguments = MaskedJson::empty();
        call.edit.iter_mut().for_each(|edit| edit.original = MaskedJson::empty());
    }
    request
}

impl Store {
    /// Runs a query of at most `limit` rows. A request that cannot be read is set aside.
    pub(super) async fn request_page(
        &self,
        sql: Sql,
        columns: Columns,
        limit: usize,
    ) -> Result<RequestPage, StoreError> {
        let fetched = self.fetch(sql, columns, Reading::Page).await?;
        let last = fetched.rows.last().filter(|_| fetched.is_cut || fetched.rows.len() >= limit);
        let next = last.map(|row| row.get::<&str>("id")).transpose()?.map(RequestId::new);
        Ok(RequestPage {
            requests: self.readable(&fetched.rows, &fetched.arguments, columns).await?,
            next,
        })
    }

    /// Runs a query that reads a few records through an index.
    pub(super) async fn few_requests(&self, sql: Sql) -> Result<Vec<Request>, StoreError> {
        let fetched = self.fetch(sql, RECORD, Reading::LookUp).await?;
        self.readable(&fetched.rows, &fetched.arguments, RECORD).await
    }

    pub(super) async fn readable(
        &self,
        rows: &[Row],
        arguments: &Arguments,
        columns: Columns,
    ) -> Result<Vec<Request>, StoreError> {
        let mut requests = Vec::new();
        for row in rows {
            match read(row, arguments, columns) {
                Ok(request) => requests.push(request),
                Err(error) => self.set_aside.add(row.get("id")?, &error).await,
            }
        }
        Ok(requests)
    }
}
