//! One replica and three on PostgreSQL. All of it shares this machine's cores.

use anyhow::{Context, Result};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use url::Url;

use super::inbox;
use super::throughput::{self, KINDS};
use crate::bench::Bench;
use crate::calls::{ALLOWED, fresh_key};
use crate::load::{CONNECTIONS, Load, Until};
use crate::process::Process;
use crate::report::{Row, rate, time};
use crate::servers::{Postgres, Sayso};
use crate::timings::median;

pub async fn run(bench: &Bench) -> Result<()> {
    if let Some(url) = &bench.options.postgres {
        return run_on(bench, url, None).await;
    }
    let Some(programs) = Postgres::find_programs() else {
        bench.report.add(Row::new("PostgreSQL", "skipped: no `initdb`, and no `--postgres`"));
        return Ok(());
    };
    let postgres = Postgres::start(bench, &programs).await?;
    run_on(bench, &postgres.url, Some(postgres.process()?)).await
}

async fn run_on(bench: &Bench, url: &Url, postgres: Option<Process>) -> Result<()> {
    let connecting = PgConnection::connect(url.as_str()).await;
    let mut admin = connecting.context("cannot connect to PostgreSQL")?;
    let sql = "SELECT format('PostgreSQL is %s, with fsync %s and synchronous_commit %s.', \
               current_setting('server_version'), current_setting('fsync'), \
               current_setting('synchronous_commit'))";
    bench.report.note(sqlx::query_scalar::<_, String>(sql).fetch_one(&mut admin).await?);
    throughput::note(bench);
    for (name, replicas) in [("PostgreSQL, 1 replica", 1), ("PostgreSQL, 3 replicas", 3)] {
        let work = async |url: &Url| measure(bench, name, replicas, url, postgres).await;
        in_new_database(bench, &mut admin, url, work).await?;
    }
    in_new_database(bench, &mut admin, url, async |url| {
        let sayso = Sayso::start_with(bench, url.as_str(), "").await?;
        inbox::measure(bench, "PostgreSQL", &sayso).await
    })
    .await
}

async fn in_new_database(
    bench: &Bench,
    admin: &mut PgConnection,
    server: &Url,
    work: impl AsyncFnOnce(&Url) -> Result<()>,
) -> Result<()> {
    let (database, mut url) = (format!("sayso_bench_{}", fresh_key()), server.clone());
    url.set_path(&database);
    let create = AssertSqlSafe(format!("CREATE DATABASE {database}"));
    sqlx::raw_sql(create).execute(&mut *admin).await?;
    let result = work(&url).await;
    if !bench.options.keep {
        let remove = AssertSqlSafe(format!("DROP DATABASE {database} WITH (FORCE)"));
        sqlx::raw_sql(remove).execute(admin).await?;
    }
    result
}

async fn measure(
    bench: &Bench,
    name: &str,
    count: usize,
    url: &Url,
    postgres: Option<Process>,
) -> Result<()> {
    let Bench { options, report, .. } = bench;
    let mut replicas = Vec::new();
    for _ in 0..count {
        replicas.push(Sayso::start_with(bench, url.as_str(), "").await?);
    }
    let addresses: Vec<_> = replicas.iter().map(|replica| replica.server.address).collect();
    let cpu_seconds = || {
        let own = replicas.iter().map(|replica| replica.server.process().cpu_seconds());
        let theirs = postgres.map_or(Ok(0.0), Process::family_cpu_seconds);
        anyhow::Ok([own.sum::<Result<f64>>()?, theirs?])
    };

    for (kind, call) in KINDS {
        let load = Load::of_calls(name, &addresses, call);
        load.warm_up(report).await?;
        let (before, mut runs) = (cpu_seconds()?, Vec::new());
        for _ in 0..options.runs {
            runs.push(load.run(CONNECTIONS, Until::Elapsed(options.seconds), report).await?);
        }
        let after = cpu_seconds()?;
        let requests = runs.iter().map(|run| run.timings.count()).sum::<usize>() as f64;
        let [own, theirs] = [0, 1].map(|side| time((after[side] - before[side]) / requests));
        let per_second = median(runs.iter().map(|run| run.per_second()));
        report.add(Row::new(format!("{name}: throughput, {kind}"), rate(per_second)));
        let theirs = if postgres.is_some() { &theirs } else { "not measured" };
        let row = Row::new(format!("{name}: CPU a request, {kind}"), own);
        report.add(row.beside(format!("PostgreSQL's {theirs}")));
    }
    let trips =
        Load::of_calls(name, &addresses, ALLOWED).round_trips(options.samples, report).await?;
    report.add(Row::new(format!("{name}: round trip, allowed, median"), time(trips.median())));
    Ok(())
}
