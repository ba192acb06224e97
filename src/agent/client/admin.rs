//! The admin API, as the operator commands call it.

use std::time::Duration;

use axum::body::Bytes;
use http::{Method, header::CONTENT_DISPOSITION};
use secrecy::{ExposeSecret, SecretString};
use serde::{
    Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use url::Url;

use super::{ClientError, read, send, unreachable};
use crate::{
    model::wire::{Order, Page, Paging},
    services::outbound::endpoint,
};

/// Verifying a long chain is the slowest call.
const TIMEOUT: Duration = Duration::from_secs(600);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(6 * 3600);
const PAGE: usize = 500;

pub struct AdminClient {
    pub http: reqwest::Client,
    pub url: Url,
    pub token: SecretString,
}

/// A file that is still arriving.
pub struct Download(reqwest::Response);

impl Download {
    pub async fn next(&mut self) -> Result<Option<Bytes>, ClientError> {
        self.0.chunk().await.map_err(unreachable)
    }
}

impl AdminClient {
    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, ClientError> {
        send(self.call(Method::GET, path), TIMEOUT).await
    }

    pub async fn query<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &impl Serialize,
    ) -> Result<T, ClientError> {
        send(self.call(Method::GET, path).query(query), TIMEOUT).await
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        body: &impl Serialize,
    ) -> Result<T, ClientError> {
        send(self.call(Method::POST, path).json(body), TIMEOUT).await
    }

    pub async fn delete<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, ClientError> {
        send(self.call(Method::DELETE, path), TIMEOUT).await
    }

    /// Up to `limit` items, and whether there are more.
    pub async fn list<T: DeserializeOwned>(
        &self,
        list: &str,
        filter: &impl Serialize,
        order: Order,
        limit: usize,
    ) -> Result<(Vec<T>, bool), ClientError> {
        let mut items = Vec::new();
        let mut cursor = None;
        loop {
            let paging =
                Paging { limit: Some(PAGE.min(limit - items.len())), cursor, order: Some(order) };
            let page: Page<T> =
                send(self.call(Method::GET, &[list]).query(filter).query(&paging), TIMEOUT).await?;
            items.extend(page.items);
            cursor = page.next_cursor;
            if cursor.is_none() || items.len() >= limit {
                return Ok((items, cursor.is_some()));
            }
        }
    }

    pub async fn download(
        &self,
        list: &str,
        filter: &impl Serialize,
        format: &impl Serialize,
    ) -> Result<Download, ClientError> {
        let call = self.call(Method::GET, &[list]).query(filter).query(format);
        let reply = call.timeout(DOWNLOAD_TIMEOUT).send().await.map_err(unreachable)?;
        let status = reply.status();
        if status.is_success() && reply.headers().contains_key(CONTENT_DISPOSITION) {
            return Ok(Download(reply));
        }
        read::<IgnoredAny>(reply).await.and(Err(ClientError::Unexpected(status)))
    }

    fn call(&self, method: Method, path: &[&str]) -> reqwest::RequestBuilder {
        let url = endpoint(&self.url, &[&["admin", "v1"], path].concat());
        self.http.request(method, url).bearer_auth(self.token.expose_secret())
    }
}
