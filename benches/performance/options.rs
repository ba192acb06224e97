//! What follows `cargo bench --`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};
use url::Url;

use crate::sections::Section;

/// Measures sayso over HTTP beside two references, and prints a table
#[derive(Parser)]
#[command(bin_name = "cargo bench --")]
pub struct Options {
    /// The sections to run; by default all
    pub sections: Vec<Section>,
    /// The length of one throughput run
    #[arg(long, default_value = "5", value_parser = seconds)]
    pub seconds: Duration,
    /// Runs of which the median is taken
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u64).range(1..))]
    pub runs: u64,
    /// Timings in one run on one connection
    #[arg(long, default_value_t = 500, value_parser = value_parser!(u64).range(1..))]
    pub samples: u64,
    /// The numbers of stored requests to compare
    #[arg(long, default_value = "100000,1000000", value_parser = sizes, value_name = "FEW,MANY")]
    pub stored: [u64; 2],
    /// The numbers of calls in the window of a total to compare
    #[arg(long, default_value = "1000,1000000", value_parser = sizes, value_name = "FEW,MANY")]
    pub counted: [u64; 2],
    /// Agents in long-poll
    #[arg(long, default_value_t = 10_000, value_parser = value_parser!(u64).range(1..))]
    pub waiters: u64,
    /// Calls that wait in the inbox, to compare with 1000
    #[arg(long, default_value_t = 100_000, value_parser = value_parser!(u64).range(1001..))]
    pub waiting: u64,
    /// Requests that expire together
    #[arg(long, default_value_t = 100_000, value_parser = value_parser!(u64).range(1..))]
    pub expiring: u64,
    /// A PostgreSQL to create databases on; by default a throw-away one is started
    #[arg(long, value_name = "URL")]
    pub postgres: Option<Url>,
    /// A folder of .jsonl files with one recorded call on each line, for masking and coding
    #[arg(long, env = "SAYSO_TEST_TRACES", value_name = "FOLDER")]
    pub traces: Option<PathBuf>,
    /// Leave out the peer
    #[arg(long)]
    pub no_peer: bool,
    /// Where databases and logs go; it must be on a real disk
    #[arg(long, default_value = env!("CARGO_TARGET_TMPDIR"))]
    pub folder: PathBuf,
    /// Keep the databases and logs
    #[arg(long)]
    pub keep: bool,
    /// The sayso to measure
    #[arg(long, env = "SAYSO_TEST_BINARY", default_value = env!("CARGO_BIN_EXE_sayso"))]
    pub binary: PathBuf,
    /// An earlier release, to measure beside it in the throughput and storage sections
    #[arg(long, value_name = "BINARY")]
    pub baseline: Option<PathBuf>,
    /// Be the floor, with a database in the current folder
    #[arg(long, hide = true)]
    pub serve_floor: Option<SocketAddr>,
    #[arg(long = "bench", hide = true)]
    _from_cargo: bool,
}

fn sizes(text: &str) -> Result<[u64; 2]> {
    let (few, many) = text.split_once(',').context("give two numbers, with a comma between")?;
    let (few, many) = (few.parse()?, many.parse()?);
    ensure!(1000 <= few && few < many, "give at least 1000, and then a larger number");
    Ok([few, many])
}

fn seconds(text: &str) -> Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}
