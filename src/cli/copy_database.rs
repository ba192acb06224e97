//! `sayso copy-database`.

use anyhow::{bail, ensure};
use clap::Args;
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use url::Url;

use super::{Exit, exit, options::ConfigFile, output::say};
use crate::services::{config::Database, store};

#[derive(Args)]
pub struct CopyDatabase {
    /// The empty PostgreSQL database. Use the variable if it holds a password
    #[arg(long, value_name = "URL", env = "SAYSO_COPY_TO", hide_env_values = true)]
    to: String,
    #[command(flatten)]
    file: ConfigFile,
}

impl CopyDatabase {
    pub async fn run(self) -> Exit {
        // The URL is checked here, because clap's error message would print the password.
        let url = self.to.trim();
        ensure!(
            Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "postgres" | "postgresql")),
            "the target must be postgres://USER:PASSWORD@HOST/DATABASE"
        );
        let Database::Sqlite(source) = self.file.database()? else {
            bail!("`database` is already PostgreSQL; it must name the SQLite file to copy")
        };
        let template = "Copying {wide_bar} {human_pos}/{human_len} rows, {eta} left";
        let bar = ProgressBar::no_length()
            .with_style(ProgressStyle::with_template(template)?)
            .with_finish(ProgressFinish::AndClear);
        let rows = store::copy_to_postgres(&source, url, move |done, total| {
            if done == 1 {
                bar.set_length(total);
            }
            bar.set_position(done);
        })
        .await?;
        say!(
            "Copied {} rows. Now set `database` to the target, and start sayso.",
            HumanCount(rows)
        )?;
        say!("Never serve {} again: a call could be claimed in both.", source.display())?;
        exit(true)
    }
}
