//! The definitions of MCP tools.

use crate::{
    model::domain::{
        json::RawJson,
        pin::{Definition, MAX_CHANGES, Owner, SeenDefinition, ToolChange},
        time::Timestamp,
    },
    services::store::{
        Store, StoreError,
        db::{
            row::Row,
            sql::{Sql, params, to_json},
        },
    },
};

/// The first definition of a tool is accepted as it comes.
const SEE: &str = "INSERT INTO mcp_tools
    (owner, tool, digest, first_seen_at, last_seen_at, accepted_at, definition)
    VALUES ($1, $2, $3, $4, $4, CASE WHEN NOT EXISTS
        (SELECT 1 FROM mcp_tools WHERE owner = $1 AND tool = $2) THEN CAST($4 AS BIGINT) END, $5)
    ON CONFLICT (owner, tool, digest) DO UPDATE SET last_seen_at = excluded.last_seen_at";
const TRIM_CHANGES: &str = "WITH changes AS
    (SELECT digest, first_seen_at FROM mcp_tools WHERE owner = $1 AND tool = $2 AND accepted_at IS NULL)
    DELETE FROM mcp_tools WHERE owner = $1 AND tool = $2 AND accepted_at IS NULL AND digest <> $3
    AND digest NOT IN (SELECT digest FROM changes ORDER BY first_seen_at LIMIT $4)";

/// What is needed of a definition to tell whether a tool has changed.
pub struct Sighting {
    pub tool: String,
    pub digest: String,
    pub is_accepted: bool,
}

pub fn acceptance((change, at): &(ToolChange, Timestamp)) -> Sql {
    let sql = "UPDATE mcp_tools SET accepted_at = $2 WHERE owner = $1 AND accepted_at IS NULL";
    let mut sql = Sql::new(sql, params![to_json(&change.owner), *at]);
    sql.bind(" AND tool = ?", &change.tool).push(" AND digest IN ").bind_list(&change.digests);
    sql
}

impl Store {
    /// Those of one tool or of all, with the one seen last at the end.
    pub async fn sightings(
        &self,
        owner: &Owner,
        tool: Option<&str>,
    ) -> Result<Vec<Sighting>, StoreError> {
        let sql = "SELECT tool, digest, accepted_at FROM mcp_tools WHERE owner = $1";
        let mut sql = Sql::new(sql, params![to_json(owner)]);
        sql.bind_some(" AND tool = ?", tool).push(" ORDER BY last_seen_at");
        let rows = match tool {
            Some(_) => self.readers.look_up(sql).await?,
            None => self.readers.rows(sql).await?,
        };
        let read = |row: &Row| {
            let is_accepted = row.get::<Option<i64>>("accepted_at")?.is_some();
            Ok(Sighting { tool: row.get("tool")?, digest: row.get("digest")?, is_accepted })
        };
        rows.iter().map(read).collect()
    }

    pub async fn see_definitions(
        &self,
        owner: &Owner,
        seen: &[(String, Definition)],
        now: Timestamp,
    ) -> Result<(), StoreError> {
        let owner = to_json(owner);
        let statements = seen.iter().zip(0..).flat_map(|((tool, definition), position)| {
            // Two definitions of one tool keep their order.
            let at = Timestamp(now.0 + position);
            let Definition { digest, shown } = definition;
            [
                Sql::new(SEE, params![&owner, tool, digest, at, shown.to_string()]),
                Sql::new(TRIM_CHANGES, params![&owner, tool, digest, MAX_CHANGES as i64 - 1]),
            ]
        });
        self.execute(statements.collect()).await
    }

    /// Those of one tool or of all, in the order of their tools.
    pub async fn definitions(
        &self,
        owner: &Owner,
        tool: Option<&str>,
    ) -> Result<Vec<SeenDefinition>, StoreError> {
        let mut sql = Sql::new("SELECT * FROM mcp_tools WHERE owner = $1", params![to_json(owner)]);
        sql.bind_some(" AND tool = ?", tool).push(" ORDER BY tool");
        self.readers.rows(sql).await?.iter().map(read).collect()
    }

    pub async fn owners_of_tools(&self) -> Result<Vec<Owner>, StoreError> {
        let sql = Sql::new("SELECT DISTINCT owner FROM mcp_tools", Vec::new());
        self.readers.rows(sql).await?.iter().map(|row| row.json("owner")).collect()
    }
}

fn read(row: &Row) -> Result<SeenDefinition, StoreError> {
    let shown = row.json::<RawJson>("definition")?.parse().expect("it was stored from parsed JSON");
    Ok(SeenDefinition {
        owner: row.json("owner")?,
        tool: row.get("tool")?,
        definition: Definition { digest: row.get("digest")?, shown },
        first_seen_at: Timestamp(row.get("first_seen_at")?),
        last_seen_at: Timestamp(row.get("last_seen_at")?),
        accepted_at: row.get::<Option<i64>>("accepted_at")?.map(Timestamp),
    })
}
