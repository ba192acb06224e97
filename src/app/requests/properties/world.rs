//! Drives the real use cases on a real store, under a clock that the test sets.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
};

use futures_util::future::join_all;
use serde_json::json;

use super::steps::{
    Act, Click, DEFAULT_EXPIRES, Edition, Pause, REFUND_EXPIRES, Ruling, TIERS, Tool, VALID_FOR,
    Who,
};
use crate::{
    app::{Actor, App, AppError, Visibility, queries::InboxFilter},
    model::{
        domain::{
            audit::{AuditRow, Head},
            delivery::DeliveryStatus,
            person::{Identity, Surface},
            queue::Place,
            refusal::Refusal,
            request::Request,
            time::Timestamp,
        },
        lifecycle::{Ballot, CallRef, Canceller, Choice, DecisionKind, Rest, SeenOn},
        signing::webhook::WebhookSecret,
        wire::{Order, RequestFilter},
    },
    services::{
        clock::Clock,
        config::Config,
        directory::Directory,
        store::{AuditQuery, CallQuery, Store, Window},
    },
};

const AGENT: &str = "support";

pub struct World {
    app: App,
    database: String,
    time: Arc<AtomicI64>,
}

impl World {
    pub async fn start(database: &str, edition: Edition, now: Timestamp) -> Self {
        let time = Arc::new(AtomicI64::new(now.0));
        let read = time.clone();
        let clock = Clock(Arc::new(move || Timestamp(read.load(Relaxed))));
        Self { app: open(database, edition, clock).await, database: database.into(), time }
    }

    pub async fn stop(&self) {
        self.app.store.close().await;
    }

    pub async fn restart(&mut self, edition: Edition) {
        self.stop().await;
        self.app = open(&self.database, edition, self.app.clock.clone()).await;
    }

    pub fn set_time(&self, now: Timestamp) {
        self.time.store(now.0, Relaxed);
    }

    pub async fn submit(&self, key: &str, pause: &Pause) {
        let config = self.app.config();
        let body = submission(pause);
        let agent = &config.agents[AGENT];
        let parsed = serde_json::from_str(&body).unwrap();
        self.app.submit(&config, agent, key, body.as_bytes(), parsed, None).await.unwrap();
    }

    /// Returns the refusals.
    pub async fn act_at_once(&self, request: &Request, acts: &[Act]) -> Vec<Refusal> {
        let results = join_all(acts.iter().map(|act| self.act(request, act))).await;
        let refusals = results.into_iter().filter_map(Result::err).map(|failure| match failure {
            AppError::Refused(refusal, _) => refusal,
            other => panic!("{other}"),
        });
        refusals.collect()
    }

    async fn act(&self, request: &Request, act: &Act) -> Result<Request, AppError> {
        let app = &self.app;
        let id = &request.id;
        match act {
            Act::Click(click) => app.decide(id, &actor(click), &ballot(click, request)).await,
            Act::AgentCancel => app.cancel(Visibility::Agent(AGENT), id, Canceller::Agent).await,
            Act::AdminCancel => app.cancel(Visibility::All, id, Canceller::Admin("ops")).await,
            Act::AgentRead => app.read_as_agent(Visibility::Agent(AGENT), id).await,
            // This mirrors the delivery job, so another act can come between the load and the
            // record.
            Act::Callback(attempt) => match app.request_to_deliver(id).await? {
                owed if owed.delivery.status == DeliveryStatus::Pending => {
                    app.record_attempt(&owed.delivery_id(), attempt).await
                }
                other => Ok(other),
            },
        }
    }

    pub async fn sweep(&self) {
        for _ in 0..100 {
            if !self.app.sweep().await.unwrap().is_zero() {
                return;
            }
        }
        panic!("the sweep never runs out of work");
    }

    /// Oldest first and as stored: reading them applies no deadline.
    pub async fn requests(&self) -> Vec<Request> {
        self.app
            .store
            .requests(
                &Visibility::All.bounds(),
                &RequestFilter::default(),
                &CallQuery::default(),
                &everything(),
            )
            .await
            .unwrap()
            .requests
    }

