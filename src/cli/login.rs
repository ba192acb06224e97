//! `sayso login`.

use clap::Args;

use super::{Exit, exit, options::ConfigFile, output::say};
use crate::{
    app::{notice_restore, sign_in_link},
    services::{clock::Clock, store::Store},
};

#[derive(Args)]
pub struct Login {
    /// The address of someone in [[people]]
    email: String,
    #[command(flatten)]
    file: ConfigFile,
}

impl Login {
    pub async fn run(self) -> Exit {
        let config = self.file.load()?;
        let store = Store::open(&config.database).await?;
        let now = Clock::system().now();
        // Otherwise the server's start would void the new link with those of the backup.
        notice_restore(&store, now).await?;
        let link = sign_in_link(&config, &store, &self.email, now).await;
        store.close().await;
        say!("{}", link?)?;
        eprintln!("Open it within 15 minutes. It works once, for whoever has it.");
        exit(true)
    }
}
