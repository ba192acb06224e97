use crate::model::domain::{
    edit::restore,
    json::Json,
    mask::{MASK, Masker},
};

/// Shares no character with a mask or a key's number, so masking cannot spell it by chance.
const SECRET: &str = "QZXWVKJQZ";

/// Wherever the input repeats a secret, it is hidden; and an edit that changes nothing restores all.
pub fn hide_and_restore(json: &Json) {
    let token = Json::Object(vec![("token".into(), Json::String(SECRET.into()))]);
    let masker = Masker::new([json, &token], [], []);
    let shown = masker.json(json).parse();
    assert!(!shown.to_string().contains(SECRET));
    assert!(!masker.text(&json.to_string()).as_str().contains(SECRET));
    assert_eq!(restore(&shown, &shown, json.into(), &masker).as_ref(), Ok(json));
    masker.unconcealed(json).to_raw().parse().expect("Details shows JSON");
}

/// Whatever text comes before and after it, a vendor's token is hidden.
pub fn finds_in_text(text: &str) {
    let masked = Masker::default().text(&format!("{text} ghp_{SECRET}{SECRET} {text}"));
    assert!(text.contains(SECRET) || !masked.as_str().contains(SECRET));
}

/// A list of two is read as some arguments and an edit of them.
pub fn edits(json: &Json) {
    let Json::Array(pair) = json else { return };
    let [raw, edited] = pair.as_slice() else { return };
    let masker = Masker::new([raw], [], []);
    let shown = masker.json(raw).parse();
    masker.before_edit(raw.into(), edited).parse();
    let masks = |json: &Json| json.to_string().matches(MASK).count();
    match restore(edited, &shown, raw.into(), &masker) {
        Ok(restored) => assert!(masks(&restored) <= masks(raw), "a mask would reach the tool"),
        Err(_) => assert!(masks(edited) > 0, "an edit without a mask was refused"),
    }
}
