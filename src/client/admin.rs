//! The admin API, as the operator commands call it.

use std::time::Duration;

use http::Method;
use secrecy::{ExposeSecret, SecretString};
use serde::{Serialize, de::DeserializeOwned};
use url::Url;

use super::{ClientError, send};
use crate::{
    outbound::endpoint,
    wire::{Order, Page, Paging},
};

/// Verifying a long chain is the slowest call.
const TIMEOUT: Duration = Duration::from_secs(600);
const PAGE: usize = 500;

pub struct AdminClient {
    pub http: reqwest::Client,
    pub url: Url,
    pub token: SecretString,
}

impl AdminClient {
    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, ClientError> {
        send(self.call(Method::GET, path), TIMEOUT).await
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
        let (mut items, mut cursor) = (Vec::new(), None);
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

    fn call(&self, method: Method, path: &[&str]) -> reqwest::RequestBuilder {
        let url = endpoint(&self.url, &[&["admin", "v1"], path].concat());
        self.http.request(method, url).bearer_auth(self.token.expose_secret())
    }
}
