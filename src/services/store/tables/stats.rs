//! The hourly roll-ups behind the stats.

use std::{collections::BTreeMap, ops::Range};

use crate::{
    model::domain::{
        audit::{sha256_hex, storable},
        request::Request,
        tally::{Cohort, Counts, Facet, Fact, Tally},
        text::shorten,
    },
    services::{
        config::Bounds,
        store::{
            Store, StoreError,
            db::sql::{Param, Sql, Table, params, to_json},
        },
    },
};

const TABLE: Table = Table {
    head: "INSERT INTO stats (by_tenant, tenant, hour, agent, audience, facet, name, fact, amount)",
    tail: "ON CONFLICT (by_tenant, tenant, hour, agent, audience, facet, name, fact) \
           DO UPDATE SET amount = stats.amount + excluded.amount",
};
const AUDIENCES: Table = Table {
    head: "INSERT INTO stats_audiences (digest, viewers, rules, epoch, tenant)",
    tail: "ON CONFLICT DO NOTHING",
};

const OR_SINCE_EPOCH: &str =
    " OR audience IN (SELECT digest FROM stats_audiences WHERE epoch >= ?))";

/// PostgreSQL refuses an index entry of more than about 2,700 bytes.
const MAX_NAME_BYTES: usize = 256;

/// The key of one row of the roll-ups.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Counter {
    /// `None` for the sum over all tenants.
    tenant: Option<String>,
    hour: i64,
    agent: String,
    audience: String,
    facet: Facet,
    name: String,
    fact: Fact,
}

pub struct StatsQuery<'a> {
    pub bounds: Bounds,
    pub agent: Option<&'a str>,
    pub tenant: Option<&'a str>,
    /// The digests of the cohorts to count. `None` means all.
    pub cohorts: Option<Vec<String>>,
    /// For each epoch, the agents whose calls before that epoch are not counted.
    pub hidden_agents: BTreeMap<i64, Vec<&'a str>>,
    /// For each tool or rule, an epoch. Earlier calls are left out of the sums for that name.
    pub hidden_names: BTreeMap<(Facet, String), i64>,
    /// Counted in whole hours since 1970.
    pub hours: Range<i64>,
    /// The hour at which slot 0 starts, and the hours in each slot.
    pub origin: i64,
    pub step: i64,
    /// The limit applies separately to tools, rules and reviewers.
    pub max_names: usize,
}

pub struct Sum {
    /// Always 0 for a tool, rule or reviewer.
    pub slot: usize,
    pub facet: Facet,
    pub name: String,
    pub fact: Fact,
    pub amount: u64,
}

/// What one write adds to the roll-ups.
#[derive(Default)]
pub struct Update {
    audience_rows: Vec<Vec<Param>>,
    steps: Vec<(Counter, i64)>,
}

pub fn update(request: &Request, tally: Tally) -> Update {
    let mut update = Update::default();
    for (cohort, counts) in tally.counts {
        add_cohort(&mut update, request, &cohort, counts);
    }
    update
}

fn add_cohort(update: &mut Update, request: &Request, cohort: &Cohort, counts: Counts) {
    let mut audience = String::new();
    if *cohort != Cohort::default() {
        let viewers = to_json(&cohort.viewers);
        let rules = to_json(&cohort.rules);
        // Stored digests of cohorts without rules cover the viewers alone.
        audience = if let Some(tenant) = &cohort.tenant {
            sha256_hex(format!("{viewers}{rules}{} {tenant}", cohort.epoch))
        } else if cohort.epoch > 0 {
            sha256_hex(format!("{viewers}{rules}{}", cohort.epoch))
        } else if cohort.rules.is_empty() {
            sha256_hex(&viewers)
        } else {
            sha256_hex(format!("{viewers}{rules}"))
        };
        update.audience_rows.push(params![&audience, viewers, rules, cohort.epoch, &cohort.tenant]);
    }
    // Normalise the text now. Otherwise two counters could name one row, which PostgreSQL refuses.
    let own = request.tenant().map(storable);
    for ((facet, name, fact), step) in counts {
        for tenant in [None].into_iter().chain(own.clone().map(Some)) {
            let name = shorten(&storable(&name), MAX_NAME_BYTES).into_owned();
            let agent = request.agent.clone();
            let audience = audience.clone();
            let hour = request.created_at.hour();
            update.steps.push((Counter { tenant, hour, agent, audience, facet, name, fact }, step));
        }
    }
}

