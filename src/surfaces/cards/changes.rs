//! What a reviewer's edit changed. Words, brackets and arrows carry the meaning, since a reader may
//! get no styles.

use super::{Block, Span, line, plain};
use crate::model::domain::{
    presentation::{Change, Mark, Run},
    text::{excerpt, shorten},
};

/// What one piece costs beyond its text, so that many small ones do not fill a card.
const PIECE_BYTES: usize = 30;
/// However little room is left, a piece that is shown keeps this much.
const MIN_TEXT_BYTES: usize = 40;

enum Piece {
    Same(String),
    Changed { removed: String, added: String },
}

/// A line for each argument that changed, in about `max_bytes`.
pub fn change_lines(changes: &[Change], max_bytes: usize) -> Vec<Block> {
    let mut room = max_bytes;
    let mut lines = Vec::new();
    for change in changes {
        let pieces = pieces(&change.runs);
        let name = excerpt(&change.name, 100);
        let mut spans = vec![Span::Code(name.clone()), plain(": ")];
        for (index, piece) in pieces.iter().enumerate() {
            if room == 0 {
                lines.extend((index > 0).then_some(Block::Line(spans)));
                lines.push(line("There are more changes."));
                return lines;
            }
            let drawn = draw(piece, (room / 2).max(MIN_TEXT_BYTES), pieces.len() > 1);
            room = room.saturating_sub(PIECE_BYTES + drawn.iter().map(Span::bytes).sum::<usize>());
            spans.extend(drawn);
        }
        room = room.saturating_sub(name.len());
        lines.push(Block::Line(spans));
    }
    lines
}

/// Changes that only a space separates become one, so that a new phrase reads as a phrase.
fn pieces(runs: &[Run]) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for (at, Run { mark, text }) in runs.iter().enumerate() {
        let joins_changes = text == " " && at > 0 && at + 1 < runs.len();
        let (old, new) = match mark {
            Mark::Same if joins_changes => (" ", " "),
            Mark::Same => {
                pieces.push(Piece::Same(text.clone()));
                continue;
            }
            Mark::Removed => (text.as_str(), ""),
            Mark::Added => ("", text.as_str()),
        };
        if let Some(Piece::Changed { removed, added }) = pieces.last_mut() {
            removed.push_str(old);
            added.push_str(new);
        } else {
            pieces.push(Piece::Changed { removed: old.to_owned(), added: new.to_owned() });
        }
    }
    pieces
}

fn draw(piece: &Piece, max_bytes: usize, is_within_text: bool) -> Vec<Span> {
    // The marks are longer than what they stand for, so the cut comes last.
    let shown = |text: &str| shorten(&text.replace('\n', " ↵ "), max_bytes).into_owned();
    let (removed, added) = match piece {
        Piece::Same(text) => return vec![Span::Plain(shown(text))],
        Piece::Changed { removed, added } => (removed, added),
    };
    // A change of spaces alone could not be seen.
    let seen = |text: &str| match text.trim_matches(' ') {
        "" => shown(&text.replace(' ', "␣")),
        _ => shown(text),
    };
    let (old, new) = (Span::Removed(seen(removed)), Span::Added(seen(added)));
    if removed.is_empty() {
        vec![plain("[added: "), new, plain("]")]
    } else if added.is_empty() {
        vec![plain("[removed: "), old, plain("]")]
    } else if is_within_text {
        vec![plain("["), old, plain(" → "), new, plain("]")]
    } else {
        vec![old, plain(" → "), new]
    }
}
