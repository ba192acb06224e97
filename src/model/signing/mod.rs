//! Signatures over HTTP messages and receipts. Time is a parameter.

pub mod checkpoint;
pub mod key;
mod mac;
pub mod receipt;
pub mod slack;
pub mod teams;
pub mod webhook;

pub use self::mac::{SignatureError, hex_hmac};
