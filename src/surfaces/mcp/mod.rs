//! The MCP gateway: Streamable HTTP at `/mcp/{name}`, in front of a server whose credentials only
//! sayso holds.

mod access;
mod cancellation;
mod exchange;
mod headers;
mod relay;
mod reply;
mod session;
mod upstream;

use std::{sync::Arc, time::Duration};

use axum::{
    Router,
    body::Body,
    extract::State,
    response::{IntoResponse, Response},
    routing::post,
};
use http::{HeaderMap, StatusCode, request::Parts};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use self::{
    access::Access,
    cancellation::Waiters,
    exchange::Exchange,
    reply::{Reply, json},
    upstream::Upstream,
};
use super::http::{Problem, read_body};
use crate::{
    app::App,
    services::{
        cache::Cache,
        config::McpServer,
        mcp::{
            self,
            frame::{self, FromClient, ToolCall},
            tools::Catalog,
        },
    },
};

/// What all held calls may take together, beyond what each has free.
const HELD_BYTES: usize = 64 << 20;
const FREE_BYTES: usize = 32 << 10;
const BYTES_FOR_A_VALUE: usize = 100;
const MAX_CATALOGS: u64 = 256;
const CATALOG_IDLE: Duration = Duration::from_secs(600);
/// A server can announce a change only while the client listens, and many clients never do.
const CATALOG_AGE: Duration = Duration::from_secs(5);
/// How long the last answers get to reach their clients when the server stops.
const LAST_WRITES: Duration = Duration::from_millis(50);
const PROBE_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Gateway {
    app: Arc<App>,
    http: reqwest::Client,
    stopping: CancellationToken,
    /// By the server's address and its session, since each session may have tools of its own.
    catalogs: Cache<Arc<Catalog>>,
    waiters: Waiters,
    calls: TaskTracker,
    memory: Arc<Semaphore>,
}

impl Gateway {
    pub fn new(app: Arc<App>, http: reqwest::Client, stopping: CancellationToken) -> Arc<Self> {
        let catalogs = Cache::with_idle_time(CATALOG_IDLE, MAX_CATALOGS);
        let (waiters, calls) = (Waiters::default(), TaskTracker::new());
        let memory = Arc::new(Semaphore::new(HELD_BYTES));
        Arc::new(Self { app, http, stopping, catalogs, waiters, calls, memory })
    }

    pub fn routes(self: &Arc<Self>) -> Router {
        let methods = post(receive).get(relay::listen).delete(relay::end_session);
        Router::new().route("/mcp/{name}", methods).with_state(self.clone())
    }

    /// Resolves once the server is told to stop and every running call has its outcome.
    pub async fn drained(self: Arc<Self>) {
        self.stopping.cancelled().await;
        self.calls.close();
        if !self.calls.is_empty() {
            self.calls.wait().await;
            tokio::time::sleep(LAST_WRITES).await;
        }
    }

    /// A call stays in memory while it waits or runs, as text and parsed.
    fn reserve_memory(
        &self,
        bytes: usize,
        call: &ToolCall,
    ) -> Result<OwnedSemaphorePermit, Problem> {
        let needed = 3 * bytes + BYTES_FOR_A_VALUE * call.params().count_values();
        // A single call within `body_bytes` must always fit, so its share is capped.
        let share = needed.saturating_sub(FREE_BYTES).min(HELD_BYTES) as u32;
        let permit = self.memory.clone().try_acquire_many_owned(share);
        permit.map_err(|_| Problem::overloaded("large calls"))
    }

    async fn catalog(&self, access: &Access) -> Arc<Catalog> {
        let new = async { Arc::new(Catalog::with_max_age(CATALOG_AGE)) };
        self.catalogs.get_or_make(&access.upstream.identity(), new).await
    }
}

/// Tries a server for `sayso doctor`, and calls no tool.
pub async fn probe(http: &reqwest::Client, server: &Arc<McpServer>) -> Result<(), String> {
    let greeting = Upstream::new(http, server, None, &HeaderMap::new()).greet();
    match tokio::time::timeout(PROBE_TIMEOUT, greeting).await {
        Ok(answered) => answered.map_err(|failure| failure.cause().to_owned()),
        Err(_) => Err("the MCP server did not answer in time".to_owned()),
    }
}

async fn receive(
    State(gateway): State<Arc<Gateway>>,
    access: Access,
    head: Parts,
    body: Body,
) -> Result<Response, Problem> {
    let body = read_body(body, access.config.limits.body_bytes.get() as usize).await?;
    // A slow sender must not outlast the removal of its token.
    access.confirm(&gateway.app)?;
    let parsed = str::from_utf8(&body)
        .map_err(|_| frame::invalid(None, "the body is not UTF-8"))
        .and_then(|text| Ok((FromClient::parse(text.trim_ascii())?, text)))
        .and_then(|(message, text)| {
            headers::check(&head.headers, &message)?;
            Ok((message, text))
        });
    let (message, text) = match parsed {
        Ok(parsed) => parsed,
        Err(refusal) => return Ok(json(StatusCode::BAD_REQUEST, refusal)),
    };
    let (reply, response) = Reply::new(&head.headers);
    match message {
        FromClient::Call(call) => {
            let memory = gateway.reserve_memory(text.len(), &call)?;
            let name = frame::client_name(call.params());
            let exchange = Exchange::open(&gateway, access, reply, &call.id, name).await;
            let work = async move {
                exchange.supervise(mcp::handle_call(&exchange, call, exchange.cancelled())).await;
                drop(memory);
            };
            gateway.calls.spawn(work.in_current_span());
        }
        FromClient::Task(asked) => {
            let exchange = Exchange::open(&gateway, access, reply, &asked.id, None).await;
            let work = async move {
                let handling = mcp::handle_task_request(&exchange, asked, exchange.cancelled());
                exchange.supervise(handling).await;
            };
            gateway.calls.spawn(work.in_current_span());
        }
        FromClient::Request(request) if request.method == "initialize" => {
            return Ok(relay::initialize(&access, request).await);
        }
        FromClient::Request(request) => {
            tokio::spawn(relay::request(gateway, access, request, reply).in_current_span());
        }
        FromClient::Cancellation(id) => {
            if cancellation::cancel_held(&gateway, &access, &id).await? {
                return Ok(StatusCode::ACCEPTED.into_response());
            }
            return Ok(relay::notice(&access, Some("notifications/cancelled"), text).await);
        }
        FromClient::Notification(method) => {
            return Ok(relay::notice(&access, Some(&method), text).await);
        }
        FromClient::Answer => return Ok(relay::notice(&access, None, text).await),
    }
    // The body holds a share of the memory that all bodies may take, which no wait should keep.
    drop((body, head));
    Ok(response.await)
}
