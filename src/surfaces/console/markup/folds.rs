//! Which lines of a long block are in view at first, and which lie behind a fold.

use std::ops::Range;

/// Heights are counted in rows of the screen. A block of up to this height is never folded.
const WHOLE_ROWS: usize = 70;
const HEAD_ROWS: usize = 12;
const TAIL_ROWS: usize = 8;
/// The room between the head and the tail for notable lines and their neighbours.
const NOTABLE_ROWS: usize = 60;
const NEIGHBOURS: usize = 2;
/// A fold that hides less than this saves no room.
const MIN_FOLD_ROWS: usize = 6;

#[derive(Debug, PartialEq)]
pub struct Section {
    pub lines: Range<usize>,
    pub is_folded: bool,
}

/// Splits `count` lines into sections, which together hold each line once and in order.
pub fn sections(
    count: usize,
    rows: impl Fn(usize) -> usize,
    is_notable: impl Fn(usize) -> bool,
) -> Vec<Section> {
    let height = |lines: Range<usize>| lines.map(&rows).sum::<usize>();
    let mut is_shown = vec![height(0..count) <= WHOLE_ROWS; count];
    let mut show = |lines: &mut dyn Iterator<Item = usize>, mut room: usize| {
        for line in lines {
            if room == 0 {
                break;
            }
            if !std::mem::replace(&mut is_shown[line], true) {
                room = room.saturating_sub(rows(line));
            }
        }
    };
    show(&mut (0..count), HEAD_ROWS);
    show(&mut (0..count).rev(), TAIL_ROWS);
    let around = |line: usize| line.saturating_sub(NEIGHBOURS)..count.min(line + NEIGHBOURS + 1);
    show(&mut (0..count).filter(|&line| is_notable(line)).flat_map(around), NOTABLE_ROWS);

    let mut start = 0;
    let sections = is_shown.chunk_by(|a, b| a == b).map(|run| {
        let lines = start..start + run.len();
        start = lines.end;
        Section { is_folded: !run[0] && height(lines.clone()) >= MIN_FOLD_ROWS, lines }
    });
    sections.collect()
}
