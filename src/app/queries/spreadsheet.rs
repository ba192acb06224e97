//! Audit rows as CSV, in which no cell can become a formula or lose a digit.

use std::sync::LazyLock;

use regex::Regex;

use super::audit::DetailSummary;
use crate::model::{
    domain::text::{shorten, visible, visible_json},
    wire::AuditPage,
};

/// Without the byte order mark, Excel does not read UTF-8.
const HEADER: &str = "\u{FEFF}seq,at,event,agent,tenant,request,call,tool,actor,via,\
    voters,arguments,detail,prev_hash,hash,when_error,withdrawn\r\n";
/// Excel spills what is over 32,767 characters into new cells.
const MAX_CELL_BYTES: usize = 32_000;

/// Matches a formula, a leading apostrophe (our escape), or a number that a spreadsheet may alter.
static MISREAD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^ *[-=+@'－＝＋＠]|^(0\d+|\d{12,}|\d*\.\d+|[\d.]+[eE][-+]?\d{1,3})$")
        .expect("a valid pattern")
});
/// Where the decimal mark is a comma, a spreadsheet starts a new cell at each semicolon.
static FORMULA_INSIDE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#";([ "]*[-=+@－＝＋＠])"#).expect("a valid pattern"));

pub fn header() -> Vec<u8> {
    HEADER.into()
}

pub fn rows(page: &AuditPage) -> Vec<u8> {
    let mut file =
        csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    for row in &page.items {
        let summary = DetailSummary::of(row);
        let arguments = summary.arguments.as_ref().map_or("", |arguments| arguments.text());
        let [agent, tenant, request, call, tool, actor, via] =
            [&row.agent, &row.tenant, &row.request, &row.call, &row.tool, &row.actor, &row.via]
                .map(|name| name.as_deref().unwrap_or_default());
        let cells = [
            row.seq.to_string().as_str(),
            &row.at.to_string(),
            &row.event,
            agent,
            tenant,
            request,
            call,
            tool,
            actor,
            via,
            &summary.voters(),
            &visible_json(arguments),
            &visible_json(row.detail.text()),
            &row.prev_hash,
            &row.hash,
            page.when_error(row).unwrap_or_default(),
            if page.is_withdrawn(row) { "true" } else { "" },
        ]
        .map(cell);
        file.write_record(cells).expect("writing to memory");
    }
    file.into_inner().expect("writing to memory")
}

fn cell(text: &str) -> String {
    let text = visible(text);
    let text = FORMULA_INSIDE.replace_all(&text, r"\u003B$1");
    let mark = if MISREAD.is_match(&text) { "'" } else { "" };
    format!("{mark}{}", shorten(&text, MAX_CELL_BYTES))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_spreadsheet_would_run_or_round_is_marked_as_text() {
        for text in [
            "=1+1",
            "+1",
            "-1",
            "@A1",
            "  =1",
            "＝1",
            "'a",
            "007",
            "1.10",
            "1e5",
            "9007199254740993",
        ] {
            assert_eq!(cell(text), format!("'{text}"));
        }
        for text in ["", "0", "4192", "mia@example.com", "a-b; c", "Grüße", r#"{"a":-1}"#] {
            assert_eq!(cell(text), text);
        }
    }

    #[test]
    fn no_text_starts_a_cell_of_its_own() {
        assert_eq!(cell("\t=1\r\n=2"), r"\u0009=1\u000D\n=2");
        assert_eq!(cell("a;=1; @b"), r"a\u003B=1\u003B @b");
        assert_eq!(cell(&"a".repeat(40_000)), "a".repeat(MAX_CELL_BYTES) + "…");
    }
}
