//! The parties around sayso, with verbs that let a test read like their conversation.

mod admin;
mod agent;
mod app;
mod cast;
mod chat;
mod cli;
pub mod clock;
mod console;
mod database;
mod http;
mod inspect;
mod resume;
mod server;
mod wait;

pub use admin::Admin;
pub use agent::{Agent, Request};
pub use app::{Sayso, merge, table_at};
pub use cast::*;
pub use chat::{Button, Card, Chat, Entries, Message, Page, Platform};
pub use cli::{Cli, Output};
pub use console::{Browser, link_path};
pub use database::{open_sqlite, sqlite_rows};
pub use http::{Loopback, Reply, hanging_up, http_client};
pub use inspect::{Json, Text};
pub use resume::{Answer, ResumeEndpoint};
pub use serde_json::{Value, json};
pub use server::signal;
pub use wait::{WAIT_LIMIT, a_quiet_moment, days, eventually, hours, minutes, seconds, sleep_past};
