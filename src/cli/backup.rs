//! `sayso backup`.

use std::path::PathBuf;

use anyhow::bail;
use clap::Args;
use indicatif::HumanBytes;

use super::{Exit, exit, interrupted, options::ConfigFile, output::say};
use crate::services::{config::Database, store};

#[derive(Args)]
pub struct Backup {
    /// The new file
    #[arg(value_name = "FILE")]
    target: PathBuf,
    #[command(flatten)]
    file: ConfigFile,
}

impl Backup {
    pub async fn run(self) -> Exit {
        let Database::Sqlite(source) = self.file.database()? else {
            bail!("the database is PostgreSQL; back it up with `pg_dump --format custom`")
        };
        let interrupted = interrupted()?;
        let size = tokio::select! {
            size = store::back_up(&source, &self.target) => size?,
            // Dropping the backup's future removes its partial file.
            () = interrupted => bail!("interrupted; no backup was made"),
        };
        say!("Wrote {} ({}).", self.target.display(), HumanBytes(size))?;
        exit(true)
    }
}
