//! The console over plain HTTP. `tests/interop` drives it in a real browser.

mod confirming;
mod deciding;
mod deliveries;
mod errors;
mod grants;
mod inbox;
mod messages;
mod pages;
mod policy;
mod queue;
mod reading;
mod sessions;
mod sign_in;

use crate::harness::*;

fn page_of(request: &Request) -> String {
    format!("/requests/{}", request.id())
}

/// Settings with one ask rule for refunds, which has these keys.
fn refunds_need(keys: &str) -> String {
    format!("[[rules]]\nname = 'refunds'\ntools = ['issue_refund']\nverdict = 'ask'\n{keys}")
}
