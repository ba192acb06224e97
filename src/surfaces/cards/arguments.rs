//! A call's arguments as blocks: whole, cut, as a preview or in chunks, and the operator's links.

use std::collections::HashSet;

use super::{Block, Span, line, plain, strong};
use crate::model::domain::{
    presentation::{GUTTER, Link, Monospace, Presentation, Value},
    text::shorten,
};

/// A call that must be read in Details anyway shows only enough to tell what it is.
const CUT_BYTES: usize = 720;
const PREVIEW_BYTES: usize = 200;
const PREVIEW_BOXES: usize = 3;
/// No platform is known to mishandle a box of this size.
const CHUNK_BYTES: usize = 2600;
const LINKS_PER_LINE: usize = 5;
const MAX_LINKS: usize = 50;

/// The boxes for a card that has room for `max_bytes`, and whether they hold everything.
pub fn within(arguments: &Monospace, max_bytes: usize) -> (Vec<Block>, bool) {
    if arguments.boxes.is_empty() {
        return (vec![line("No arguments.")], true);
    }
    let room = if arguments.bytes() <= max_bytes { max_bytes } else { max_bytes.min(CUT_BYTES) };
    let shown = arguments.cut_to(room);
    let is_whole = shown == *arguments;
    (shown.boxes.into_iter().map(Block::Code).collect(), is_whole)
}

/// A few lines by which to recognise a call in a list.
pub fn preview(call: &Presentation) -> Vec<Block> {
    let boxes = call.monospace().cut_to(PREVIEW_BYTES).boxes;
    let more = (boxes.len() > PREVIEW_BOXES).then(|| line("More arguments follow."));
    boxes.into_iter().take(PREVIEW_BOXES).map(Block::Code).chain(more).collect()
}

/// Every box in full. A long one goes on in further boxes, each of which says whose it is.
pub fn chunks(arguments: &Monospace) -> Vec<Block> {
    let mut blocks = Vec::from_iter(arguments.boxes.is_empty().then(|| line("No arguments.")));
    for text in &arguments.boxes {
        let heading = format!("{GUTTER}{GUTTER} {}, continued {GUTTER}{GUTTER}\n", owner(text));
        let mut lead = String::new();
        let mut rest = text.as_str();
        while rest.len() > CHUNK_BYTES {
            let head = &rest[..rest.floor_char_boundary(CHUNK_BYTES)];
            let (end, skipped, ellipsis) = match head.rfind('\n') {
                Some(end) if end > CHUNK_BYTES / 2 => (end, 1, ""),
                Some(_) | None => (head.len(), 0, "…"),
            };
            blocks.push(Block::Code(format!("{lead}{}{ellipsis}", &rest[..end])));
            lead = format!("{heading}{ellipsis}");
            rest = &rest[end + skipped..];
        }
        blocks.extend((!rest.is_empty()).then(|| Block::Code(lead + rest)));
    }
    blocks
}

/// The first line of a block or a table names it. Short values name themselves, line by line.
fn owner(text: &str) -> String {
    match text.split_once(":\n") {
        Some((name, lines)) if lines.contains(GUTTER) => shorten(name, 100).into_owned(),
        Some(_) | None => "arguments".to_owned(),
    }
}

/// The operator's links, each address once. A link in a table is named with its row.
pub fn links(call: &Presentation) -> Vec<Link> {
    let named = |link: &Link, row: String| Link {
        label: link.label.replace('_', " ") + &row,
        url: link.url.clone(),
    };
    let mut links = Vec::new();
    for field in &call.fields {
        match &field.value {
            Value::Short(short) => links.extend(short.link.iter().map(|it| named(it, "".into()))),
            Value::Text(text) => links.extend(text.link.iter().map(|it| named(it, "".into()))),
            Value::Table(table) => {
                for (cells, row) in table.rows.iter().zip(1..) {
                    let in_row = cells.iter().flat_map(|cell| &cell.link);
                    links.extend(in_row.map(|it| named(it, format!(" {row}"))));
                }
            }
        }
    }
    let mut seen = HashSet::new();
    links.retain(|link| seen.insert(link.url.clone()));
    links
}

/// The first links, for a card.
pub fn link_line(links: &[Link], max_bytes: usize) -> Option<Block> {
    let (shown, left_out) = links.split_at(fitting_links(links, max_bytes));
    (!shown.is_empty()).then(|| line_of(shown, left_out.len()))
}

/// The links for Details, in lines of about `max_bytes`.
pub fn link_lines(links: &[Link], max_bytes: usize) -> Vec<Block> {
    let (mut rest, left_out) = links.split_at(links.len().min(MAX_LINKS));
    let mut lines = Vec::new();
    while !rest.is_empty() {
        let (shown, later) = rest.split_at(fitting_links(rest, max_bytes).max(1));
        lines.push(line_of(shown, if later.is_empty() { left_out.len() } else { 0 }));
        rest = later;
    }
    lines
}

fn fitting_links(links: &[Link], max_bytes: usize) -> usize {
    let mut bytes = 0;
    let fits = |link: &&Link| {
        bytes += link.url.len();
        bytes <= max_bytes
    };
    links.iter().take(LINKS_PER_LINE).take_while(fits).count()
}

fn line_of(links: &[Link], left_out: usize) -> Block {
    let mut spans = Vec::new();
    for Link { label, url } in links.iter().cloned() {
        spans.push(if spans.is_empty() { strong("Open: ") } else { plain(", ") });
        spans.push(Span::Link { label, url });
    }
    spans.extend((left_out > 0).then(|| plain(format!(" and {left_out} more"))));
    Block::Line(spans)
}
