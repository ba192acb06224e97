use serde_json::Value;

use crate::model::domain::{
    json::{Json, JsonError, RawJson},
    presentation::Presentation,
    text::{visible, visible_json},
};

pub fn parse(text: &str) -> Result<Json, JsonError> {
    RawJson::new(text)?.parse()
}

/// We may refuse more than serde_json does, but only for the documented reasons.
pub fn agrees_with_serde(text: &str) -> Option<Json> {
    match (parse(text), serde_json::from_str::<Value>(text)) {
        (Ok(ours), Ok(theirs)) => {
            assert_eq!(ours.to_rounded_value(), theirs);
            Some(ours)
        }
        (Ok(ours), Err(error)) => {
            assert!(error.to_string().starts_with("number out of range"), "{error}");
            Some(ours)
        }
        (Err(JsonError::Syntax(error)), Ok(_)) => panic!("good JSON was refused: {error}"),
        (Err(_), _) => None,
    }
}

pub fn round_trips(json: &Json) {
    let compact = json.to_string();
    assert_eq!(parse(&compact).as_ref(), Ok(json));
    assert_eq!(RawJson::of(json).text(), compact);
    assert_eq!(parse(&visible_json(&compact)).as_ref(), Ok(json));
    assert_eq!(json.sorted().to_rounded_value(), json.to_rounded_value());

    if let Ok((raw, arguments)) = RawJson::arguments(Some(json.to_raw())) {
        assert_eq!(raw.object().as_ref(), Ok(&arguments));
        for text in Presentation::plain(&arguments).monospace().cut_to(2000).boxes {
            assert!(text.lines().all(|line| visible(line) == line || line.contains('…')));
        }
    }
}
