//! `sayso restored`.

use anyhow::{Context, ensure};

use super::{Exit, exit, options::ConfigFile, output::say};
use crate::{
    app::App,
    services::{
        clock::Clock,
        config::Database,
        directory::Directory,
        store::{self, Store},
    },
};

pub async fn run(file: &ConfigFile) -> Exit {
    let config = file.load()?;
    // Refuse a missing file: creating one would report success and leave the restored database
    // open.
    let _lock = match &config.database {
        Database::Sqlite(path) => {
            ensure!(path.exists(), "there is no database at {}", path.display());
            let in_use =
                || format!("another sayso is using {}; stop the server first", path.display());
            Some(store::lock_sqlite(path)?.with_context(in_use)?)
        }
        Database::Postgres(_) => None,
    };
    let store = Store::open(&config.database).await?;
    let app = App::new(config, store, Directory::default(), Clock::system());
    let closed = app.declare_restore().await;
    app.close().await;
    let closed = closed?;
    say!("Requests closed: {}. Grants revoked: {}.", closed.requests, closed.grants)?;
    say!("All sessions and sign-in links are void.")?;
    say!("Start sayso, so that it tells the agents and redraws the cards.")?;
    exit(true)
}