    /// Each person's inbox must hold what a look at every call finds, on pages of three. Returns
    /// the number of calls in the fullest.
    pub async fn check_inboxes(&self, requests: &[Request]) -> usize {
        let (app, config) = (&self.app, self.app.config());
        let mut requests = requests.to_vec();
        requests.iter_mut().for_each(|request| config.prepare_request(request));
        let mut fullest = 0;
        for who in Who::LISTED {
            let identity = Identity::new(Surface::Api, who.email());
            let person = app.resolve(&identity).await.unwrap();
            let mut expected = Vec::new();
            for request in requests.iter().filter(|it| it.expires_at > app.clock.now()) {
                let calls = request.calls.iter().enumerate();
                let own = calls.filter(|(_, call)| request.call_waits_for(call, &person));
                let place = |(position, _)| Place { request: request.id.clone(), position };
                expected.extend(own.map(place));
            }
            let (mut listed, mut after) = (Vec::new(), None);
            loop {
                let filter = InboxFilter::default();
                let page = app.inbox(&person, &filter, after.as_ref(), 3).await.unwrap();
                assert_eq!(page.total(), expected.len(), "{who:?}");
                let places = page.calls().map(|(part, position, _)| (part.id.clone(), position));
                listed.extend(places.map(|(request, position)| Place { request, position }));
                after = page.next;
                if after.is_none() {
                    break;
                }
            }
            assert_eq!(listed, expected, "{who:?}");
            fullest = fullest.max(listed.len());
        }
        fullest
    }

    pub async fn audit(&self) -> (Vec<AuditRow>, Head) {
        let store = &self.app.store;
        let rows = store.audit(&AuditQuery::default(), &everything()).await.unwrap().rows;
        (rows, store.audit_head().await.unwrap())
    }
}

fn everything<Key>() -> Window<Key> {
    Window { after: None, order: Order::Ascending, limit: 100_000 }
}

async fn open(database: &str, edition: Edition, clock: Clock) -> App {
    let config = Config::parse(&toml(database, edition), Path::new("sayso.toml")).unwrap();
    let store = Store::open(&config.database).await.unwrap();
    let app = App::new(config, store, Directory::default(), clock);
    app.apply_startup_config().await.unwrap();
    app
}

fn toml(database: &str, edition: Edition) -> String {
    let secret = WebhookSecret::encode(&[7; 32]);
    let refunds = match edition.refunds {
        Ruling::Allow => "verdict = 'allow'".to_owned(),
        Ruling::Deny => "verdict = 'deny'".to_owned(),
        Ruling::Ask { tier, self_approval } => format!(
            "verdict = 'ask', tier = '{}', self_approval = {self_approval}, \
             expires = '{REFUND_EXPIRES}s'",
            TIERS[tier]
        ),
    };
    let people = Who::LISTED.map(|who| {
        let tier = edition.tier(who).map(|rank| format!(", tier = '{}'", TIERS[rank]));
        let email = who.email();
        let slack = who.slack_id();
        format!("{{ email = '{email}', slack = '{slack}'{} }}", tier.unwrap_or_default())
    });
    let people = people.join(", ");
    // No job runs here, so nothing calls the resume_url.
    format!(
        "database = '{database}'
         defaults = {{ expires = '{DEFAULT_EXPIRES}s', valid_for = '{VALID_FOR}s' }}
         agents.{AGENT} = {{ secret = '{secret}', resume_url = 'https://agent.example/resume' }}
         tools.get_and_purge.effect = 'destructive'
         people = [{people}]
         rules = [
           {{ name = 'lookups', tools = ['get_*'], verdict = 'allow' }},
           {{ name = 'drops', tools = ['drop_*'], verdict = 'deny' }},
           {{ name = 'refunds', tools = ['issue_refund'], {refunds} }},
         ]"
    )
}

fn submission(pause: &Pause) -> String {
    let calls = pause.tools.iter().map(|tool| {
        let name = match tool {
            Tool::Allowed => "get_order",
            Tool::Denied => "drop_table",
            Tool::Destructive => "get_and_purge",
            Tool::Unruled => "send_email",
            Tool::Refund => "issue_refund",
        };
        json!({ "tool": name, "arguments": { "order": 7 } })
    });
    json!({
        "calls": Vec::from_iter(calls),
        "requested_by": pause.requester.map(|who| who.email().to_uppercase()),
        "expires_in": pause.expires_in,
        "callback": pause.callback,
        "run": pause.run.map(|number| format!("run-{number}")),
    })
    .to_string()
}

fn actor(click: &Click) -> Actor<'static> {
    let identity = if click.in_slack {
        Identity::new(Surface::Slack, click.who.slack_id())
    } else {
        Identity::new(Surface::Api, click.who.email())
    };
    Actor { identity, conversation: None, visibility: Visibility::All }
}

fn ballot(click: &Click, request: &Request) -> Ballot {
    let kind = match click {
        Click { approve: true, .. } => DecisionKind::Approve,
        Click { asks: true, .. } => DecisionKind::Ask,
        _ => DecisionKind::Reject,
    };
    let comment = click.asks.then(|| "Why?".to_owned());
    let revision = Some(if click.stale { 0 } else { 1 });
    let mut ballot = Ballot { stop: click.stop, seen_on: SeenOn::Whole, ..Ballot::default() };
    match click.call {
        Some(position) => {
            let call = CallRef::Position(position % request.calls.len());
            ballot.choices.push(Choice { call, revision, kind, comment });
        }
        None => ballot.rest = Some(Rest { revision, kind, comment }),
    }
    ballot
}
