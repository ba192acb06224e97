//! An agent's resume endpoint: it records every try and answers from a script.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use serde_json::{Value, json};
use standardwebhooks::Webhook;

use super::{Json, Loopback, Request, clock, eventually, secret_of};

#[derive(Clone, Copy)]
pub enum Answer {
    Status(u16),
    /// 503 with `Retry-After` in seconds.
    RetryAfter(u64),
    Redirect(&'static str),
    /// 200, after this long.
    Slow(Duration),
}

#[derive(Clone, Debug)]
pub struct Callback {
    pub at: Instant,
    /// The same moment, in seconds since 1970.
    received_at: i64,
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Callback {
    pub fn id(&self) -> &str {
        self.headers["webhook-id"].to_str().expect("an ASCII id")
    }

    pub fn is_signed_with(&self, secret: &str) -> bool {
        // The library's `verify` reads the real time, so its two checks are made here.
        let header = |name: &str| self.headers[name].to_str().expect("an ASCII header");
        let sent_at: i64 = header("webhook-timestamp").parse().expect("a number of seconds");
        let expected = Webhook::new(secret)
            .and_then(|key| key.sign(self.id(), sent_at, self.body.as_bytes()))
            .expect("a signature");
        sent_at.abs_diff(self.received_at) <= 300
            && header("webhook-signature").split(' ').any(|signature| signature == expected)
    }

    /// The decided request, once the signature and the envelope are checked.
    #[track_caller]
    pub fn request(&self) -> Request {
        let event: Value = serde_json::from_str(&self.body).expect("a JSON callback");
        assert!(
            self.is_signed_with(&secret_of(event["data"]["agent"].text())),
            "badly signed: {self:?}"
        );
        event.assert_has(json!({"type": "request.decided", "data": {"status": "decided"}}));
        assert!(event["timestamp"].time() >= event["data"]["created_at"].time());
        Request(event["data"].clone())
    }
}

struct Script {
    next: VecDeque<Answer>,
    otherwise: Answer,
    tries: Vec<Callback>,
    read: usize,
}

#[derive(Clone)]
pub struct ResumeEndpoint {
    pub url: String,
    script: Arc<Mutex<Script>>,
}

impl ResumeEndpoint {
    pub async fn start() -> Self {
        let port = Loopback::bind().await;
        let script = Script {
            next: VecDeque::new(),
            otherwise: Answer::Status(200),
            tries: Vec::new(),
            read: 0,
        };
        let endpoint = Self { url: port.url.clone(), script: Arc::new(Mutex::new(script)) };
        port.serve(Router::new().fallback(receive).with_state(endpoint.clone()));
        endpoint
    }

    pub fn answers_next(&self, answers: impl IntoIterator<Item = Answer>) {
        self.script().next.extend(answers);
    }

    pub fn answers_from_now_on(&self, answer: Answer) {
        self.script().otherwise = answer;
    }

    /// Waits for a try that the test has not seen yet.
    pub async fn next_try(&self) -> Callback {
        eventually("a callback", async || {
            let mut script = self.script();
            let callback = script.tries.get(script.read).cloned()?;
            script.read += 1;
            Some(callback)
        })
        .await
    }

    /// The request in the next try.
    pub async fn hears(&self) -> Request {
        self.next_try().await.request()
    }

    pub fn tries(&self) -> Vec<Callback> {
        self.script().tries.clone()
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().expect("no panic under the lock")
    }
}

async fn receive(
    State(endpoint): State<ResumeEndpoint>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let answer = {
        let mut script = endpoint.script();
        let received_at = clock::now().timestamp();
        script.tries.push(Callback {
            at: clock::instant(),
            received_at,
            path: uri.to_string(),
            headers,
            body,
        });
        script.next.pop_front().unwrap_or(script.otherwise)
    };
    match answer {
        Answer::Status(status) => {
            StatusCode::from_u16(status).expect("a status code").into_response()
        }
        Answer::RetryAfter(wait) => {
            (StatusCode::SERVICE_UNAVAILABLE, [("retry-after", wait.to_string())]).into_response()
        }
        Answer::Redirect(path) => Redirect::temporary(path).into_response(),
        Answer::Slow(delay) => {
            tokio::time::sleep(delay).await;
            StatusCode::OK.into_response()
        }
    }
}
