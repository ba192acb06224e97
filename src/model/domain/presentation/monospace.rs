//! A presentation as preformatted text, for chat and the terminal.

use unicode_width::UnicodeWidthStr;

use super::{Field, Mark, Presentation, Table, Text, TextKind, Value, counted, literal::GUTTER};

/// A wider table would wrap on most screens, so its rows name their columns instead.
const MAX_TABLE_WIDTH: usize = 72;
/// A cut box keeps at least this much, which is room for its heading and a line at each end.
const MIN_BOX_BYTES: usize = 240;
/// The room that is kept for the line that says what was cut.
const GAP_BYTES: usize = 50;
/// How many unchanged lines a cut diff keeps on each side of a change.
const CONTEXT_LINES: usize = 2;

/// Boxes of lines, which a renderer must set apart from each other. Short values that follow each
/// other share a box. Every block and table has its own, so nothing in it can pose as an argument.
#[derive(Debug, Clone, PartialEq)]
pub struct Monospace {
    pub boxes: Vec<String>,
}

impl Presentation {
    pub fn monospace(&self) -> Monospace {
        let is_short = |field: &Field| matches!(field.value, Value::Short(_));
        let groups = self.fields.chunk_by(|a, b| is_short(a) && is_short(b));
        let boxes = groups.map(|group| Vec::from_iter(group.iter().map(draw)).join("\n"));
        Monospace { boxes: boxes.collect() }
    }
}

fn draw(Field { name, value }: &Field) -> String {
    let (note, lines) = match value {
        Value::Short(short) => return format!("{name}: {short}"),
        Value::Text(text) => (text.note(), text_lines(text)),
        Value::Table(table) => (table.note(), table_lines(table)),
    };
    let heading = if note.is_empty() { format!("{name}:") } else { format!("{name} ({note}):") };
    format!("{heading}\n{}", lines.join("\n"))
}

fn text_lines(text: &Text) -> Vec<String> {
    if text.kind != TextKind::Replacement {
        return numbered(text.lines.len(), text.lines.iter().map(|line| line.text.clone()));
    }
    let sign = |mark| match mark {
        Mark::Same => " ",
        Mark::Removed => "-",
        Mark::Added => "+",
    };
    text.lines.iter().map(|line| led_by(sign(line.mark), &line.text)).collect()
}

fn table_lines(table: &Table) -> Vec<String> {
    let rows = Vec::from_iter(
        table.rows.iter().map(|row| Vec::from_iter(row.iter().map(|cell| cell.to_string()))),
    );
    if table.columns.is_empty() {
        return numbered(rows.len(), rows.into_iter().flatten());
    }
    let widest = |column: usize| {
        let cells = rows.iter().chain([&table.columns]).map(|row| row[column].width());
        cells.max().unwrap_or(0)
    };
    let widths = Vec::from_iter((0..table.columns.len()).map(widest));
    if widths.iter().map(|width| width + 2).sum::<usize>() > MAX_TABLE_WIDTH {
        let named = |row: &Vec<String>| {
            let cells = table.columns.iter().zip(row).map(|(name, cell)| format!("{name}: {cell}"));
            Vec::from_iter(cells).join(", ")
        };
        return numbered(rows.len(), rows.iter().map(named));
    }
    let aligned = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths);
        let line: String = cells
            .map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.width()))
            .collect();
        line.trim_end_matches(' ').to_owned()
    };
    let header = led_by(&" ".repeat(digits(rows.len())), &aligned(&table.columns));
    [header].into_iter().chain(numbered(rows.len(), rows.iter().map(aligned))).collect()
}

fn numbered(count: usize, lines: impl Iterator<Item = String>) -> Vec<String> {
    let width = digits(count);
    lines.zip(1..).map(|(line, number)| led_by(&format!("{number:>width$}"), &line)).collect()
}

fn digits(number: usize) -> usize {
    number.to_string().len()
}

fn led_by(lead: &str, line: &str) -> String {
    if line.is_empty() { format!("{lead}{GUTTER}") } else { format!("{lead}{GUTTER} {line}") }
}

impl Monospace {
    pub fn bytes(&self) -> usize {
        self.boxes.iter().map(String::len).sum()
    }

