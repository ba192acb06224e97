//! A copy of a SQLite database that a server may be writing to.

use std::{
    fs::{File, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Context, ensure};
use tempfile::NamedTempFile;

use crate::services::store::{db::schema, tables::restores};

/// Returns the size of the copy. `target` appears only once it is whole and on disk.
pub async fn back_up(source: &Path, target: &Path) -> anyhow::Result<u64> {
    // Checked again, without a race, when the copy is given its name.
    ensure!(!target.exists(), "{} exists; a backup never overwrites", target.display());
    let (mut connection, _) = schema::read_sqlite(source).await?;
    let written = async {
        let target = std::path::absolute(target)?;
        let folder = target.parent().context("it is not the name of a file")?;
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
        // A folder, so that SQLite's journal goes with it after a failure.
        let scratch = tempfile::Builder::new()
            .prefix(".sayso-backup-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(folder)?;
        let copy = NamedTempFile::new_in(&scratch)?;
        let name = copy.path().to_str().context("its folder's name is not UTF-8")?;
        // One read transaction. Free pages, where erased text could linger, are left out.
        sqlx::query("VACUUM INTO $1").bind(name).execute(&mut connection).await?;
        restores::mark_as_backup(copy.path()).await?;
        copy.as_file().sync_all()?;
        let file = copy.persist_noclobber(&target).map_err(|failure| failure.error)?;
        File::open(folder)?.sync_all()?;
        anyhow::Ok(file.metadata()?.len())
    };
    written.await.with_context(|| format!("cannot back up to {}", target.display()))
}
