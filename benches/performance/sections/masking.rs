//! What masking adds to a call, measured in this process.

use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};

use crate::bench::Bench;
use crate::calls::ALLOWED;
use crate::model::domain::json::{Json, RawJson};
use crate::model::domain::mask::Masker;
use crate::report::{Row, count};
use crate::timings::Timings;

/// Each is repeated to make a text in which a careless search would read far ahead at every step.
const HOSTILE: &[&str] = &[
    "token=",
    "token=$A_",
    "token='a ",
    "token:\tx",
    "password=a1&",
    "-u=a:",
    "Cookie: a=b;",
    "\"value\":\"a\",",
    "x://a:",
    "eyJ-",
    "curl -ua/",
    "-----BEGIN PRIVATE KEY-----",
    "TOKEN=made1up2 $TOKEN ",
];

pub fn run(bench: &Bench) -> Result<()> {
    let refund = RawJson::new(&ALLOWED.arguments())?.parse()?;
    let command = Json::String(
        r#"curl -H "Authorization: Bearer madeUp4f9c2b7e1d" https://api.example.com/v1/orders"#
            .to_owned(),
    );
    for (name, call) in [("a refund", refund), ("a command with a token", command)] {
        let timings = measure(&vec![call; bench.options.samples as usize]);
        bench.report.add(Row::new(format!("Masking {name}, median"), micros(timings.median())));
    }

    match &bench.options.traces {
        Some(folder) => {
            let timings = measure(&recorded_calls(folder)?);
            let name = format!("Masking {} recorded calls, median", count(timings.count() as u64));
            let tail =
                format!("p99 {}, slowest {}", micros(timings.p99()), micros(timings.slowest()));
            bench.report.add(Row::new(name, micros(timings.median())).beside(tail));
        }
        None => bench.report.note("Masking: --traces names no folder of recorded calls."),
    }

    let slowest = |bytes: usize| {
        let seconds = HOSTILE.iter().map(|piece| {
            measure(&vec![Json::String(piece.repeat(bytes / piece.len())); 3]).median()
        });
        seconds.fold(0.0, f64::max)
    };
    let small = slowest(128 << 10);
    let large = slowest(1 << 20);
    let row = Row::new("Masking 1 MiB of hostile text, slowest kind", micros(large))
        .beside(format!("an eighth of it {}", micros(small)))
        .at_most(16.0, large / small);
    bench.report.add(row);
    Ok(())
}

fn measure(calls: &[Json]) -> Timings {
    let mut timings = Timings::default();
    for call in calls {
        let start = Instant::now();
        black_box(Masker::new([call], [], []).json(call));
        timings.push(start.elapsed());
    }
    timings
}

fn recorded_calls(folder: &Path) -> Result<Vec<Json>> {
    let mut calls = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension() == Some("jsonl".as_ref()) {
            for line in fs::read_to_string(path)?.lines() {
                calls.push(RawJson::new(line)?.parse()?);
            }
        }
    }
    ensure!(!calls.is_empty(), "{} holds no calls", folder.display());
    Ok(calls)
}

fn micros(seconds: f64) -> String {
    format!("{:.1} µs", seconds * 1e6)
}
