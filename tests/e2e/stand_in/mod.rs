//! Strict, stateful imitations of the services that sayso talks to.

pub mod frameworks;
pub mod own_chats;
pub mod slack;
pub mod smtp;
pub mod teams;

use std::path::Path;
use std::{env, fs};

use serde_json::Value;
use uuid::Uuid;

/// Keeps a payload under `SAYSO_TEST_RECORD/{kind}/`, where `tests/interop` gives it to the
/// vendor's own libraries.
fn record(kind: &str, payload: &Value) {
    let Some(root) = env::var_os("SAYSO_TEST_RECORD") else { return };
    let folder = Path::new(&root).join(kind);
    fs::create_dir_all(&folder).expect("a folder for recordings");
    fs::write(folder.join(format!("{}.json", Uuid::now_v7())), payload.to_string())
        .expect("a recording");
}
