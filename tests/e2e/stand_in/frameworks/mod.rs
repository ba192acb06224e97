//! The frameworks' own resume endpoints. Each holds paused runs, and counts the tools that it runs.

pub mod pauses;
pub mod resumes;
mod routes;

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::routing::post;
use serde_json::Value;
use tokio::net::TcpSocket;
use tokio_util::sync::CancellationToken;

pub use resumes::Verdict;
pub use routes::{API_KEY, ASSISTANT, GATEWAY_SECRET, gateway_signature};

use crate::harness::eventually;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Laravel,
    AnviaStudio,
    BoxLangGateway,
    Genie,
    LangGraph,
    AgUi,
}

impl Kind {
    /// A pause on one call to `refund`, under this id of the framework's.
    pub fn pause(self, id: &str) -> Value {
        match self {
            Self::Laravel => pauses::laravel(id),
            Self::AnviaStudio => pauses::anvia(id),
            Self::BoxLangGateway => pauses::boxlang_interaction(id),
            Self::Genie => pauses::genie(id),
            Self::LangGraph => pauses::langchain(id),
            Self::AgUi => pauses::ag_ui(id),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// This status, before the framework has looked at the decision.
    Refuses(u16),
    /// The decision is applied, and then the run fails.
    FailsAfterwards,
    /// The decision is applied, and the reply waits for `release`.
    Hangs,
}

#[derive(Clone, Debug)]
pub struct Try {
    pub path: String,
    pub headers: HeaderMap,
    pub text: String,
    pub body: Value,
}

#[derive(Default)]
struct Runs {
    /// By the framework's id.
    paused: HashMap<String, Value>,
    answered: HashSet<String>,
    /// The id on which the next resumed run pauses again.
    pauses_next: VecDeque<String>,
    verdicts: Vec<Verdict>,
    nonces: HashSet<String>,
    faults: VecDeque<Fault>,
    /// Sent in place of the framework's own bodies.
    replies: VecDeque<String>,
    tries: Vec<Try>,
}

#[derive(Clone)]
pub struct Endpoint {
    pub kind: Kind,
    pub url: String,
    /// Holds the port until `listen`.
    socket: Arc<Mutex<Option<TcpSocket>>>,
    runs: Arc<Mutex<Runs>>,
    released: CancellationToken,
}

impl Endpoint {
    /// One that refuses connections until `listen`.
    pub fn down(kind: Kind) -> Self {
        let socket = TcpSocket::new_v4().expect("a socket");
        socket.bind(([127, 0, 0, 1], 0).into()).expect("a free port");
        Self {
            kind,
            url: format!("http://{}", socket.local_addr().expect("a bound port")),
            socket: Arc::new(Mutex::new(Some(socket))),
            runs: Arc::default(),
            released: CancellationToken::new(),
        }
    }

    pub fn listen(&self) {
        let socket = self.socket.lock().expect("no panic under the lock").take();
        let listener = socket.expect("not listening yet").listen(128).expect("a listener");
        let routes = Router::new().fallback(post(receive)).with_state(self.clone());
        tokio::spawn(axum::serve(listener, routes).into_future());
    }

    /// Pauses a run, and returns what its application would send to sayso.
    pub fn pauses(&self, id: &str) -> Value {
        let pause = self.kind.pause(id);
        self.runs().paused.insert(id.to_owned(), pause.clone());
        pause
    }

    pub fn pauses_again_on(&self, id: &str) {
        self.runs().pauses_next.push_back(id.to_owned());
    }

    /// As after a restart, or a new prompt.
    pub fn forgets(&self, id: &str) {
        self.runs().paused.remove(id);
    }

    /// Someone decides in the framework's own interface.
    pub fn is_answered_elsewhere(&self, id: &str) {
        self.forgets(id);
        self.runs().answered.insert(id.to_owned());
    }

    pub fn suffers(&self, fault: Fault) {
        self.runs().faults.push_back(fault);
    }

    pub fn replies_with(&self, body: String) {
        self.runs().replies.push_back(body);
    }

    pub fn release(&self) {
        self.released.cancel();
    }

    /// Every decision that was applied, oldest first.
    pub fn verdicts(&self) -> Vec<Verdict> {
        self.runs().verdicts.clone()
    }

    pub fn executions(&self) -> usize {
        let ran = |verdict: &&Verdict| matches!(verdict, Verdict::Run | Verdict::RunWith(_));
        self.runs().verdicts.iter().filter(ran).count()
    }

    pub fn tries(&self) -> Vec<Try> {
        self.runs().tries.clone()
    }

    /// Waits for the try in this place, counting from 0.
    pub async fn try_number(&self, place: usize) -> Try {
        eventually("a resume", async || self.tries().into_iter().nth(place)).await
    }

    fn runs(&self) -> MutexGuard<'_, Runs> {
        self.runs.lock().expect("no panic under the lock")
    }
}

async fn receive(
    State(endpoint): State<Endpoint>,
    uri: Uri,
    headers: HeaderMap,
    text: String,
) -> (StatusCode, String) {
    let body = serde_json::from_str(&text).unwrap_or_default();
    let sent = Try { path: uri.path().to_owned(), headers, text, body };
    let (fault, status, reply) = {
        let mut runs = endpoint.runs();
        runs.tries.push(sent.clone());
        let fault = runs.faults.pop_front();
        let (status, reply) = routes::answer(endpoint.kind, &mut runs, &sent, fault);
        (fault, status, runs.replies.pop_front().unwrap_or(reply))
    };
    if fault == Some(Fault::Hangs) {
        endpoint.released.cancelled().await;
    }
    (StatusCode::from_u16(status).expect("a status code"), reply)
}
