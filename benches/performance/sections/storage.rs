//! What a call costs in disk, time and memory by the size of its arguments, and what `keep` frees.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::inbox;
use crate::bench::Bench;
use crate::calls::{APPROVED, PENDING, fresh_key};
use crate::load::{CONNECTIONS, Load, Until};
use crate::report::{Row, memory, rate};
use crate::servers::{Sayso, output};
use crate::signing::{secret, signed};
use crate::timings::median;
use crate::{admin, http::Request};

const POLICY: &str = r#"
limits = { requests_per_second = 1000000, pending_per_agent = 1000000 }
defaults.valid_for = "1s"
rules = [{ name = "writes", tools = ["write_file"], verdict = "allow" }]
"#;
const STORED_CALLS: u64 = 4000;
const LARGE_CALLS: u64 = 200;
const KEEP: Duration = Duration::from_secs(5);

pub async fn run(bench: &Bench) -> Result<()> {
    let ours = &bench.options.binary;
    let baseline = bench.options.baseline.as_deref();
    for (bytes, target) in [(100, 3.0), (10_000, 16.0)] {
        let size = disk_for_a_call(bench, ours, bytes).await?;
        let mut row = Row::new(format!("Disk for a call of {bytes} B"), format!("{size:.1} KB"));
        if let Some(binary) = baseline {
            row = row.beside(format!("{:.1} KB", disk_for_a_call(bench, binary, bytes).await?));
        }
        bench.report.add(row.target(format!("{target} KB"), size <= target));
    }
    for (bytes, target) in [(600, 1.3), (10_000, 2.0)] {
        let (mut our_runs, mut their_runs) = (Vec::new(), Vec::new());
        for _ in 0..bench.options.runs {
            our_runs.push(per_second(bench, ours, bytes).await?);
            if let Some(binary) = baseline {
                their_runs.push(per_second(bench, binary, bytes).await?);
            }
        }
        let pace = median(our_runs);
        let mut row = Row::new(format!("Allowed calls of {bytes} B"), rate(pace));
        if baseline.is_some() {
            let theirs = median(their_runs);
            row = row.beside(rate(theirs)).at_least(target, pace / theirs);
        }
        bench.report.add(row);
    }
    let peak = peak_memory(bench, ours).await?;
    let mut row = Row::new("Peak memory to read 200 calls of 0.9 MB", memory(peak));
    if let Some(binary) = baseline {
        row = row.beside(memory(peak_memory(bench, binary).await?));
    }
    bench.report.add(row.target("128 MiB", peak <= 128.0));
    size_under_keep(bench).await
}

/// Writes a file of source code, with about this many bytes of arguments.
fn submission(tool: &str, bytes: usize) -> Request {
    let key = fresh_key();
    let line = format!(r#"    total = add(total, row[\"{}\"])\n"#, &key[..8]);
    let content = line.repeat((bytes - 20) / line.len());
    let arguments = format!(r#"{{"path":"sum.py","content":"{content}"}}"#);
    let body = format!(r#"{{"calls":[{{"tool":"{tool}","arguments":{arguments}}}]}}"#);
    signed("POST", "/v1/agents/coder/requests", &key, &body)
}

fn allowed(sayso: &Sayso, bytes: usize) -> Load<'static> {
    Load::new("sayso", &[sayso.server.address], APPROVED, move || submission("write_file", bytes))
}

/// The bytes of the database's pages, wherever its write-ahead log has them just now.
fn database_bytes(sayso: &Sayso) -> Result<f64> {
    let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    Ok(rusqlite::Connection::open(sayso.path("sayso.db"))?.query_one(sql, [], |row| row.get(0))?)
}

async fn disk_for_a_call(bench: &Bench, binary: &Path, bytes: usize) -> Result<f64> {
    let sayso = Sayso::start_binary(bench, binary, POLICY).await?;
    let empty = database_bytes(&sayso)?;
    allowed(&sayso, bytes).run(CONNECTIONS, Until::Sent(STORED_CALLS), &bench.report).await?;
    Ok((database_bytes(&sayso)? - empty) / STORED_CALLS as f64 / 1000.0)
}

async fn per_second(bench: &Bench, binary: &Path, bytes: usize) -> Result<f64> {
    let sayso = Sayso::start_binary(bench, binary, POLICY).await?;
    let load = allowed(&sayso, bytes);
    load.warm_up(&bench.report).await?;
    let until = Until::Elapsed(bench.options.seconds);
    Ok(load.run(CONNECTIONS, until, &bench.report).await?.per_second())
}

async fn peak_memory(bench: &Bench, binary: &Path) -> Result<f64> {
    let sayso = Sayso::start_binary(bench, binary, POLICY).await?;
    let asked =
        Load::new("sayso", &[sayso.server.address], PENDING, || submission("edit", 900_000));
    asked.run(1, Until::Sent(LARGE_CALLS), &bench.report).await?;
    let sayso = sayso.restart().await?;
    let mut pages = Vec::from(["/requests?limit=200", "/audit?limit=200"].map(admin::get));
    for path in ["/", "/requests", "/audit"] {
        pages.push(inbox::page(&sayso, path).await?);
    }
    for page in pages {
        ensure!(sayso.connect().await?.send(&page).await?.text(200)?.contains("edit"), "no call");
    }
    output(sayso.command(&["audit", "export", "--output", "log.jsonl"])).await?;
    output(sayso.command(&["audit", "verify"])).await?;
    sayso.server.process().peak_mib()
}

/// Sends 100 calls a second, and compares the largest size in two later spans of three periods.
async fn size_under_keep(bench: &Bench) -> Result<()> {
    let key = secret().replace("whsec_", "whsk_");
    let policy = format!("signing_key = '{key}'\naudit.keep = '{}s'{POLICY}", KEEP.as_secs());
    let sayso = Sayso::start_on(bench, &policy).await?;
    let mut ticks = tokio::time::interval(Duration::from_millis(100));
    let mut largest = [0.0_f64; 3];
    for size in &mut largest {
        for _ in 0..3 * 10 * KEEP.as_secs() {
            ticks.tick().await;
            allowed(&sayso, 10_000).run(2, Until::Sent(10), &bench.report).await?;
            *size = size.max(database_bytes(&sayso)? / 1_048_576.0);
        }
    }
    let [_, earlier, later] = largest;
    let row = Row::new("Database under steady load with keep", memory(later));
    bench
        .report
        .add(row.beside(format!("earlier {}", memory(earlier))).at_most(1.1, later / earlier));
    Ok(())
}
