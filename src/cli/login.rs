//! `sayso login`.

use clap::Args;

use super::{Exit, exit, options::ConfigFile, output::say};
use crate::{
    app::App,
    services::{clock::Clock, directory::Directory, store::Store},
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
        let app = App::new(config, store, Directory::default(), Clock::system());
        // Otherwise the server's start would void the new link with those of the backup.
        app.notice_restore().await?;
        let link = app.sign_in_link(&self.email).await;
        app.close().await;
        say!("{}", link?)?;
        eprintln!("Open it within 15 minutes. It works once, for whoever has it.");
        exit(true)
    }
}
