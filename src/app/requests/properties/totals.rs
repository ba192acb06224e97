//! Whatever happens in whatever order, each total equals a naive sum over the audit log.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
    time::Duration,
};

use futures_util::future::join_all;
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::{self, RngAlgorithm, TestRng, TestRunner},
};
use serde_json::{Value, json};

use super::database::Database;
use crate::{
    app::{Actor, App, Submitted, Visibility},
    model::{
        domain::{
            json::json,
            person::{Identity, Surface},
            request::Request,
            time::Timestamp,
        },
        lifecycle::{Ballot, Canceller, DecisionKind, Rest, SeenOn},
        signing::webhook::WebhookSecret,
        wire::Order,
    },
    services::{
        clock::Clock,
        config::Config,
        directory::Directory,
        store::{AuditQuery, Store, Window},
    },
};

const HISTORIES: u32 = 16;
const CAP: i64 = 100;
const START: Timestamp = Timestamp(1_800_000_000_000_000);
/// The spellings of two customers.
const CUSTOMERS: [&str; 4] = [r#""ana""#, r#"" ANA""#, "7", r#""7""#];
/// In seconds. `None` stands for a file without the total.
const WINDOWS: [Option<u64>; 3] = [Some(100), Some(1000), None];
const VALID_FOR: u64 = 300;

/// A customer, and an amount.
type Payment = (&'static str, i64);

#[derive(Debug, Clone)]
enum Step {
    /// Requests that arrive together.
    Submit(Vec<Vec<Payment>>),
    Approve(Index),
    Edit(Index, Payment),
    Reject(Index),
    Read(Index),
    Cancel(Index),
    /// Seconds, which may be negative.
    Wait(i64),
    Reload(Option<u64>),
    Restart(Option<u64>),
    Upkeep,
}

fn step() -> impl Strategy<Value = Step> {
    let payment =
        || (select(&CUSTOMERS[..]), prop_oneof![8 => 1..45i64, 2 => 51..70i64, 1 => -9..1i64]);
    let request = any::<Index>;
    prop_oneof![
        8 => vec(vec(payment(), 1..4), 1..4).prop_map(Step::Submit),
        4 => request().prop_map(Step::Approve),
        3 => (request(), payment()).prop_map(|(request, payment)| Step::Edit(request, payment)),
        1 => request().prop_map(Step::Reject),
        1 => request().prop_map(Step::Read),
        4 => request().prop_map(Step::Cancel),
        4 => select(&[-20, 1, 50, 100, 400, 90_000][..]).prop_map(Step::Wait),
        2 => select(&WINDOWS[..]).prop_map(Step::Reload),
        1 => select(&WINDOWS[..]).prop_map(Step::Restart),
        2 => Just(Step::Upkeep),
    ]
}

fn config(database: &str, window: Option<u64>) -> Config {
    let total = window.map(|seconds| {
        format!("totals.paid = {{ tools = ['pay'], sum = 'args.amount', per = 'args.to', window = '{seconds}s' }}")
    });
    let cap = window
        .map(|_| format!("{{ name = 'cap', when = 'totals.paid > {CAP}', verdict = 'ask' }}"));
    let text = format!(
        "database = '{database}'
         defaults = {{ expires = '600s', valid_for = '{VALID_FOR}s' }}
         agents.shop.secret = '{}'
         people = [{{ email = 'mia@example.com', tier = 'admin' }}]
         rules = [{{ name = 'small', tools = ['pay'], when = 'args.amount <= 50', verdict = 'allow' }}, {}]
         {}",
        WebhookSecret::encode(&[7; 32]),
        cap.unwrap_or_default(),
        total.unwrap_or_default(),
    );
    Config::parse(&text, Path::new("sayso.toml")).unwrap()
}

struct Run<'a> {
    app: App,
    database: &'a str,
    time: Arc<AtomicI64>,
    window: Option<u64>,
    requests: Vec<Request>,
    /// The requests whose decision the agent has been given.
    received: BTreeSet<String>,
    met: &'a RefCell<BTreeSet<&'static str>>,
}

async fn open(database: &str, window: Option<u64>, clock: Clock) -> App {
    let config = config(database, window);
    let store = Store::open(&config.database).await.unwrap();
    let app = App::new(config, store, Directory::default(), clock);
    app.apply_startup_config().await.unwrap();
    app
}

fn arguments((to, amount): Payment) -> String {
    format!(r#"{{"to":{to},"amount":{amount}}}"#)
}

fn customer(spelling: &str) -> String {
    spelling.trim_matches(['"', ' ']).to_lowercase()
}

impl Run<'_> {
    async fn submit(&self, tool: &str, payments: &[Payment]) -> Request {
        let call = |it: &Payment| json!({"tool": tool, "arguments": arguments(*it)});
        let body = json!({"calls": payments.iter().map(call).collect::<Value>()}).to_string();
        let (config, key) = (self.app.config(), uuid::Uuid::now_v7().to_string());
        let submission = serde_json::from_str(&body).unwrap();
        match self.app.submit(&config, &config.agents["shop"], &key, b"", submission, None).await {
            Ok(Submitted::Created(request)) => request,
            _ => panic!("a submission was not taken"),
        }
    }

    async fn decide(&self, index: Index, kind: DecisionKind) {
        let identity = Identity::new(Surface::Api, "mia@example.com");
        let actor = Actor { identity, conversation: None, visibility: Visibility::All };
        let rest = Some(Rest { revision: Some(1), kind, comment: None });
        let ballot = Ballot { rest, seen_on: SeenOn::Whole, ..Ballot::default() };
        // A refusal is as good a step as any.
        let _ = self.app.decide(&self.recent(index).id, &actor, &ballot).await;
    }

    fn recent(&self, index: Index) -> &Request {
        index.get(&self.requests[self.requests.len().saturating_sub(4)..])
    }

    fn hear(&mut self, request: &Request) {
        if !request.is_pending() && request.calls.iter().any(|it| it.state.is_unused_approval()) {
            self.received.insert(request.id.to_string());
        }
    }

    async fn take(&mut self, step: &Step) {
        match step {
            Step::Submit(batches) => {
                for request in join_all(batches.iter().map(|it| self.submit("pay", it))).await {
                    self.hear(&request);
                    self.requests.push(request);
                }
                self.check_cap(batches.len()).await;
            }
            Step::Approve(index) => self.decide(*index, DecisionKind::Approve).await,
            Step::Edit(index, to) => {
                self.decide(*index, DecisionKind::Edit(json(&arguments(*to)))).await
            }
            Step::Reject(index) => self.decide(*index, DecisionKind::Reject).await,
            Step::Read(index) => {
                let read = self.app.read_as_agent(Visibility::All, &self.recent(*index).id).await;
                self.hear(&read.unwrap());
            }
            Step::Cancel(index) => {
                self.app
                    .cancel(Visibility::All, &self.recent(*index).id, Canceller::Agent)
                    .await
                    .unwrap();
            }
            Step::Wait(seconds) => drop(self.time.fetch_add(seconds * 1_000_000, Relaxed)),
            Step::Reload(window) => {
                self.app.reload(config(self.database, *window)).await.unwrap();
                self.window = *window;
            }
            Step::Restart(window) => {
                self.app.close().await;
                self.app = open(self.database, *window, self.app.clock.clone()).await;
                self.window = *window;
            }
            Step::Upkeep => {
                self.app.sweep().await.unwrap();
                self.app.keep_totals(Timestamp::EPOCH).await.unwrap();
            }
        }
    }

    /// Goes through the whole log. Returns each customer's sum now, and each request that policy
    /// allowed with the sum just after it.
    async fn naive_sums(&self, window: u64) -> (BTreeMap<String, i64>, Vec<(String, i64)>) {
        let all = Window { after: None, order: Order::Ascending, limit: 100_000 };
        let rows = self.app.store.audit(&AuditQuery::default(), &all).await.unwrap().rows;
        let start = self.app.clock.now() - Duration::from_secs(window);
        let (mut counted, mut after_allowing) = (BTreeMap::new(), Vec::new());
        for row in rows {
            let (Some(request), Some(call)) = (row.request, row.call) else { continue };
            let detail: Value = serde_json::from_str(row.detail.text()).unwrap();
            if row.event == "withdrawn" && self.received.contains(&request) {
                self.met.borrow_mut().insert("handed back");
            } else if row.event == "withdrawn"
                && counted.remove(&(request.clone(), call.clone())).is_some()
            {
                self.met.borrow_mut().insert("withdrawn");
            } else if row.event == "approved" {
                // The log's own times never go back, so the time of the approval is the record's.
                let stored = self.requests.iter().find(|it| it.id.as_str() == request).unwrap();
                let stored = self.app.store.request(&stored.id).await.unwrap().unwrap();
                if stored.calls[call.parse::<usize>().unwrap()].state.settlement().unwrap().at
                    <= start
                {
                    self.met.borrow_mut().insert("left the window");
                    continue;
                }
                self.met.borrow_mut().extend((detail["revision"] != 1).then_some("edited"));
                let to = customer(&detail["arguments"]["to"].to_string());
                let amount = detail["arguments"]["amount"].as_i64().unwrap().max(0);
                counted.insert((request.clone(), call), (to.clone(), amount));
                if row.via.as_deref() == Some("policy") {
                    let sum = counted.values().filter(|it| it.0 == to).map(|it| it.1).sum();
                    after_allowing.push((request, sum));
                }
            }
        }
        let mut sums = BTreeMap::new();
        counted.into_values().for_each(|(to, amount)| *sums.entry(to).or_default() += amount);
        (sums, after_allowing)
    }

    /// None of the newest requests may have passed the cap unasked, whichever came first.
    async fn check_cap(&self, newest: usize) {
        let Some(window) = self.window else { return };
        let newest = &self.requests[self.requests.len() - newest..];
        for (request, sum) in self.naive_sums(window).await.1 {
            assert!(
                sum <= CAP || newest.iter().all(|it| it.id.as_str() != request),
                "{sum} passed"
            );
        }
        let is_capped =
            |request: &Request| request.calls.iter().any(|it| it.judgement.rules == ["cap"]);
        self.met.borrow_mut().extend(newest.iter().any(is_capped).then_some("capped"));
    }

    /// Reads each total as policy does, through a call that does not count toward it.
    async fn check_totals(&self) {
        let Some(window) = self.window else { return };
        let probes = [(CUSTOMERS[0], 0), (CUSTOMERS[2], 0)];
        let probe = self.submit("probe", &probes).await;
        let (sums, _) = self.naive_sums(window).await;
        for ((to, _), call) in probes.iter().zip(&probe.calls) {
            let read = &call.totals.as_ref().unwrap().values.values().next().unwrap().amount;
            assert_eq!(read.to_string(), sums.get(&customer(to)).unwrap_or(&0).to_string(), "{to}");
        }
    }
}

#[test]
fn each_total_equals_a_naive_sum_over_the_log() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let settings = test_runner::Config {
        cases: HISTORIES,
        failure_persistence: None,
        max_shrink_iters: 100,
        ..Default::default()
    };
    let seed = TestRng::from_seed(RngAlgorithm::ChaCha, &[2; 32]);
    let met = RefCell::default();

    let result = TestRunner::new_with_rng(settings, seed).run(&vec(step(), 20..40), |steps| {
        let database = Database::create(&runtime);
        runtime.block_on(async {
            let time = Arc::new(AtomicI64::new(START.0));
            let read = time.clone();
            let clock = Clock(Arc::new(move || Timestamp(read.load(Relaxed))));
            let app = open(&database.url, WINDOWS[0], clock).await;
            let (requests, received) = Default::default();
            let mut run = Run {
                app,
                database: &database.url,
                time,
                window: WINDOWS[0],
                requests,
                received,
                met: &met,
            };
            run.take(&Step::Submit(vec![vec![(CUSTOMERS[0], 60)]])).await;
            for step in &steps {
                run.take(step).await;
                run.check_totals().await;
            }
            run.app.close().await;
        });
        Ok(())
    });

    result.unwrap();
    let expected = ["capped", "edited", "handed back", "left the window", "withdrawn"];
    assert_eq!(Vec::from_iter(met.into_inner()), expected);
}
