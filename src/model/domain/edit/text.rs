//! Putting hidden values back into a text that was edited around its masks.

use std::{collections::HashMap, hash::Hash, ops::Range};

use crate::model::domain::mask::{MASK, Masker};

/// What stands around one mask.
struct Place<'a> {
    /// Its line, as far as the masks on either side.
    line: (&'a str, &'a str),
    /// The last word before it, such as `password`.
    name: &'a str,
}

/// Returns `None` if a mask matches no hidden value, or if the edit would expose that value.
pub fn restore(
    edited: &str,
    shown: &str,
    raw: &str,
    masker: &Masker,
    unmask: &[String],
) -> Option<String> {
    let values = masker.hidden_values(shown, raw, unmask)?;
    let old = places(shown);
    let new = places(edited);
    let origins = origins(&old, &new)?;

    let mut pieces = edited.split(MASK);
    let mut restored = pieces.next()?.to_owned();
    let mut inserted = Vec::new();
    for ((piece, place), origin) in pieces.zip(&new).zip(origins) {
        let value = values[origin];
        if value != MASK {
            let has_same_name = place.name == old[origin].name;
            inserted.push((restored.len()..restored.len() + value.len(), has_same_name));
        }
        restored.push_str(value);
        restored.push_str(piece);
    }

    let found = masker.found_in(&restored, unmask);
    let hidden = masker.hidden_in(&restored, unmask);
    let stays_hidden = inserted
        .iter()
        .all(|(at, has_same_name)| covers(if *has_same_name { &hidden } else { &found }, at));
    stays_hidden.then_some(restored)
}

fn places(text: &str) -> Vec<Place<'_>> {
    let pieces: Vec<&str> = text.split(MASK).collect();
    let places = pieces.windows(2).map(|pair| {
        let before = pair[0].rsplit('\n').next().unwrap_or_default();
        let after = pair[1].lines().next().unwrap_or_default();
        let mut words = before.rsplit(|c: char| !c.is_alphanumeric() && c != '_');
        let name = words.find(|word| !word.is_empty()).unwrap_or_default();
        Place { line: (before, after), name }
    });
    places.collect()
}

/// Matches each new mask to an old one: first by its line, then by its name, and last by its order
/// if no mask was added or removed. Each old mask is used at most once.
fn origins(old: &[Place], new: &[Place]) -> Option<Vec<usize>> {
    let mut origins = vec![None; new.len()];
    let mut is_used = vec![false; old.len()];
    pair_unique(old, new, &mut origins, &mut is_used, |place| place.line);
    pair_unique(old, new, &mut origins, &mut is_used, |place| place.name);
    let mut unused = (0..old.len()).filter(|&index| !is_used[index]);
    let in_order = |origin: Option<usize>| match origin {
        None if old.len() == new.len() => unused.next(),
        known => known,
    };
    origins.into_iter().map(in_order).collect()
}

/// Pairs the masks that are the only ones left with their key, both before and after the edit.
fn pair_unique<'a, K: Hash + Eq>(
    old: &[Place<'a>],
    new: &[Place<'a>],
    origins: &mut [Option<usize>],
    is_used: &mut [bool],
    key: impl Fn(&Place<'a>) -> K,
) {
    let mut groups: HashMap<K, (Vec<usize>, Vec<usize>)> = HashMap::new();
    for index in (0..old.len()).filter(|&index| !is_used[index]) {
        groups.entry(key(&old[index])).or_default().0.push(index);
    }
    for index in (0..new.len()).filter(|&index| origins[index].is_none()) {
        groups.entry(key(&new[index])).or_default().1.push(index);
    }
    for (old, new) in groups.values() {
        if let (&[origin], &[index]) = (old.as_slice(), new.as_slice()) {
            origins[index] = Some(origin);
            is_used[origin] = true;
        }
    }
}

fn covers(spans: &[Range<usize>], at: &Range<usize>) -> bool {
    let next = spans.partition_point(|span| span.end < at.end);
    spans.get(next).is_some_and(|span| span.start <= at.start)
}
