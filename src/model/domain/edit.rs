//! A person edits masked arguments. This puts the hidden values back.

mod text;

use super::{
    json::Json,
    mask::{MASK, Masker, Source},
    text::excerpt,
};

/// A part of the old arguments, as it was shown and as it really is.
type Old<'a> = Option<(&'a Json, &'a Json)>;

/// `shown` is `raw`, masked. The error names the place of a mask that matches no hidden value.
pub fn restore(edited: &Json, shown: &Json, raw: Source, masker: &Masker) -> Result<Json, String> {
    restore_part(edited, Some((shown, raw.json)), masker, raw.unmask).map_err(|mut path| {
        path.reverse();
        format!(
            "{} holds {MASK} where it stands for nothing. Leave each mask after the name that \
             it follows, or replace it with a value.",
            excerpt(&path.join("."), 200)
        )
    })
}

/// The error is the path, innermost first.
fn restore_part(
    edited: &Json,
    old: Old,
    masker: &Masker,
    unmask: &[String],
) -> Result<Json, Vec<String>> {
    let within = |step: &str, mut path: Vec<String>| {
        path.push(step.to_owned());
        path
    };
    match (edited, old) {
        (_, Some((shown, raw))) if edited == shown => Ok(raw.clone()),
        (Json::String(text), Some((Json::String(shown), Json::String(raw))))
            if text.contains(MASK) =>
        {
            text::restore(text, shown, raw, masker, unmask).map(Json::String).ok_or_else(Vec::new)
        }
        (Json::String(text), _) if text.contains(MASK) => Err(Vec::new()),
        (Json::Object(members), _) => {
            let pairs =
                old.iter().flat_map(|(shown, raw)| shown.members().iter().zip(raw.members()));
            let known: std::collections::HashMap<_, _> =
                pairs.map(|((key, shown), (raw_key, raw))| (key, (raw_key, shown, raw))).collect();
            let restored = members.iter().map(|(key, value)| {
                let (raw_key, old) = match known.get(key) {
                    Some(&(raw_key, shown, raw)) => (raw_key, Some((shown, raw))),
                    None if key.contains(MASK) => return Err(vec![key.clone()]),
                    None => (key, None),
                };
                Ok((
                    raw_key.clone(),
                    restore_part(value, old, masker, unmask).map_err(|path| within(key, path))?,
                ))
            });
            restored.collect::<Result<_, _>>().map(Json::Object)
        }
        (Json::Array(items), _) => {
            let restored =
                items.iter().zip(counterparts(items, old)).enumerate().map(|(at, (item, old))| {
                    restore_part(item, old, masker, unmask)
                        .map_err(|path| within(&at.to_string(), path))
                });
            restored.collect::<Result<_, _>>().map(Json::Array)
        }
        _ => Ok(edited.clone()),
    }
}

