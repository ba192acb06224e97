//! The files to which audit rows are written before retention deletes them.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use anyhow::Context;
use tempfile::NamedTempFile;

use crate::model::domain::audit::{AuditRow, Head};

/// Writes the rows, which start with `first`, and returns the last one that the file holds.
///
/// A file is never replaced. If an earlier try or another replica has written it, that one stands,
/// and it may end at another row.
pub fn write(folder: &Path, first: i64, rows: &[AuditRow]) -> anyhow::Result<Head> {
    let path = folder.join(format!("audit-{first:015}.jsonl"));
    let written = || {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut text = Vec::new();
        rows.iter().for_each(|row| row.write_line(&mut text));
        let mut file = NamedTempFile::with_prefix_in(".partial-", folder)?;
        file.write_all(&text)?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(&path) {
            Err(failure) if failure.error.kind() == io::ErrorKind::AlreadyExists => {}
            persisted => drop(persisted?),
        }
        File::open(folder)?.sync_all()?;
        last_row(&fs::read_to_string(&path)?)
    };
    written().with_context(|| format!("cannot archive to {}", path.display()))
}

fn last_row(text: &str) -> anyhow::Result<Head> {
    for line in text.lines().rev() {
        let row: AuditRow = serde_json::from_str(line)?;
        if !row.out_of_sequence {
            return Ok(Head::of(&row));
        }
    }
    anyhow::bail!("it exists, and holds no rows")
}
