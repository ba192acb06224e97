//! The keys that the Bot Framework signs its tokens with. One task fetches them, so that no caller
//! can cause more than a bounded rate of fetches, or wait long for one.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::{Context, anyhow, ensure};
use futures_util::FutureExt;
use serde_json::Value;
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use crate::{
    model::signing::teams::{self, SigningKey},
    services::outbound,
};

type KeySet = HashMap<String, SigningKey>;

/// The published set is about 1 MB.
const MAX_DOCUMENT_BYTES: usize = 4 << 20;
const REFRESH_EVERY: Duration = Duration::from_secs(24 * 3600);
const RETRY_EVERY: Duration = Duration::from_secs(60);
/// Anyone can send an unknown key id, so the fetches that this causes are spaced out.
const COOLDOWN_AFTER_UNKNOWN_KEY: Duration = Duration::from_secs(60);
const COOLDOWN_AFTER_FAILURE: Duration = Duration::from_secs(2);
/// This is short enough to leave a click time for its role look-up.
const LONGEST_WAIT: Duration = Duration::from_millis(900);
/// The first fetch is two calls, and no click can pass without it.
const LONGEST_FIRST_WAIT: Duration = Duration::from_secs(4);

pub struct TeamsKeys {
    current: watch::Receiver<KeySet>,
    wanted: Arc<Notify>,
    _fetcher: AbortOnDropHandle<()>,
}

#[derive(Debug, PartialEq)]
pub enum NoKey {
    Unknown,
    /// No set has been fetched since the start.
    Unavailable,
}

impl TeamsKeys {
    /// Starts the first fetch, and does not wait for it.
    pub fn start(http: reqwest::Client, openid_url: Url) -> Self {
        let (publisher, current) = watch::channel(KeySet::new());
        let wanted = Arc::new(Notify::new());
        let fetcher = tokio::spawn(keep_fresh(http, openid_url, publisher, wanted.clone()));
        Self { current, wanted, _fetcher: AbortOnDropHandle::new(fetcher) }
    }

    pub async fn find(&self, id: &str) -> Result<SigningKey, NoKey> {
        let mut current = self.current.clone();
        if !current.borrow_and_update().contains_key(id) {
            self.wanted.notify_one();
            let wait = if current.borrow().is_empty() { LONGEST_FIRST_WAIT } else { LONGEST_WAIT };
            let _ = timeout(wait, current.changed()).await;
        }
        let keys = current.borrow();
        let missing = if keys.is_empty() { NoKey::Unavailable } else { NoKey::Unknown };
        keys.get(id).cloned().ok_or(missing)
    }
}

/// A failed fetch leaves the last good set in place.
async fn keep_fresh(
    http: reqwest::Client,
    openid_url: Url,
    publisher: watch::Sender<KeySet>,
    wanted: Arc<Notify>,
) {
    let mut was_wanted = false;
    loop {
        let fetched = fetch(&http, &openid_url).await;
        // Clear the requests that arrived during this fetch, since it has answered them.
        wanted.notified().now_or_never();
        let (rest, period) = match fetched {
            Ok(keys) => {
                publisher.send_replace(keys);
                (
                    if was_wanted { COOLDOWN_AFTER_UNKNOWN_KEY } else { Duration::ZERO },
                    REFRESH_EVERY,
                )
            }
            Err(error) => {
                tracing::warn!("could not fetch the keys that Teams signs with: {error:#}");
                (COOLDOWN_AFTER_FAILURE, RETRY_EVERY)
            }
        };
        sleep(rest).await;
        was_wanted = timeout(period - rest, wanted.notified()).await.is_ok();
    }
}

/// Reads the metadata document, then the key set that it names.
pub async fn fetch(http: &reqwest::Client, openid_url: &Url) -> anyhow::Result<KeySet> {
    let metadata = document(http, openid_url).await?;
    let keys_url = (metadata["jwks_uri"].as_str().and_then(|url| Url::parse(url).ok()))
        .filter(|url| url.scheme() == "https" || url.origin() == openid_url.origin())
        .with_context(|| format!("{openid_url} names no https jwks_uri"))?;
    let keys = teams::keys(&document(http, &keys_url).await?);
    ensure!(!keys.is_empty(), "{keys_url} holds no RSA key");
    Ok(keys)
}

async fn document(http: &reqwest::Client, url: &Url) -> anyhow::Result<Value> {
    let mut reply = (http.get(url.clone()).send().await)
        .map_err(|error| anyhow!("{url} did not answer: {}", outbound::describe(error)))?;
    ensure!(reply.status().is_success(), "{url} answered HTTP {}", reply.status());
    let mut body = Vec::new();
    let read = outbound::read(&mut reply, &mut body, MAX_DOCUMENT_BYTES).await;
    read.with_context(|| format!("{url} could not be read"))?;
    serde_json::from_slice(&body).with_context(|| format!("{url} is not JSON"))
}
