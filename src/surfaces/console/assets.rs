//! The style sheets, scripts and icon, built into the binary.

use std::sync::LazyLock;

use axum::response::IntoResponse;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};

use crate::{
    model::domain::audit::sha256_hex,
    surfaces::http::{Problem, Segments},
};

const STYLE: &str = concat!(
    include_str!("assets/theme.css"),
    include_str!("assets/layout.css"),
    include_str!("assets/parts.css"),
    include_str!("assets/lists.css"),
    include_str!("assets/review.css"),
    include_str!("assets/arguments.css"),
    include_str!("assets/call.css"),
    include_str!("assets/audit.css"),
    include_str!("assets/insights.css"),
    include_str!("assets/decide.css"),
    include_str!("assets/policy.css"),
);

const FILES: [(&str, &str, &str); 7] = [
    ("console.css", "text/css; charset=utf-8", STYLE),
    ("console.js", "text/javascript; charset=utf-8", include_str!("assets/console.js")),
    ("drafts.js", "text/javascript; charset=utf-8", include_str!("assets/drafts.js")),
    ("inbox.js", "text/javascript; charset=utf-8", include_str!("assets/inbox.js")),
    ("keys.js", "text/javascript; charset=utf-8", include_str!("assets/keys.js")),
    ("typing.js", "text/javascript; charset=utf-8", include_str!("assets/typing.js")),
    ("icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

/// This digest is part of each asset's URL, so browsers can cache an asset until it changes.
pub static VERSION: LazyLock<String> =
    LazyLock::new(|| sha256_hex(FILES.map(|(_, _, text)| text).concat())[..12].to_owned());

pub async fn serve(Segments(name): Segments<String>) -> Result<impl IntoResponse, Problem> {
    let (_, kind, text) =
        FILES.into_iter().find(|(known, ..)| *known == name).ok_or_else(Problem::no_route)?;
    Ok(([(CONTENT_TYPE, kind), (CACHE_CONTROL, "max-age=31536000, immutable")], text))
}
