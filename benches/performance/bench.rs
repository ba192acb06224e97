//! What every section works with.

use std::fs;

use anyhow::{Context, Result};
use tempfile::TempDir;
use tokio::sync::OnceCell;

use crate::options::Options;
use crate::report::Report;
use crate::servers::Peer;

pub struct Bench {
    pub options: Options,
    pub report: Report,
    peer: OnceCell<Result<Peer, &'static str>>,
}

impl Bench {
    pub fn new(mut options: Options) -> Result<Self> {
        fs::create_dir_all(&options.folder)?;
        // Each server runs in a folder of its own, where a relative path would not hold.
        options.folder = options.folder.canonicalize()?;
        let binary = options.binary.canonicalize();
        options.binary = binary.with_context(|| format!("no {}", options.binary.display()))?;
        let report = Report::default();
        if cfg!(debug_assertions) {
            report.warn("This is a debug build, so the floor and the load are too slow.");
        }
        Ok(Self { options, report, peer: OnceCell::new() })
    }

    /// An empty folder for one server's data.
    pub fn folder(&self, name: &str) -> Result<TempDir> {
        let folder = tempfile::Builder::new()
            .prefix(&format!("{name}-"))
            .disable_cleanup(self.options.keep)
            .tempdir_in(&self.options.folder)?;
        if self.options.keep {
            eprintln!("  keeping {}", folder.path().display());
        }
        Ok(folder)
    }

    /// Returns the peer, installing it on first use. The error is the text for its cells in the
    /// table.
    pub async fn peer(&self) -> Result<&Peer, &'static str> {
        let install = async || {
            if self.options.no_peer {
                return Err("peer left out");
            }
            Peer::install(&self.options.folder).await.map_err(|error| {
                self.report.warn(format!("The peer could not be installed: {error:#}"));
                "peer not installed"
            })
        };
        self.peer.get_or_init(install).await.as_ref().map_err(|words| *words)
    }
}
