//! Gives each input to every parser that sayso wrote itself. sayso is no library, so its pure
//! modules are included by path.

#![no_main]
#![expect(dead_code, unused_imports, reason = "only the parsers of sayso's modules are called")]
#![allow(unfulfilled_lint_expectations, reason = "clippy.toml names methods of the sayso crate")]

mod checks;

#[path = "../../src/surfaces/cards/action.rs"]
mod action;
#[path = "../../src/services/mcp/frame.rs"]
mod frame;
#[path = "../../src/model"]
mod model {
    pub mod domain;
    pub mod frameworks;
    pub mod signing {
        mod mac;
        pub mod slack;
        pub mod webhook;

        pub use self::mac::hex_hmac;
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    checks::signatures::only_the_right_one_passes(bytes);
    let Ok(text) = str::from_utf8(bytes) else { return };
    checks::text::times(text);
    checks::text::buttons(text);
    checks::text::mcp_calls(text);
    checks::text::nothing_stays_invisible(text);
    checks::masks::finds_in_text(text);
    let Some(json) = checks::json::agrees_with_serde(text) else { return };
    checks::json::round_trips(&json);
    checks::masks::hide_and_restore(&json);
    checks::masks::edits(&json);
    checks::pauses::resume(&json);
});
