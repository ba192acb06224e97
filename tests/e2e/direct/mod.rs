//! Resuming a framework through its own endpoint, without ever running a tool twice.

mod config;
mod follow_ups;
mod lapses;
mod retries;
mod unknown;

use crate::harness::*;
use crate::stand_in::frameworks::{Kind::*, *};

const ALL: [Kind; 6] = [Laravel, AnviaStudio, BoxLangGateway, Genie, LangGraph, AgUi];

/// sayso, with the agent `support` resumed directly at an endpoint.
struct Scene {
    app: Sayso,
    endpoint: Endpoint,
}

impl Scene {
    async fn start(kind: Kind) -> Self {
        Self::start_with(kind, &[], "").await
    }

    /// `keys` are more keys of the agent.
    async fn start_with(kind: Kind, chats: &[Chat], keys: &str) -> Self {
        let scene = Self::with_endpoint_down(kind, chats, keys).await;
        scene.endpoint.listen();
        scene
    }

    async fn with_endpoint_down(kind: Kind, chats: &[Chat], keys: &str) -> Self {
        let endpoint = Endpoint::down(kind);
        let bearer = format!("resume_headers.Authorization = 'Bearer {API_KEY}'");
        let (format, path, own_keys) = match kind {
            Laravel => ("laravel", "/chat/{thread}", bearer),
            AnviaStudio => ("anvia", "/agents/ops/runs", String::new()),
            BoxLangGateway => (
                "boxlang",
                "/~bxai/gateway.bxm/interactions/{call}/decisions",
                format!("gateway_secret = '{GATEWAY_SECRET}'"),
            ),
            AgUi => ("ag-ui", "/agent", String::new()),
            Genie => ("genie", "/approve", bearer),
            LangGraph => (
                "langchain",
                "/threads/{thread}/runs/wait",
                format!("assistant_id = '{ASSISTANT}'\nresume_headers.x-api-key = '{API_KEY}'"),
            ),
        };
        let config = format!(
            "[agents.support]\nformat = '{format}'\ndirect = true\nresume_url = '{}{path}'\n\
             {own_keys}\n{keys}",
            endpoint.url
        );
        Self { app: Sayso::in_chats(chats, &config).await, endpoint }
    }

    /// The framework pauses under this id, in a thread of the same name, and sayso is told.
    async fn pauses(&self, id: &str) -> Request {
        self.pauses_with(id, json!({})).await
    }

    async fn pauses_with(&self, id: &str, extra: Value) -> Request {
        let submission = json!({"pause": self.endpoint.pauses(id), "thread": id});
        self.app.agent().asks(submission.with(extra)).await
    }

    async fn approved(&self, id: &str) -> Request {
        self.app.api(OTTO).approves(&self.pauses(id).await).await
    }

    /// Waits until sayso has stopped trying, and returns the delivery.
    async fn ends_as(&self, request: &Request, status: &str) -> Value {
        let ended = async || {
            let delivery = self.app.agent().reads(request).await["delivery"].clone();
            Some(delivery).filter(|delivery| delivery["status"] != "pending")
        };
        let delivery = eventually("the delivery to end", ended).await;
        assert_eq!(delivery["status"], status, "{:?}: {delivery}", self.endpoint.kind);
        delivery
    }

    /// Asserts how many tries reached the endpoint, and how many tools it ran.
    #[track_caller]
    fn assert_counts(&self, tries: usize, executions: usize) {
        let counts = (self.endpoint.tries().len(), self.endpoint.executions());
        assert_eq!(counts, (tries, executions), "{:?}: tries, executions", self.endpoint.kind);
    }

    async fn retries(&self, request: &Request, body: Value) -> Reply {
        self.app.api("ops").posts(&format!("/deliveries/{}/retry", request.id()), body).await
    }
}

/// Plays a scenario against each of these endpoints, all at once.
async fn against(kinds: &[Kind], scenario: impl AsyncFn(Kind)) {
    futures_util::future::join_all(kinds.iter().map(|&kind| scenario(kind))).await;
}
