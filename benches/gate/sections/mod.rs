//! Each section measures one thing, and adds its rows to the report.

mod round_trip;
mod throughput;

use std::time::Instant;

use clap::ValueEnum;

use crate::bench::Bench;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Section {
    Throughput,
    RoundTrip,
}

pub async fn run(bench: &Bench) {
    let chosen = &bench.options.sections;
    let is_chosen = |section: Section| chosen.is_empty() || chosen.contains(&section);
    for &section in Section::value_variants().iter().filter(|section| is_chosen(**section)) {
        let value = section.to_possible_value().expect("no section is hidden");
        let (name, start) = (value.get_name(), Instant::now());
        eprintln!("{name}");
        let result = match section {
            Section::Throughput => throughput::run(bench).await,
            Section::RoundTrip => round_trip::run(bench).await,
        };
        if let Err(error) = result {
            bench.report.fail(name, &error);
        }
        eprintln!("  took {:.0?}", start.elapsed());
    }
}
