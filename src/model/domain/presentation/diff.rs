//! Differences between texts, by line and by word, within a fixed amount of work.

use std::{ops::Range, time::Instant};

use similar::{
    DiffOp, DiffTag,
    algorithms::{Capture, Compact, Replace, myers},
};
use unicode_segmentation::UnicodeSegmentation;

use super::{Line, Mark};

/// Comparing n pieces takes up to n² steps. A count of steps, unlike a timeout, gives every replica
/// the same diff.
const STEPS: usize = 4_000_000;

/// Once its steps are spent, it reports all between the first and last difference as changed.
pub struct Differ {
    steps_left: usize,
}

impl Default for Differ {
    fn default() -> Self {
        Self { steps_left: STEPS }
    }
}

/// Pieces of the old text, and the pieces of the new text that stand in their place.
pub struct Stretch {
    pub is_same: bool,
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl Differ {
    pub fn stretches(&mut self, old: &[&str], new: &[&str]) -> Vec<Stretch> {
        let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
        let tails = old[head..].iter().rev().zip(new[head..].iter().rev());
        let tail = tails.take_while(|(a, b)| a == b).count();
        let (old_end, new_end) = (old.len() - tail, new.len() - tail);

        let mut stretches = vec![Stretch { is_same: true, old: 0..head, new: 0..head }];
        let steps = (old_end + new_end - 2 * head).saturating_pow(2);
        if let Some(steps_left) = self.steps_left.checked_sub(steps) {
            self.steps_left = steps_left;
            let shift = |range: Range<usize>| range.start + head..range.end + head;
            let (old, new) = (&old[head..old_end], &new[head..new_end]);
            for operation in operations(old, new, None) {
                let (tag, old, new) = operation.as_tag_tuple();
                let is_same = tag == DiffTag::Equal;
                stretches.push(Stretch { is_same, old: shift(old), new: shift(new) });
            }
        } else {
            stretches.push(Stretch { is_same: false, old: head..old_end, new: head..new_end });
        }
        stretches.push(Stretch { is_same: true, old: old_end..old.len(), new: new_end..new.len() });
        stretches.retain(|it| !it.old.is_empty() || !it.new.is_empty());
        stretches
    }

    pub fn lines(&mut self, old: &[String], new: &[String]) -> Vec<Line> {
        let [old, new] = [old, new].map(|lines| Vec::from_iter(lines.iter().map(String::as_str)));
        let marked = |mark, lines: &[&str]| {
            let line = |text: &&str| Line { mark, text: (*text).to_owned(), changed: Vec::new() };
            Vec::from_iter(lines.iter().map(line))
        };
        let mut lines = Vec::new();
        for stretch in self.stretches(&old, &new) {
            if stretch.is_same {
                lines.extend(marked(Mark::Same, &old[stretch.old]));
                continue;
            }
            let mut removed = marked(Mark::Removed, &old[stretch.old]);
            let mut added = marked(Mark::Added, &new[stretch.new]);
            // With unequal counts there is no telling which line became which.
            if removed.len() == added.len() {
                removed.iter_mut().zip(&mut added).for_each(|(a, b)| self.mark_words(a, b, 0));
            }
            lines.extend(removed.into_iter().chain(added));
        }
        lines
    }

    /// Marks the changed words in a diff that the agent wrote.
    pub fn mark_patch(&mut self, lines: &mut [Line]) {
        let is_hunk_line = |line: &Line, sign: &str| {
            line.text.starts_with(sign) && !line.text.starts_with(&format!("{} ", sign.repeat(3)))
        };
        let mut runs = lines.chunk_by_mut(|a, b| a.text.get(..1) == b.text.get(..1)).peekable();
        while let Some(removed) = runs.next() {
            if let Some(added) = runs.peek_mut()
                && removed.len() == added.len()
                && is_hunk_line(&removed[0], "-")
                && is_hunk_line(&added[0], "+")
            {
                for (old, new) in removed.iter_mut().zip(added.iter_mut()) {
                    self.mark_words(old, new, "-".len());
                }
            }
        }
    }

    /// The first `skipped` bytes of each line are not compared.
    fn mark_words(&mut self, removed: &mut Line, added: &mut Line, skipped: usize) {
        let (old, new) = (words(&removed.text[skipped..]), words(&added.text[skipped..]));
        let (mut old_at, mut new_at) = (skipped, skipped);
        for stretch in self.stretches(&old, &new) {
            let bytes = |words: &[&str]| words.iter().map(|word| word.len()).sum::<usize>();
            let old_end = old_at + bytes(&old[stretch.old]);
            let new_end = new_at + bytes(&new[stretch.new]);
            if !stretch.is_same {
                removed.changed.extend((old_end > old_at).then_some(old_at..old_end));
                added.changed.extend((new_end > new_at).then_some(new_at..new_end));
            }
            (old_at, new_at) = (old_end, new_end);
        }
    }
}

/// The crate's own shortcut for this would compile its five other algorithms too.
pub fn operations(old: &[&str], new: &[&str], deadline: Option<Instant>) -> Vec<DiffOp> {
    let mut found = Compact::new(Replace::new(Capture::new()), old, new);
    let Ok(()) = myers::diff_deadline(&mut found, old, 0..old.len(), new, 0..new.len(), deadline);
    found.into_inner().into_inner().into_ops()
}

/// Splits text into words and numbers, and the single characters between them.
pub fn words(text: &str) -> Vec<&str> {
    text.split_word_bounds().flat_map(single_spaces).collect()
}

/// Spaces count one by one, so that a change of indentation marks only the difference.
fn single_spaces(word: &str) -> impl Iterator<Item = &str> {
    word.split_inclusive(' ')
}
