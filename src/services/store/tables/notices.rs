//! What became of each request's card in each channel.

use crate::{
    model::domain::{id::RequestId, notice::Notice, request::Request},
    services::store::{
        Store, StoreError,
        db::sql::{Param, Sql, Table, params, to_json},
    },
};

const TABLE: Table = Table {
    head: "INSERT INTO notices (request, destination, has_error, flood, record)",
    tail: "ON CONFLICT (request, destination) DO UPDATE SET has_error = excluded.has_error, \
           flood = excluded.flood, record = excluded.record",
};

pub fn row(request: &RequestId, notice: &Notice) -> (&'static Table, Vec<Param>) {
    let has_error = i64::from(notice.error.is_some());
    let flood = notice.flood.as_ref().map(RequestId::as_str);
    (&TABLE, params![request, notice.destination.to_string(), has_error, flood, to_json(notice)])
}

impl Store {
    pub async fn attach_notices(&self, requests: &mut [Request]) -> Result<(), StoreError> {
        let mut shown: Vec<_> =
            requests.iter_mut().filter(|request| !request.destinations.is_empty()).collect();
        if shown.is_empty() {
            return Ok(());
        }
        let mut sql = Sql::new("SELECT request, record FROM notices WHERE request IN ", Vec::new());
        sql.bind_list(shown.iter().map(|request| &request.id));
        for row in self.readers.look_up(sql).await? {
            let id: &str = row.get("request")?;
            if let Some(request) = shown.iter_mut().find(|request| request.id.as_str() == id) {
                request.notices.push(row.json("record")?);
            }
        }
        self.attach_mail(requests).await
    }
}
