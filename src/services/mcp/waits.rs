//! How long each client lets a call take.

use std::time::Duration;

/// Below the 60 seconds of the official TypeScript client, which many others are built on.
const DEFAULT_SECONDS: u64 = 50;
/// By a part of the client's name. Each is 20 seconds below that client's timeout.
const KNOWN_CLIENTS: [(&str, u64); 3] = [("copilot", 160), ("codex", 280), ("gemini", 580)];
const TIME_FOR_THE_TOOL: Duration = Duration::from_secs(60);

pub fn wait_for_client(name: Option<&str>) -> Duration {
    let name = name.unwrap_or_default().to_lowercase();
    let known = KNOWN_CLIENTS.iter().find(|(part, _)| name.contains(part));
    Duration::from_secs(known.map_or(DEFAULT_SECONDS, |(_, seconds)| *seconds))
}

/// A tool that started later than this could outlast the client's timeout.
pub fn latest_start(wait: Duration) -> Duration {
    wait - TIME_FOR_THE_TOOL.min(wait / 2)
}
