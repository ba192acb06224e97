//! What reading two totals adds to an allowed call, as their windows fill.

use anyhow::{Result, ensure};

use crate::bench::Bench;
use crate::calls::{ALLOWED, Call, PENDING, fresh_key};
use crate::load::{CONNECTIONS, Until, repeat};
use crate::report::{Row, count, memory, rate, time};
use crate::servers::Sayso;
use crate::signing::signed;
use crate::timings::{Timings, median};

/// All calls share one key of the first total, and nearly each has its own key in the second.
const TOTALS: &str = r#"
[totals.customer]
agents = ["support"]
sum = "args.amount"
per = "args.customer.id"
window = "24h"

[totals.order]
agents = ["support"]
per = "args.order"
window = "24h"

[[rules]]
name = "caps"
agents = ["support"]
when = "totals.customer > 1000000000000 || totals.order > 1000"
verdict = "ask"
"#;

const WITH_TOTALS: Call = ALLOWED;
const WITHOUT: Call = Call { agent: "billing", ..ALLOWED };
const BATCH: u64 = 50;

pub async fn run(bench: &Bench) -> Result<()> {
    let sayso = Sayso::start_with(bench, Sayso::SQLITE, TOTALS).await?;
    let (mut counted, mut resident) = (0, Vec::new());
    for size in bench.options.counted {
        fill(&sayso, size.saturating_sub(counted)).await?;
        counted = size + compare(bench, &sayso, size).await?;
        resident.push(sayso.server.process().resident_mib()?);
    }
    let [few, many] = bench.options.counted.map(count);
    let row = Row::new(format!("{many} in the window: memory"), memory(resident[1]));
    let row = row.beside(format!("at {few}: {}", memory(resident[0])));
    bench.report.add(row.at_most(1.25, resident[1] / resident[0]));
    bench.report.note(
        "Calls with and without totals take turns on one server. One total has a single key, and \
         the other a key for each call.",
    );
    Ok(())
}

async fn fill(sayso: &Sayso, calls: u64) -> Result<()> {
    let batches = Until::Sent(calls.div_ceil(BATCH));
    let call =
        || format!(r#"{{"tool":"{}","arguments":{}}}"#, WITH_TOTALS.tool, WITH_TOTALS.arguments());
    repeat(&[sayso.server.address], 4, batches, async |connection, _| {
        let calls = Vec::from_iter((0..BATCH).map(|_| call())).join(",");
        let body = format!(r#"{{"calls":[{calls}],"callback":false}}"#);
        let reply = connection
            .send(&signed("POST", "/v1/agents/support/requests", &fresh_key(), &body))
            .await?;
        ensure!(!reply.text(201)?.contains(PENDING), "a call was asked about");
        Ok(())
    })
    .await
    .map(drop)
}

/// Returns how many calls this added to the window.
async fn compare(bench: &Bench, sayso: &Sayso, size: u64) -> Result<u64> {
    let row = |name, with: String, without: String| {
        Row::new(format!("{} in the window: {name}", count(size)), with)
            .beside(format!("no totals: {without}"))
    };
    let mut connection = sayso.connect().await?;
    let (mut with, mut without) = (Timings::default(), Timings::default());
    for _ in 0..bench.options.samples {
        with.time(WITH_TOTALS.submit(&mut connection)).await?;
        without.time(WITHOUT.submit(&mut connection)).await?;
    }
    let mut added = bench.options.samples;
    let (with, without) = (with.median(), without.median());
    bench.report.add(row("round trip", time(with), time(without)).at_most(1.3, with / without));

    let (mut with, mut without) = (Vec::new(), Vec::new());
    for _ in 0..bench.options.runs {
        let until = Until::Elapsed(bench.options.seconds);
        let run = sayso.load(WITH_TOTALS).run(CONNECTIONS, until, &bench.report).await?;
        added += run.timings.count() as u64;
        with.push(run.per_second());
        without
            .push(sayso.load(WITHOUT).run(CONNECTIONS, until, &bench.report).await?.per_second());
    }
    let (with, without) = (median(with), median(without));
    bench.report.add(row("64 connections", rate(with), rate(without)).at_most(1.3, without / with));
    Ok(added)
}