    /// All boxes as one text, with an empty line between them.
    pub fn joined(&self) -> String {
        self.boxes.join("\n\n")
    }

    /// Keeps about `max_bytes`. Small boxes stay whole, and the others share the rest: each keeps
    /// its head and its tail, or a diff its changes, and says how much lies between.
    pub fn cut_to(&self, max_bytes: usize) -> Self {
        if self.bytes() <= max_bytes {
            return self.clone();
        }
        let mut room = max_bytes.max(MIN_BOX_BYTES);
        let mut needed = 0;
        let fits = |text: &&String| {
            needed += text.len().min(MIN_BOX_BYTES);
            needed <= room
        };
        let (kept, left_out) = self.boxes.split_at(self.boxes.iter().take_while(fits).count());

        let mut boxes = kept.to_vec();
        let mut smallest_first = Vec::from_iter(&mut boxes);
        smallest_first.sort_by_key(|text| text.len());
        for (text, boxes_left) in smallest_first.into_iter().zip((1..=kept.len()).rev()) {
            let share = room / boxes_left;
            room -= text.len().min(share);
            let bytes = share.max(MIN_BOX_BYTES);
            if text.len() > bytes {
                *text = changes_alone(text)
                    .filter(|changes| changes.len() <= bytes)
                    .unwrap_or_else(|| head_and_tail(text, bytes - GAP_BYTES));
            }
        }
        if !left_out.is_empty() {
            let lines = left_out.iter().map(|text| text.lines().count()).sum();
            boxes.push(gap(&counted(lines, "more line")));
        }
        Self { boxes }
    }
}

/// A diff without the lines that are far from any change. `None` for a box with no change.
fn changes_alone(text: &str) -> Option<String> {
    let (heading, body) = text.split_once('\n')?;
    let lines = Vec::from_iter(body.split('\n'));
    let is_change =
        |line: &&str| line.strip_prefix(['-', '+']).is_some_and(|rest| rest.starts_with(GUTTER));
    if !lines.iter().any(is_change) {
        return None;
    }
    let is_near = |at: usize| {
        let end = lines.len().min(at + CONTEXT_LINES + 1);
        lines[at.saturating_sub(CONTEXT_LINES)..end].iter().any(is_change)
    };
    let marked = Vec::from_iter(lines.iter().enumerate().map(|(at, line)| (is_near(at), *line)));
    let mut kept = vec![heading.to_owned()];
    for stretch in marked.chunk_by(|a, b| a.0 == b.0) {
        match stretch {
            [(true, _), ..] => kept.extend(stretch.iter().map(|(_, line)| (*line).to_owned())),
            _ => kept.push(gap(&counted(stretch.len(), "unchanged line"))),
        }
    }
    Some(kept.join("\n"))
}

/// Cuts at line breaks, unless that would leave too little.
fn head_and_tail(text: &str, bytes: usize) -> String {
    let head = &text[..text.floor_char_boundary(bytes / 2)];
    let tail = &text[text.ceil_char_boundary(text.len() - bytes / 2)..];
    let is_enough = |lines: &&str| lines.len() >= bytes / 6;
    let head_lines = head.rsplit_once('\n').map(|(lines, _)| lines).filter(is_enough);
    let tail_lines = tail.split_once('\n').map(|(_, lines)| lines).filter(is_enough);
    let (head, tail) = (head_lines.unwrap_or(head), tail_lines.unwrap_or(tail));
    let between = &text[head.len()..text.len() - tail.len()];
    let amount = match (head_lines, tail_lines) {
        (Some(_), Some(_)) => counted(between.matches('\n').count() - 1, "line"),
        _ => format!("about {}", counted(between.chars().count(), "character")),
    };
    let ellipsis = |lines: Option<&str>| if lines.is_some() { "" } else { "…" };
    format!("{head}{}\n{}\n{}{tail}", ellipsis(head_lines), gap(&amount), ellipsis(tail_lines))
}

fn gap(amount: &str) -> String {
    format!("{GUTTER}{GUTTER} {amount} not shown {GUTTER}{GUTTER}")
}
