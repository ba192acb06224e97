//! A copy of a SQLite database that a server may be writing to.

use std::{
    fs::{File, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Context, ensure};
use rusqlite::{Connection, OpenFlags};
use tempfile::NamedTempFile;

use crate::services::store::{
    db::{
        schema,
        sqlite::{message_only, on_own_thread},
    },
    tables::restores,
};

/// Returns the size of the copy. `target` appears only once it is whole and on disk.
pub async fn back_up(source: &Path, target: &Path) -> anyhow::Result<u64> {
    // The final rename checks this again, atomically.
    ensure!(!target.exists(), "{} exists; a backup never overwrites", target.display());
    let (connection, _) = schema::read_sqlite(source)?;
    let written = async {
        let target = std::path::absolute(target)?;
        let folder = target.parent().context("it is not the name of a file")?;
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
        // The copy is made in a temporary folder, so that a failure also removes SQLite's journal.
        let scratch = tempfile::Builder::new()
            .prefix(".sayso-backup-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(folder)?;
        let copy = NamedTempFile::new_in(&scratch)?;
        let name = copy.path().to_str().context("its folder's name is not UTF-8")?.to_owned();
        on_own_thread(move || write_copy(&connection, &name).map_err(message_only)).await?;
        copy.as_file().sync_all()?;
        let file = copy.persist_noclobber(&target).map_err(|failure| failure.error)?;
        File::open(folder)?.sync_all()?;
        anyhow::Ok(file.metadata()?.len())
    };
    written.await.with_context(|| format!("cannot back up to {}", target.display()))
}

/// `VACUUM INTO` reads one consistent snapshot, and leaves out free pages, which could hold erased text.
fn write_copy(source: &Connection, path: &str) -> rusqlite::Result<()> {
    source.execute("VACUUM INTO ?", [path])?;
    let copy = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    restores::mark_as_backup(&copy)?;
    copy.close().map_err(|(_, error)| error)
}
