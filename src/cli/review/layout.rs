//! Fitting lines to the terminal.
//!
//! The terminal itself would wrap a line to the left edge, where it could pass for a new one.

use std::io;

use console::{Style, Term};
use textwrap::{Options, WordSplitter};

use crate::{cli::output::say, model::domain::presentation::GUTTER};

const NAME_WIDTH: usize = 10;
const CONTINUED: &str = "↳ ";

/// A named value, of one or more lines that hold nothing invisible.
pub fn fact(name: &str, lines: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
    let blank = " ".repeat(NAME_WIDTH + 2);
    let mut lead = format!("  {name:<NAME_WIDTH$}");
    for line in lines {
        wrapped(line.as_ref(), &lead, &format!("{blank}{CONTINUED}"), &Style::new())?;
        lead.clone_from(&blank);
    }
    Ok(())
}

pub fn heading(text: &str) -> io::Result<()> {
    say!()?;
    wrapped(text, "", &format!("    {CONTINUED}"), &Style::new().bold())
}

/// One line of a [`Monospace`](crate::model::domain::presentation::Monospace).
pub fn argument_line(line: &str) -> io::Result<()> {
    let lead = line.split_once(GUTTER).map(|(lead, _)| lead);
    let style = match lead {
        Some("-") => Style::new().red(),
        Some("+") => Style::new().green(),
        _ => Style::new(),
    };
    let indent = " ".repeat(4 + lead.map_or(2, str::len));
    wrapped(line, "    ", &format!("{indent}{CONTINUED}"), &style)
}

fn wrapped(line: &str, lead: &str, continued: &str, style: &Style) -> io::Result<()> {
    let width = Term::stdout().size_checked().map_or(usize::MAX, |(_, columns)| columns.into());
    let options = Options::new(width)
        .initial_indent(lead)
        .subsequent_indent(continued)
        .word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(line, options).iter().try_for_each(|row| say!("{}", style.apply_to(row)))
}
