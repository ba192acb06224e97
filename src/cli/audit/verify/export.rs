//! Verifies a JSON Lines export in one pass, holding one row at a time.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use anyhow::{Context, bail, ensure};

use super::{Fault, KnownHashes, Matches, Walk, explain, progress_bar};
use crate::model::domain::{
    audit::{Attestations, AuditRow, Flaw, Head},
    text::excerpt,
};

const MAX_LINE_BYTES: u64 = 64 << 20;
const EXPORT_AGAIN: &str = "`sayso audit export --format jsonl` writes a file that can be verified";

pub fn walk(
    path: &Path,
    known_hashes: &mut KnownHashes,
    mut matches: Option<&mut Matches>,
) -> anyhow::Result<Walk> {
    let bar = progress_bar("{bytes} of {total_bytes}");
    let source: Box<dyn Read> = if path == "-" {
        Box::new(io::stdin())
    } else {
        let file = File::open(path)?;
        bar.set_length(file.metadata()?.len());
        Box::new(bar.wrap_read(file))
    };
    let mut lines = Lines { source: BufReader::with_capacity(1 << 16, source), number: 0 };

    let mut next = lines.next()?;
    let first = next.as_deref().context("it holds no rows")?;
    let mut head = Head::before(&first_row(first, lines.number)?);
    let (first, start) = (head.next_seq(), head.hash.clone());
    let (mut attestations, mut unattested) = (Attestations::default(), None);
    let (mut is_pruned, mut erased_by) = (false, None);
    // The hashes of the rows that came out of sequence, in case the file reaches them after all.
    let mut ahead = BTreeMap::new();
    let mut fault = loop {
        let Some(line) = next else { break None };
        let row = match read_row(&line) {
            Ok(row) => row,
            Err(cause) => {
                break Some(Fault::Broken(format!("line {} is not a row ({cause})", lines.number)));
            }
        };
        let is_forged = match row.out_of_sequence {
            true => ahead.insert(row.seq, row.hash.clone()),
            false => ahead.remove(&row.seq),
        }
        .is_some_and(|hash| hash != row.hash);
        if is_forged || (row.out_of_sequence && row.seq <= head.seq) {
            let line = lines.number;
            break Some(Fault::Broken(format!("line {line} holds another row {}", row.seq)));
        }
        if !row.out_of_sequence
            && let Err(flaw) = head.follow(&row)
        {
            break Some(diagnose(flaw, &row, head.next_seq(), first, &mut lines)?);
        }
        unattested = unattested.or(attestations.add(&row).err());
        next = lines.next()?;
        if row.out_of_sequence {
            continue;
        }
        is_pruned |= row.start().is_some_and(|it| it.hash == start);
        erased_by = erased_by.max(row.erased.as_ref().map(|it| it.by));
        if let Some(hash) = known_hashes.get_mut(&row.seq) {
            *hash = Some(row.hash.clone());
        }
        matches.iter_mut().try_for_each(|matches| matches.consider(&row))?;
    };
    if let (None, Some(seq)) = (&fault, unattested.or(attestations.first_unattested())) {
        head.seq = seq - 1;
        fault = Some(Fault::Broken(explain(Flaw::Unattested).to_owned()));
    }
    Ok(Walk { first, last: head.seq, head: head.hash, is_pruned, erased_by, fault })
}

struct Lines {
    source: BufReader<Box<dyn Read>>,
    number: u64,
}

impl Lines {
    /// Returns the next line that is not blank.
    fn next(&mut self) -> anyhow::Result<Option<String>> {
        loop {
            let mut bytes = Vec::new();
            self.number += 1;
            let length = (&mut self.source).take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)?;
            if length == 0 {
                return Ok(None);
            }
            let number = self.number;
            ensure!((length as u64) < MAX_LINE_BYTES, "line {number} is 64 MiB or longer");
            let line = str::from_utf8(&bytes).ok().filter(|line| !line.contains('\0'));
            let line = line.with_context(|| {
                format!("line {number} is not UTF-8 text; unpack the file, or save it as UTF-8")
            })?;
            let line = line.trim_start_matches('\u{FEFF}').trim();
            if !line.is_empty() {
                return Ok(Some(line.to_owned()));
            }
        }
    }
}

fn read_row(line: &str) -> Result<AuditRow, String> {
    serde_json::from_str(line).map_err(|error| {
        if error.is_eof() {
            "it is cut short".to_owned()
        } else {
            excerpt(&error.to_string().replace("at line 1 column", "at column"), 300)
        }
    })
}

/// If the first line is not an audit row, the file is of another kind, which is not reported as a
/// broken chain.
fn first_row(line: &str, number: u64) -> anyhow::Result<AuditRow> {
    let kind = match read_row(line) {
        Ok(row) => return Ok(row),
        _ if line.trim_start_matches('"').starts_with("seq") => "it is CSV".to_owned(),
        _ if line == "{" || line.starts_with('[') || line.starts_with("{\"items\"") => {
            "it is a JSON document, and not one row on each line".to_owned()
        }
        Err(cause) => format!("line {number} is not an audit row ({cause})"),
    };
    bail!("{kind}; {EXPORT_AGAIN}")
}

/// `row` was found where row `wanted` should be. The rest of the file shows whether that row was
/// moved or removed.
fn diagnose(
    flaw: Flaw,
    row: &AuditRow,
    wanted: i64,
    first: i64,
    lines: &mut Lines,
) -> anyhow::Result<Fault> {
    let seq = row.seq;
    let line = lines.number;
    let found = format!("line {line} holds row {seq}");
    Ok(Fault::Broken(match flaw {
        Flaw::Changed if wanted == first => {
            format!("it was changed (line {line}); a tool that reformats JSON can do that too")
        }
        Flaw::Changed | Flaw::Unlinked | Flaw::Unattested | Flaw::Unsigned => {
            format!("{} (line {line})", explain(flaw))
        }
        Flaw::Reordered if seq < first => format!(
            "{found}, so rows were reordered, or the export is newest first; it must be oldest first"
        ),
        Flaw::Reordered => format!("{found} a second time"),
        Flaw::Removed => {
            while let Some(later) = lines.next()? {
                if read_row(&later).is_ok_and(|later| later.seq == wanted) {
                    let moved = format!("it was moved from line {line} to line {}", lines.number);
                    return Ok(Fault::Broken(moved));
                }
            }
            return Ok(Fault::Gap(found));
        }
    }))
}
