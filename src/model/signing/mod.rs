//! Signatures over HTTP messages and receipts. Time is a parameter.

#![expect(
    clippy::wildcard_enum_match_arm,
    reason = "the enums of `jsonwebtoken` are not exhaustive"
)]

pub mod checkpoint;
pub mod key;
mod mac;
pub mod personal;
pub mod receipt;
pub mod slack;
pub mod teams;
pub mod webhook;

pub use self::mac::{SignatureError, hex_hmac};
