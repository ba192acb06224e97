//! `sayso audit export --follow`.

use std::{
    fs::{File, OpenOptions},
    io::{self, BufRead, BufReader, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    time::Duration,
};

use anyhow::Context;

use super::{PAGE, Query};
use crate::{
    agent::client::AdminClient,
    cli::{Exit, exit, interrupted},
    model::{
        domain::audit::AuditRow,
        wire::{AuditFilter, AuditPage, Order, Paging},
    },
};

const POLL: Duration = Duration::from_secs(1);

pub async fn run(
    client: &AdminClient,
    filter: &AuditFilter,
    after: Option<i64>,
    path: Option<&Path>,
) -> Exit {
    let (mut output, last_written): (Box<dyn Write>, _) = match path {
        Some(path) => {
            let (file, last) =
                open(path).with_context(|| format!("cannot append to {}", path.display()))?;
            (Box::new(file), last)
        }
        None => (Box::new(io::stdout()), None),
    };
    tokio::select! {
        () = interrupted()? => exit(true),
        failure = follow(client, filter, after.max(last_written), &mut output) => failure,
    }
}

/// Returns only with an error.
async fn follow(
    client: &AdminClient,
    filter: &AuditFilter,
    after: Option<i64>,
    output: &mut impl Write,
) -> Exit {
    let (mut cursor, mut is_down) = (after.map(|seq| seq.to_string()), false);
    loop {
        let paging =
            Paging { limit: Some(PAGE), cursor: cursor.clone(), order: Some(Order::Ascending) };
        let page: AuditPage = match client.query(&["audit"], &Query { filter, paging }).await {
            Err(error) if error.is_temporary() => {
                if !std::mem::replace(&mut is_down, true) {
                    eprintln!("warning: {error}; trying again each second");
                }
                tokio::time::sleep(POLL).await;
                continue;
            }
            page => page?,
        };
        is_down = false;
        let mut text = Vec::new();
        page.items.iter().for_each(|row| row.write_line(&mut text));
        output.write_all(&text)?;
        output.flush()?;
        if page.next_cursor.is_none() {
            tokio::time::sleep(POLL).await;
        }
        cursor = page.next_cursor.or(page.items.last().map(|row| row.seq.to_string())).or(cursor);
    }
}

/// Returns the file and its last row. A last line that a crash cut short is dropped.
fn open(path: &Path) -> anyhow::Result<(File, Option<i64>)> {
    let file = OpenOptions::new().read(true).append(true).create(true).mode(0o600).open(path)?;
    file.try_lock().context("another export is writing to it")?;
    let (mut lines, mut line) = (BufReader::new(&file), Vec::new());
    let (mut last, mut whole_bytes) = (None, 0);
    while lines.read_until(b'\n', &mut line)? > 0 {
        if !line.ends_with(b"\n") && line.iter().zip(br#"{"seq":"#).all(|(one, other)| one == other)
        {
            file.set_len(whole_bytes)?;
            break;
        }
        let row: AuditRow =
            serde_json::from_slice(&line).context("it is not an export in JSON Lines")?;
        last = if row.out_of_sequence { last } else { Some(row.seq) };
        whole_bytes += line.len() as u64;
        line.clear();
    }
    Ok((file, last))
}
