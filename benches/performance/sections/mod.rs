//! Each section measures one thing, and adds its rows to the report.

mod callback;
mod coding;
mod expiry;
mod export;
mod gateway;
mod hook;
mod inbox;
mod loading;
mod long_poll;
mod masking;
mod postgres;
mod round_trip;
mod start;
mod storage;
mod stored;
mod throughput;
mod totals;

use std::time::Instant;

use anyhow::Result;
use clap::ValueEnum;

use crate::bench::Bench;
use crate::history;
use crate::servers::Sayso;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Section {
    Throughput,
    RoundTrip,
    Callback,
    Gateway,
    Hook,
    Coding,
    Masking,
    Start,
    LongPoll,
    Inbox,
    Totals,
    Loading,
    Storage,
    Stored,
    Export,
    Expiry,
    Postgres,
}

pub async fn run(bench: &Bench) {
    let chosen = &bench.options.sections;
    let is_chosen = |section: Section| chosen.is_empty() || chosen.contains(&section);
    for &section in Section::value_variants().iter().filter(|section| is_chosen(**section)) {
        // These two share a database, which takes minutes to fill.
        if section == Section::Export && is_chosen(Section::Stored) {
            continue;
        }
        let value = section.to_possible_value().expect("no section is hidden");
        let (name, start) = (value.get_name(), Instant::now());
        eprintln!("{name}");
        let result = match section {
            Section::Throughput => throughput::run(bench).await,
            Section::RoundTrip => round_trip::run(bench).await,
            Section::Callback => callback::run(bench).await,
            Section::Gateway => gateway::run(bench).await,
            Section::Hook => hook::run(bench).await,
            Section::Coding => coding::run(bench).await,
            Section::Masking => masking::run(bench),
            Section::Start => start::run(bench).await,
            Section::LongPoll => long_poll::run(bench).await,
            Section::Inbox => inbox::run(bench).await,
            Section::Totals => totals::run(bench).await,
            Section::Loading => loading::run(bench).await,
            Section::Stored | Section::Export => {
                at_two_sizes(bench, is_chosen(Section::Stored), is_chosen(Section::Export)).await
            }
            Section::Storage => storage::run(bench).await,
            Section::Expiry => expiry::run(bench).await,
            Section::Postgres => postgres::run(bench).await,
        };
        if let Err(error) = result {
            bench.report.fail(name, &error);
        }
        eprintln!("  took {:.0?}", start.elapsed());
    }
}

async fn at_two_sizes(bench: &Bench, with_stored: bool, with_export: bool) -> Result<()> {
    let sayso = Sayso::start(bench).await?;
    let (mut answers, mut exports) = (Vec::new(), Vec::new());
    for size in bench.options.stored {
        history::fill(bench, &sayso, size).await?;
        if with_stored {
            answers.push(stored::measure(bench, &sayso).await?);
        }
        if with_export {
            exports.push(export::measure(&sayso).await?);
        }
    }
    if let [few, many] = &answers[..] {
        stored::compare(bench, few, many);
    }
    if let [few, many] = &exports[..] {
        export::compare(bench, few, many);
    }
    Ok(())
}
