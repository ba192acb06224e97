//! `sayso audit export`.

use std::{
    io::{self, IsTerminal, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use clap::Args;
use tempfile::NamedTempFile;

use crate::{
    agent::client::{AdminClient, Download},
    cli::{Exit, exit},
    model::wire::{self, AuditFilter, ExportFormat},
};

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    filter: AuditFilter,
    /// csv or jsonl [default: by the name of the output, or else jsonl]
    #[arg(long)]
    format: Option<ExportFormat>,
    /// Write this file, and only once the export is whole [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep writing new rows as JSON Lines. With --output, append, and go on after its last row
    #[arg(long, conflicts_with = "until")]
    follow: bool,
    /// Start after the row with this seq
    #[arg(long, value_name = "SEQ", requires = "follow")]
    after: Option<i64>,
}

impl Export {
    pub async fn run(self, client: &AdminClient) -> Exit {
        // Rows are written byte for byte, so an agent's text could inject terminal escape codes.
        ensure!(
            self.output.is_some() || !io::stdout().is_terminal(),
            "name a file with --output, or use sayso audit list to read rows here"
        );
        let by_name =
            self.output.as_ref().and_then(|path| path.extension()?.to_str()?.parse().ok());
        let format = self.format.or(by_name).or(Some(ExportFormat::JsonLines));
        if self.follow {
            ensure!(
                matches!(format, Some(ExportFormat::JsonLines)),
                "--follow writes only JSON Lines"
            );
            return super::follow::run(client, &self.filter, self.after, self.output.as_deref())
                .await;
        }
        let download = client.download("audit", &self.filter, &wire::Export { format }).await?;
        match &self.output {
            Some(path) => save(download, path)
                .await
                .with_context(|| format!("{} was not written", path.display()))?,
            None => copy(download, &mut io::stdout()).await?,
        }
        exit(true)
    }
}

async fn save(download: Download, path: &Path) -> anyhow::Result<()> {
    ensure!(path.is_file() || !path.exists(), "it is not a plain file");
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    copy(download, &mut file).await?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

async fn copy(mut download: Download, to: &mut impl Write) -> anyhow::Result<()> {
    while let Some(part) = download.next().await.context("the export is incomplete")? {
        to.write_all(&part)?;
    }
    Ok(to.flush()?)
}
