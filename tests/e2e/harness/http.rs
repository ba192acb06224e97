//! HTTP plumbing for the parties that call sayso and for those that it calls.

use axum::Router;
use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder};
use serde_json::Value;
use tokio::net::TcpListener;

use super::wait::WAIT_LIMIT;
use super::{Json, Text};

pub fn http_client() -> Client {
    // Loading the system's certificates is slow, and everything here is plain HTTP on loopback.
    Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .timeout(WAIT_LIMIT)
        .build()
        .expect("an HTTP client")
}

/// A free loopback port, whose address is known before its routes are.
pub struct Loopback {
    pub url: String,
    listener: TcpListener,
}

impl Loopback {
    pub async fn bind() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        Self { url: format!("http://{}", listener.local_addr().expect("a bound port")), listener }
    }

    /// Serves until the test ends.
    pub fn serve(self, routes: Router) {
        tokio::spawn(axum::serve(self.listener, routes).into_future());
    }
}

/// The address of a server that hangs up on everyone.
pub async fn hanging_up() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
    let address = listener.local_addr().expect("a bound port").to_string();
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    address
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    pub async fn to(request: RequestBuilder) -> Self {
        let response = request.send().await.expect("sayso answers");
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            text: response.text().await.expect("a whole body"),
        }
    }

    /// The body of a reply that must have this status.
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{:.2000}", self.text);
        serde_json::from_str(&self.text).expect("a JSON body")
    }

    /// The body of an error that must have this status and the documented shape.
    #[track_caller]
    pub fn problem(&self, status: u16) -> Value {
        let problem = self.json(status);
        self.headers["content-type"]
            .to_str()
            .expect("ASCII")
            .assert_contains("application/problem+json");
        assert!(
            !problem["code"].text().is_empty() && !problem["detail"].text().is_empty(),
            "{problem}"
        );
        if matches!(status, 429 | 503) {
            assert!(self.headers.contains_key("retry-after"), "{status} without Retry-After");
        }
        problem
    }
}
