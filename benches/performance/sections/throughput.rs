//! Submissions a second. Each run has a new server and an empty database, and the servers take
//! turns, so that a slow spell of the machine falls on all.

use anyhow::Result;

use crate::bench::Bench;
use crate::calls::{ALLOWED, ASKED, Call};
use crate::load::{CONNECTIONS, Load, Until};
use crate::report::{Row, rate, time};
use crate::servers::{Floor, Peer, Server, Slack};
use crate::timings::median;

pub const KINDS: [(&str, Call); 2] = [("asked", ASKED), ("allowed", ALLOWED)];

pub async fn run(bench: &Bench) -> Result<()> {
    let peer = bench.peer().await;
    let (mut floor_runs, mut peer_runs) = (Vec::new(), Vec::new());
    let mut sayso_runs = KINDS.map(|_| (Vec::new(), Vec::new()));
    let slack = Slack::start().await?;
    for _ in 0..bench.options.runs {
        let floor = Floor::start(bench).await?;
        floor_runs.push(Pace::of(bench, "floor", &floor.load(), &floor.server).await?);
        drop(floor);
        for ((kind, call), (runs, earlier_runs)) in KINDS.into_iter().zip(&mut sayso_runs) {
            let measure = async |binary, name: &str| {
                let sayso = slack.start_sayso(bench, binary).await?;
                Pace::of(bench, name, &sayso.load(call), &sayso.server).await
            };
            runs.push(measure(&bench.options.binary, kind).await?);
            if let Some(binary) = &bench.options.baseline {
                earlier_runs.push(measure(binary, &format!("baseline, {kind}")).await?);
            }
        }
        if let Ok(peer) = peer {
            let folder = bench.folder("peer")?;
            let server = peer.start(folder.path()).await?;
            peer_runs.push(Pace::of(bench, "peer", &Peer::load(&server), &server).await?);
            bench.report.note(Peer::NOTE);
        }
    }

    let floor = Pace::median(&floor_runs);
    let peer = peer.map(|_| Pace::median(&peer_runs).per_second);
    for ((kind, _), (runs, earlier_runs)) in KINDS.into_iter().zip(sayso_runs) {
        let Pace { per_second, cpu_seconds } = Pace::median(&runs);
        let row = || Row::new(format!("Throughput, {kind}"), rate(per_second));
        let beside_floor = row().beside(format!("floor {}", rate(floor.per_second)));
        bench.report.add(beside_floor.at_least(0.7, per_second / floor.per_second));
        bench.report.add(match peer {
            Ok(peer) => {
                row().beside(format!("peer {}", rate(peer))).at_least(80.0, per_second / peer)
            }
            Err(words) => row().beside(words),
        });
        if !earlier_runs.is_empty() {
            let earlier = Pace::median(&earlier_runs).per_second;
            let beside_earlier = row().beside(format!("baseline {}", rate(earlier)));
            bench.report.add(beside_earlier.at_least(0.9, per_second / earlier));
        }
        let cpu = Row::new(format!("Server CPU a request, {kind}"), time(cpu_seconds));
        bench.report.add(cpu.beside(format!("floor {}", time(floor.cpu_seconds))));
    }
    note(bench);
    Ok(())
}

pub fn note(bench: &Bench) {
    let (runs, length) = (bench.options.runs, bench.options.seconds);
    bench.report.note(format!(
        "Throughput counts the 201s at {CONNECTIONS} connections, and is the median of {runs} runs \
         of {length:?}."
    ));
}

struct Pace {
    per_second: f64,
    /// For one request.
    cpu_seconds: f64,
}

impl Pace {
    async fn of(bench: &Bench, name: &str, load: &Load<'_>, server: &Server) -> Result<Self> {
        load.warm_up(&bench.report).await?;
        let before = server.process().cpu_seconds()?;
        let until = Until::Elapsed(bench.options.seconds);
        let run = load.run(CONNECTIONS, until, &bench.report).await?;
        let cpu_seconds = (server.process().cpu_seconds()? - before) / run.timings.count() as f64;
        let (per_second, p99) = (run.per_second(), time(run.timings.p99()));
        eprintln!("  {name}: {}, {} of CPU each, p99 {p99}", rate(per_second), time(cpu_seconds));
        Ok(Self { per_second, cpu_seconds })
    }

    fn median(runs: &[Self]) -> Self {
        Self {
            per_second: median(runs.iter().map(|run| run.per_second)),
            cpu_seconds: median(runs.iter().map(|run| run.cpu_seconds)),
        }
    }
}
