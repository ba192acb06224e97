use chrono::Datelike;

use crate::{
    action::Action,
    frame::{self, Envelope, FromClient},
    model::domain::{
        text::{excerpt, is_invisible},
        time::{Timestamp, format_duration, parse_duration},
    },
};

pub fn times(text: &str) {
    if let Ok(time) = Timestamp::typed(text, Timestamp(1_800_000_000_000_000)) {
        let written = time.to_string();
        // RFC 3339 has four digits for the year.
        if (0..=9999).contains(&time.date_time().year()) {
            assert_eq!(written.parse(), Ok(time));
        }
    }
    if let Ok(span) = parse_duration(text) {
        assert_eq!(parse_duration(&format_duration(span)), Ok(span));
    }
}

pub fn buttons(text: &str) {
    if let Some(action) = Action::decode(text) {
        assert_eq!(Action::decode(&action.encode()), Some(action));
    }
}

/// The server is sent the call that was reviewed, and a refusal is one line of JSON.
pub fn mcp_calls(text: &str) {
    Envelope::of(text).answers();
    frame::with_result(text.to_owned(), |result| result.remove("content"));
    match FromClient::parse(text) {
        Ok(FromClient::Call(call)) => {
            let line = call.to_request(None).expect("a request").to_string();
            let Ok(FromClient::Call(sent)) = FromClient::parse(&line) else { panic!("{line}") };
            assert_eq!((sent.arguments(), &sent.tool), (call.arguments(), &call.tool));
        }
        Ok(_) => {}
        Err(refusal) => assert!(super::json::parse(&refusal).is_ok() && !refusal.contains('\n')),
    }
}

pub fn nothing_stays_invisible(text: &str) {
    let shown = excerpt(text, 40);
    assert!(!shown.contains(char::is_control) && shown.len() <= 40 + '…'.len_utf8());
}
