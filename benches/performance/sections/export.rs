//! Exporting and verifying the whole audit log.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;
use tokio::time::timeout;

use crate::admin;
use crate::bench::Bench;
use crate::process::Process;
use crate::report::{Row, count, memory, time};
use crate::servers::Sayso;

const FILE: &str = "audit.jsonl";
/// A name, the command's arguments, and whether the server takes part.
const JOBS: [(&str, &[&str], bool); 3] = [
    ("Export", &["audit", "export", "--output", FILE], true),
    ("Verify a file", &["audit", "verify", FILE], false),
    ("Verify on the server", &["audit", "verify"], true),
];
const MOST_MIB: f64 = 64.0;
/// A peak can only be read while its process lives.
const PEAK_INTERVAL: Duration = Duration::from_millis(5);

pub struct Figures {
    rows: u64,
    /// One for each of `JOBS`.
    costs: Vec<Cost>,
}

struct Cost {
    seconds: f64,
    command_mib: f64,
    server_mib: Option<f64>,
}

impl Cost {
    fn peaks(&self) -> String {
        let server = self.server_mib.map(|mib| format!(", server {}", memory(mib)));
        format!("command {}{}", memory(self.command_mib), server.unwrap_or_default())
    }
}

pub async fn measure(sayso: &Sayso) -> Result<Figures> {
    let newest = "/audit?order=desc&limit=1";
    let rows = admin::number(&mut sayso.connect().await?, newest, "/items/0/seq").await?;
    let mut costs = Vec::new();
    for (name, arguments, needs_server) in JOBS {
        eprintln!("  {name}: {} rows", count(rows));
        costs.push(cost(sayso, arguments, needs_server).await?);
    }
    let lines = BufReader::new(File::open(sayso.path(FILE))?).split(b'\n').count();
    ensure!(lines as u64 >= rows, "the export has {lines} of {rows} rows");
    fs::remove_file(sayso.path(FILE))?;
    Ok(Figures { rows, costs })
}

async fn cost(sayso: &Sayso, arguments: &[&str], needs_server: bool) -> Result<Cost> {
    let server = sayso.server.process();
    server.reset_peak()?;
    let mut command = Command::from(sayso.command(arguments));
    command.stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true);
    let start = Instant::now();
    let child = command.spawn()?;
    let process = Process(child.id().context("no process id")?);
    let mut end = std::pin::pin!(child.wait_with_output());
    let mut command_mib = 0.0;
    let output = loop {
        command_mib = process.peak_mib().unwrap_or(command_mib);
        if let Ok(output) = timeout(PEAK_INTERVAL, &mut end).await {
            break output?;
        }
    };
    let seconds = start.elapsed().as_secs_f64();
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{}` failed: {complaint}", arguments.join(" "));
    Ok(Cost { seconds, command_mib, server_mib: needs_server.then_some(server.peak_mib()?) })
}

pub fn compare(bench: &Bench, few: &Figures, many: &Figures) {
    let growth = many.rows as f64 / few.rows as f64;
    let (small, large) = (count(few.rows), count(many.rows));
    for ((name, ..), (few, many)) in JOBS.iter().zip(few.costs.iter().zip(&many.costs)) {
        let row = Row::new(format!("{name}, {large} rows: time"), time(many.seconds))
            .beside(format!("{small} rows: {}", time(few.seconds)));
        bench.report.add(row.at_most(1.5, many.seconds / few.seconds / growth));
        let peak = many.command_mib.max(many.server_mib.unwrap_or_default());
        let row = Row::new(format!("{name}, {large} rows: peak memory"), many.peaks())
            .beside(format!("{small} rows: {}", few.peaks()));
        bench.report.add(row.target(format!("under {MOST_MIB} MiB"), peak < MOST_MIB));
    }
    bench.report.note("For export and verify, the ratio is of the time for one row: 1 is linear.");
}
