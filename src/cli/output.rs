//! Printing. Invisible characters from an agent or a server are escaped first, so that they cannot
//! control the terminal.

use std::io;

use comfy_table::{Table, presets};
use serde::Serialize;

use super::{Exit, exit, options::ListOptions};
use crate::model::domain::text::{excerpt, visible_json};

/// Like `println!`, but a closed pipe is an error and not a panic.
macro_rules! say {
    ($($argument:tt)*) => {{
        use std::io::Write as _;
        writeln!(std::io::stdout(), $($argument)*)
    }};
}
pub(super) use say;

const CELL_BYTES: usize = 100;

pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    Ok(say!("{}", visible_json(&serde_json::to_string_pretty(value)?))?)
}

pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| excerpt(&cell, CELL_BYTES))));
    say!("{}", table.trim_fmt())
}

/// `listed` is the items, and whether there are more.
pub fn list<T: Serialize, const N: usize>(
    options: &ListOptions,
    (items, has_more): (Vec<T>, bool),
    header: [&str; N],
    row: impl Fn(&T) -> [String; N],
) -> Exit {
    match items.is_empty() {
        _ if options.json => json(&items)?,
        true => say!("Nothing matches.")?,
        false => table(header, items.iter().map(row))?,
    }
    if has_more {
        eprintln!(
            "These are the newest {}. Raise --limit, or add a filter, to see others.",
            items.len()
        );
    }
    exit(true)
}
