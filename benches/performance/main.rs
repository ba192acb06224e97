//! `cargo bench`: measures sayso over HTTP beside two references, and prints a table. Linux only.

#![expect(clippy::disallowed_methods, reason = "a benchmark runs in real time")]

mod admin;
mod bench;
mod calls;
/// sayso is not a library, so the masking section includes its source by path.
#[path = "../../src/model"]
#[expect(unused, reason = "only masking is measured")]
mod model {
    pub mod domain {
        pub mod json;
        pub mod mask;
        pub mod text;
    }
}
mod history;
mod http;
mod load;
mod options;
mod process;
mod report;
mod sections;
mod servers;
mod signing;
mod timings;

use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;
use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};

use bench::Bench;
use options::Options;

fn main() -> Result<ExitCode> {
    // `cargo bench` passes `--bench`, and `cargo test --all-targets` passes nothing.
    if std::env::args_os().len() == 1 {
        eprintln!("Run this with `cargo bench`.");
        return Ok(ExitCode::SUCCESS);
    }
    let options = Options::parse();
    if let Some(address) = options.serve_floor {
        let runtime = Builder::new_multi_thread().enable_all().build()?;
        return runtime.block_on(servers::floor::serve(address)).map(|()| ExitCode::SUCCESS);
    }
    // The load runs on one thread, so that it takes as little CPU as possible from the server.
    Builder::new_current_thread().enable_all().build()?.block_on(measure(options))
}

async fn measure(options: Options) -> Result<ExitCode> {
    rlimit::increase_nofile_limit(u64::MAX)?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    let bench = Bench::new(options)?;
    // A signal drops the section in progress, and that kills its servers.
    tokio::select! {
        () = sections::run(&bench) => {}
        _ = interrupt.recv() => bail!("interrupted"),
        _ = terminate.recv() => bail!("terminated"),
        _ = hangup.recv() => bail!("hung up"),
    }
    bench.report.print()?;
    Ok(if bench.report.has_failure() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