/// Returns the updates' audience rows, and one row for each counter that they change.
pub fn merge<'a>(updates: impl Iterator<Item = &'a Update>) -> Vec<(&'static Table, Vec<Param>)> {
    let mut rows = Vec::new();
    let mut steps: BTreeMap<&Counter, i64> = BTreeMap::new();
    for update in updates {
        rows.extend(update.audience_rows.iter().map(|row| (&AUDIENCES, row.clone())));
        for (counter, step) in &update.steps {
            *steps.entry(counter).or_default() += step;
        }
    }
    let row = |(counter, step): (&Counter, i64)| {
        let Counter { tenant, hour, agent, audience, facet, name, fact } = counter;
        let by_tenant = i64::from(tenant.is_some());
        let tenant = tenant.as_deref().unwrap_or("");
        params![
            by_tenant,
            tenant,
            *hour,
            agent,
            audience,
            facet.as_str(),
            name,
            fact.as_str(),
            step
        ]
    };
    rows.extend(steps.into_iter().map(|step| (&TABLE, row(step))));
    rows
}

impl Store {
    /// The busiest names come first. It is one statement, so all sums come from one snapshot.
    pub async fn stats(&self, query: &StatsQuery<'_>) -> Result<Vec<Sum>, StoreError> {
        let mut sql = Sql::new("WITH sums AS (SELECT", Vec::new());
        sql.bind(" CASE WHEN facet IN ('all', 'wait') THEN (hour - ?)", query.origin)
            .bind(" / ? ELSE 0 END AS slot,", query.step)
            .push(" facet, name, fact, CAST(SUM(amount) AS BIGINT) AS total FROM stats")
            .push(if query.tenant.is_some() || query.bounds.tenants.is_some() {
                " WHERE by_tenant = 1"
            } else {
                " WHERE by_tenant = 0 AND tenant = ''"
            })
            .bind(" AND hour >= ?", query.hours.start)
            .bind(" AND hour < ?", query.hours.end)
            .within(&query.bounds, false)
            .bind_some(" AND agent = ?", query.agent)
            .bind_some(" AND tenant = ?", query.tenant);
        if let Some(cohorts) = &query.cohorts {
            if cohorts.is_empty() {
                return Ok(Vec::new());
            }
            sql.push(" AND audience IN ").bind_list(cohorts);
        }
        for (epoch, agents) in &query.hidden_agents {
            sql.push(" AND (agent NOT IN ").bind_list(agents.iter().copied());
            sql.bind(OR_SINCE_EPOCH, *epoch);
        }
        for ((facet, name), epoch) in &query.hidden_names {
            sql.bind(" AND (facet <> ?", facet.as_str()).bind(" OR name <> ?", name);
            sql.bind(OR_SINCE_EPOCH, *epoch);
        }
        sql.bind(
            " GROUP BY 1, 2, 3, 4 HAVING SUM(amount) > 0),
            weighed AS (SELECT *, SUM(total) OVER (PARTITION BY facet, name) AS weight FROM sums),
            ranked AS (
                SELECT *, DENSE_RANK() OVER (PARTITION BY facet ORDER BY weight DESC, name) AS place
                FROM weighed
            )
            SELECT slot, facet, name, fact, total FROM ranked
            WHERE place <= ? OR facet = 'wait' ORDER BY place",
            query.max_names as i64,
        );
        let rows = self.readers.rows(sql).await?;
        let sums = rows.iter().map(|row| {
            Ok(Sum {
                slot: row.get::<i64>("slot")? as usize,
                facet: row.get::<&str>("facet")?.parse().map_err(StoreError::Unreadable)?,
                name: row.get("name")?,
                fact: row.get::<&str>("fact")?.parse().map_err(StoreError::Unreadable)?,
                amount: row.get::<i64>("total")? as u64,
            })
        });
        sums.collect()
    }

    /// Returns every cohort with its digest.
    pub async fn cohorts(&self) -> Result<Vec<(String, Cohort)>, StoreError> {
        let mut known = vec![(String::new(), Cohort::default())];
        for row in self.readers.rows(Sql::new("SELECT * FROM stats_audiences", Vec::new())).await? {
            let cohort = Cohort {
                viewers: row.json("viewers")?,
                rules: row.json("rules")?,
                epoch: row.get("epoch")?,
                tenant: row.get("tenant")?,
            };
            known.push((row.get("digest")?, cohort));
        }
        Ok(known)
    }
}
