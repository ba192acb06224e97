//! Agents that each wait for a pending request of their own.

use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::time::sleep;

use crate::admin;
use crate::bench::Bench;
use crate::calls::{APPROVED, ASKED};
use crate::load::submit_many;
use crate::process::Process;
use crate::report::{Row, count, memory, time};
use crate::servers::Sayso;
use crate::signing::signed;
use crate::timings::Timings;

const SETTLING: Duration = Duration::from_secs(3);
const WATCH: Duration = Duration::from_secs(10);
const MOST_MIB: f64 = 200.0;
/// This is less than one query costs, so even one poll for each waiter would exceed it.
const MOST_CPU_SECONDS_EACH: f64 = 10e-6;
const WOKEN: usize = 100;

pub async fn run(bench: &Bench) -> Result<()> {
    let sayso = Sayso::start(bench).await?;
    let (process, size) = (sayso.server.process(), bench.options.waiters);
    let ids = submit_many(sayso.server.address, ASKED, size).await?;
    let without = Rest::of(process).await?;

    let mut waiters = Vec::new();
    for id in &ids {
        let path = format!("/v1/agents/{}/requests/{id}?wait=60", ASKED.agent);
        let mut waiter = sayso.connect().await?;
        waiter.write(&signed("GET", &path, &format!("get:{id}"), "")).await?;
        waiters.push(waiter);
    }
    let with = Rest::of(process).await?;
    let gone = waiters.iter().filter(|waiter| !waiter.is_waiting()).count();
    ensure!(gone == 0, "{gone} waiters were answered or cut off before any decision");

    let (mut connection, mut wakes) = (sayso.connect().await?, Timings::default());
    for (id, waiter) in ids.iter().zip(&mut waiters).take(WOKEN) {
        let wake = async {
            admin::approve(&mut connection, id).await?;
            waiter.read().await
        };
        let reply = wakes.time(wake).await?;
        ensure!(reply.text(200)?.contains(APPROVED), "a waiter was told: {}", reply.body);
    }

    let row = |name: &str, figure: &dyn Fn(&Rest) -> String| {
        Row::new(format!("{} in long-poll: {name}", count(size)), figure(&with))
            .beside(format!("with no waiter {}", figure(&without)))
    };
    let resident = row("memory", &|rest| memory(rest.mib));
    bench.report.add(resident.target(format!("{MOST_MIB} MiB"), with.mib <= MOST_MIB));
    let cpu =
        row(&format!("CPU in {WATCH:?}"), &|rest| format!("{:.0} ms", rest.cpu_seconds * 1e3));
    let is_calm = with.cpu_seconds - without.cpu_seconds < MOST_CPU_SECONDS_EACH * size as f64;
    let calm = format!("no polling: under {} a waiter", time(MOST_CPU_SECONDS_EACH));
    bench.report.add(cpu.target(calm, is_calm));
    bench.report.add(row(&format!("read calls in {WATCH:?}"), &|rest| count(rest.reads)));
    let measure = format!("{} in long-poll: decision sent to waiter woken, median", count(size));
    bench.report.add(Row::new(measure, time(wakes.median())));
    Ok(())
}

/// What a server uses while nothing is sent to it.
struct Rest {
    mib: f64,
    cpu_seconds: f64,
    reads: u64,
}

impl Rest {
    async fn of(process: Process) -> Result<Self> {
        sleep(SETTLING).await;
        let (cpu_seconds, reads) = (process.cpu_seconds()?, process.reads()?);
        sleep(WATCH).await;
        Ok(Self {
            mib: process.resident_mib()?,
            cpu_seconds: process.cpu_seconds()? - cpu_seconds,
            reads: process.reads()? - reads,
        })
    }
}
