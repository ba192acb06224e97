//! Floods, and the requests that are folded into each.

use super::{jobs, notices};
use crate::{
    model::domain::{
        flood::{Flood, FloodCount},
        id::RequestId,
        job::Job,
        notice::{Destination, Notice, NoticeStatus},
    },
    services::store::{
        Store, StoreError,
        db::sql::{Sql, Table, params, to_json},
        write::Write,
    },
};

const TABLE: Table = Table {
    head: "INSERT INTO floods (destination, agent, id, record)",
    tail: "ON CONFLICT (destination, agent, id) DO UPDATE SET record = excluded.record",
};

const MEMBERS: &str =
    " FROM notices CROSS JOIN requests WHERE id = request AND flood = $1 AND destination = $2";

impl Store {
    /// The agent's flood in the channel with this id, or else its latest.
    pub async fn flood(
        &self,
        to: &Destination,
        agent: &str,
        id: Option<&RequestId>,
    ) -> Result<Option<Flood>, StoreError> {
        let select = "SELECT record FROM floods WHERE destination = $1 AND agent = $2";
        let mut sql = Sql::new(select, params![to.to_string(), agent]);
        sql.bind_some(" AND id = ?", id).push(" ORDER BY id DESC LIMIT 1");
        self.readers.row(sql).await?.map(|row| row.json("record")).transpose()
    }

    /// The requests of these jobs that have no card in the channel, and whether each waits.
    pub async fn without_cards(
        &self,
        to: &Destination,
        posts: &[Job],
    ) -> Result<Vec<(RequestId, bool)>, StoreError> {
        let select = "SELECT id, status, notices.record AS notice FROM requests \
                      LEFT JOIN notices ON request = id AND destination = $1 WHERE id IN ";
        let mut sql = Sql::new(select, params![to.to_string()]);
        sql.bind_list(posts.iter().map(|job| &job.request));
        let mut found = Vec::new();
        for row in self.readers.rows(sql).await? {
            let is_tried = row.get::<Option<&str>>("notice")?.is_some();
            if !is_tried || row.json::<Notice>("notice")?.message.is_none() {
                let id = RequestId::new(row.get::<&str>("id")?);
                found.push((id, row.get::<&str>("status")? == "pending"));
            }
        }
        Ok(found)
    }

    /// Stores the flood with these requests in it, and drops the jobs that would post their cards.
    pub async fn fold(
        &self,
        flood: &Flood,
        requests: &[RequestId],
        posts: &[Job],
    ) -> Result<(), StoreError> {
        let Flood { id, destination: to, agent, .. } = flood;
        let notice =
            Notice { status: NoticeStatus::Posted, flood: Some(id.clone()), ..Notice::pending(to) };
        let mut write = Write::default();
        write.rows.push((&TABLE, params![to.to_string(), agent, id, to_json(flood)]));
        write.rows.extend(requests.iter().map(|request| notices::row(request, &notice)));
        write.statements.extend(jobs::deletion(posts));
        jobs::add(&mut write, vec![Job::of_flood(id, agent, to, flood.folded_at)]);
        self.write(write).await.map(drop)
    }

    pub async fn count_flood(&self, flood: &Flood) -> Result<FloodCount, StoreError> {
        let select =
            "SELECT count(*) AS members, count(CASE WHEN status = 'pending' THEN 1 END) AS waiting";
        let mut sql = Sql::new(select, params![&flood.id, flood.destination.to_string()]);
        sql.push(MEMBERS);
        let row = self.readers.row(sql).await?;
        let count = |name| row.as_ref().map_or(Ok(0), |row| row.get::<i64>(name));
        Ok(FloodCount { all: count("members")? as usize, waiting: count("waiting")? as usize })
    }

    /// The flood's oldest requests that wait.
    pub async fn waiting_in_flood(
        &self,
        id: &RequestId,
        to: &Destination,
        limit: usize,
    ) -> Result<Vec<RequestId>, StoreError> {
        let mut sql = Sql::new("SELECT id", params![id, to.to_string()]);
        sql.push(MEMBERS).bind(" AND status = 'pending' ORDER BY request LIMIT ?", limit as i64);
        self.readers.request_ids(sql).await
    }
}