/// Pairs each edited item with an old one: the only old item that was shown the same, or else the
/// one at its position if the list kept its length. Each old item is used at most once.
fn counterparts<'a>(items: &[Json], old: Old<'a>) -> Vec<Old<'a>> {
    let Some((Json::Array(shown), Json::Array(raw))) = old else { return vec![None; items.len()] };
    let mut lookalikes = std::collections::HashMap::<_, Vec<usize>>::new();
    for (at, item) in shown.iter().enumerate() {
        lookalikes.entry(item).or_default().push(at);
    }
    let mut unused: Vec<Old> = shown.iter().zip(raw).map(Some).collect();
    let mut found: Vec<Old> = (items.iter())
        .map(|item| match lookalikes.get(item)?[..] {
            [only] => unused[only].take(),
            _ => None,
        })
        .collect();
    if items.len() == shown.len() {
        found.iter_mut().zip(unused).for_each(|(found, in_place)| *found = found.or(in_place));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::domain::json::json;

    fn edit(raw: &str, edited: &str) -> Result<String, String> {
        let raw = json(raw);
        let masker = Masker::new([&raw], [], []);
        let shown = masker.json(&raw).parse();
        restore(&json(edited), &shown, (&raw).into(), &masker).map(|restored| restored.to_string())
    }

    #[test]
    fn a_mask_in_its_place_keeps_the_hidden_value() {
        let raw = r#"{"n":1.10,"auth":{"token":{"a":1},"user":"x"},"url":"x://u:pw@h"}"#;
        let edited =
            r#"{"url":"x://u:[hidden]@h","auth":{"user":"y","token":"[hidden]"},"n":1.10}"#;
        let restored = r#"{"url":"x://u:pw@h","auth":{"user":"y","token":{"a":1}},"n":1.10}"#;
        assert_eq!(edit(raw, edited).unwrap(), restored);
    }

    #[test]
    fn a_mask_anywhere_else_is_refused_with_its_place() {
        let raw = r#"{"token":"t","url":"x://u:pw@h"}"#;
        for (edited, place) in [
            (r#"{"a":{"b":["[hidden]"]}}"#, "a.b.0 "),
            (r#"{"url":"x://h/[hidden]"}"#, "url "),
            (r#"{"[hidden]":1}"#, "[hidden] "),
        ] {
            assert!(edit(raw, edited).unwrap_err().starts_with(place), "{edited}");
        }
    }

    fn edit_command(raw: &str, edited: &str) -> Option<String> {
        let text = |text: &str| Json::String(text.to_owned()).to_string();
        let restored = edit(&text(raw), &text(edited)).ok()?;
        Some(serde_json::from_str(&restored).unwrap())
    }

    #[test]
    fn the_text_around_a_mask_can_be_edited() {
        let raw = "A_TOKEN=made1up1 B_TOKEN=made2up2 psql x://app:pw@staging # [hidden]";
        for (edited, restored) in [
            (
                "A_TOKEN=[hidden] B_TOKEN=[hidden] psql -1 x://ro:[hidden]@live # [hidden]",
                "A_TOKEN=made1up1 B_TOKEN=made2up2 psql -1 x://ro:pw@live # [hidden]",
            ),
            ("B_TOKEN=[hidden] A_TOKEN=[hidden] ls", "B_TOKEN=made2up2 A_TOKEN=made1up1 ls"),
            ("A_TOKEN=typed B_TOKEN=[hidden] ls", "A_TOKEN=typed B_TOKEN=made2up2 ls"),
        ] {
            assert_eq!(edit_command(raw, edited).as_deref(), Some(restored));
        }
    }

    #[test]
    fn a_mask_in_a_text_follows_its_own_line_or_is_refused() {
        let raw = "a --token made1up1\nb --token made2up2";
        let restored = |edited| edit_command(raw, edited);
        assert_eq!(restored("b --token [hidden]").unwrap(), "b --token made2up2");
        assert_eq!(
            restored("b --token [hidden]\na -v --token [hidden]").unwrap(),
            "b --token made2up2\na -v --token made1up1"
        );
        assert_eq!(
            restored("a -v --token [hidden]\nb -v --token [hidden]").unwrap(),
            "a -v --token made1up1\nb -v --token made2up2"
        );
        for edited in [
            "c --token [hidden]",
            "a --token [hidden]\necho [hidden]",
            "a --token [hidden]\na --token [hidden]\nb --token [hidden]",
        ] {
            assert_eq!(restored(edited), None, "{edited}");
        }
    }

    #[test]
    fn a_secret_follows_its_own_item_of_a_list_or_is_refused() {
        let raw = r#"{"l":[{"n":1,"token":"a"},{"n":2,"token":"b"}]}"#;
        let list = |items: &[u8]| {
            let items = items.iter().map(|n| format!(r#"{{"n":{n},"token":"[hidden]"}}"#));
            edit(raw, &format!(r#"{{"l":[{}]}}"#, Vec::from_iter(items).join(",")))
        };
        assert_eq!(list(&[2]).unwrap(), r#"{"l":[{"n":2,"token":"b"}]}"#);
        assert_eq!(list(&[1, 3]).unwrap(), raw.replace('2', "3"));
        assert!(list(&[3]).is_err() && list(&[1, 2, 2]).is_err() && list(&[2, 3]).is_err());
    }
}
