//! The server's tool list. It is fetched separately from the client's, since a client could
//! otherwise avoid a destructive hint by never listing.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use tokio::{sync::Mutex, time::timeout_at};

use super::{Server, frame::Envelope};
use crate::model::domain::{json::Json, tool::Tool};

const MAX_PAGES: usize = 1000;
const MAX_LIST_BYTES: usize = 64 << 20;
const LIST_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Listing {
    /// The tools by lower-cased name, as policy matches them. If two share a name, the more
    /// dangerous is kept.
    pub tools: BTreeMap<String, Tool>,
    fetched_at: Instant,
    fresh_for: Duration,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    tools: Vec<Tool>,
    next_cursor: Option<String>,
    ttl_ms: Option<u64>,
}

impl Listing {
    /// `protocol` is the `_meta` that requests carry from 2026-07-28 on.
    pub async fn fetch(server: &impl Server, protocol: Option<&Json>) -> anyhow::Result<Self> {
        let mut listing =
            Self { tools: BTreeMap::new(), fetched_at: Instant::now(), fresh_for: Duration::MAX };
        let (mut cursor, mut bytes) = (None, 0);
        for _ in 0..MAX_PAGES {
            let params = [("cursor", cursor.map(Json::String)), ("_meta", protocol.cloned())];
            let params = params.into_iter().filter_map(|(key, value)| Some((key.into(), value?)));
            let page = server.ask("tools/list", &Json::Object(params.collect())).await?;
            bytes += page.text().len();
            ensure!(bytes <= MAX_LIST_BYTES, "the list of tools is over {MAX_LIST_BYTES} bytes");
            let page: Page = serde_json::from_str(page.text()).context("the list of tools")?;
            let fresh_for = page.ttl_ms.map_or(Duration::MAX, Duration::from_millis);
            listing.fresh_for = listing.fresh_for.min(fresh_for);
            page.tools.into_iter().for_each(|tool| listing.add(tool));
            cursor = page.next_cursor.filter(|cursor| !cursor.is_empty());
            if cursor.is_none() {
                return Ok(listing);
            }
        }
        bail!("the list of tools has more than {MAX_PAGES} pages")
    }

    fn add(&mut self, tool: Tool) {
        let name = tool.name.to_lowercase();
        if self.tools.get(&name).is_none_or(|known| known.hinted_effect() < tool.hinted_effect()) {
            self.tools.insert(name, tool);
        }
    }
}

/// The tools in a server's answer to a client's `tools/list`. `None` if it is not a list of tools.
pub fn listed_in(message: &str) -> Option<Vec<Tool>> {
    let page: Page = serde_json::from_str(Envelope::of(message).result?.text()).ok()?;
    Some(page.tools)
}

#[derive(Default)]
pub struct Catalog {
    /// For a server that may have no way to announce a change.
    max_age: Option<Duration>,
    listing: Mutex<Option<Listing>>,
    has_changed: AtomicBool,
}

impl Catalog {
    pub fn with_max_age(max_age: Duration) -> Self {
        Self { max_age: Some(max_age), ..Self::default() }
    }

    pub fn forget(&self) {
        self.has_changed.store(true, Ordering::SeqCst);
    }

    /// A tool that is not listed has no hints.
    pub async fn find(
        &self,
        name: &str,
        server: &impl Server,
        protocol: Option<&Json>,
    ) -> anyhow::Result<Tool> {
        let deadline = tokio::time::Instant::now() + LIST_TIMEOUT;
        let mut listing = self.listing.lock().await;
        if self.has_changed.swap(false, Ordering::SeqCst) {
            *listing = None;
        }
        let max_age = self.max_age.unwrap_or(Duration::MAX);
        if listing.as_ref().is_none_or(|it| it.fetched_at.elapsed() >= it.fresh_for.min(max_age)) {
            let fetched = timeout_at(deadline, Listing::fetch(server, protocol)).await;
            match fetched.context("the MCP server did not list its tools in time").flatten() {
                Ok(fetched) => *listing = Some(fetched),
                // Keep the old list, since a server that is busy with a long call has not changed
                // its tools.
                Err(_) if listing.is_some() => {}
                Err(fault) => return Err(fault),
            }
        }
        let tool = listing.as_ref().and_then(|known| known.tools.get(&name.to_lowercase()));
        Ok(tool.cloned().unwrap_or_default())
    }
}
