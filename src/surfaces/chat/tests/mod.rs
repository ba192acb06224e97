//! Real requests in every state, drawn for both platforms.

mod gallery;
mod properties;

use std::{
    cell::Cell,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
    time::Duration,
};

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::{slack::blocks, teams::adaptive};
use crate::{
    app::{Actor, App, ContextReader, Submitted, Visibility},
    model::{
        domain::{
            context::CallContext,
            grant::Term,
            json::Json,
            named::named_enum,
            notice::Destination,
            part::Part,
            person::{Identity, Surface},
            request::Request,
            time::Timestamp,
        },
        lifecycle::{Ballot, CallRef, Canceller, Choice, DecisionKind, SeenOn},
        signing::webhook::WebhookSecret,
    },
    services::{clock::Clock, config::Config, directory::Directory, store::Store},
    surfaces::cards::{Card, Console, Dialog, EditForm, PageSize, Target, Verb},
};

named_enum! {
    State {
        Waiting = "waiting", PartVoted = "part-voted", Edited = "edited", Granted = "granted",
        Rejected = "rejected", AskedBack = "asked-back", AskedAgain = "asked-again",
        Stopped = "stopped", Expired = "expired", Withdrawn = "withdrawn"
    }
}

named_enum! { Platform { Slack = "slack", Teams = "teams" } }

const MIA: &str = "mia@example.com";

/// The use cases on a database of their own, under a clock that stands still.
struct Scene {
    runtime: Runtime,
    app: App,
    time: Arc<AtomicI64>,
    submitted: Cell<usize>,
    _removed_on_drop: TempDir,
}

impl Scene {
    /// `tools` holds the `[tools]` tables of a configuration.
    fn new(tools: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let database = folder.path().join("sayso.db");
        let secrets = [7, 8].map(|byte| WebhookSecret::encode(&[byte; 32]));
        // No job runs here, so nothing calls the resume_url.
        let toml = format!(
            "database = 'sqlite:{}'
             public_url = 'https://sayso.example.com'
             agents.support = {{ secret = '{}', resume_url = 'https://agent.example/resume' }}
             agents.billing = {{ secret = '{}' }}
             people = [{{ email = '{MIA}', tier = 'manager' }}, {{ email = 'ada@example.com', tier = 'admin' }}]
             rules = [
               {{ name = 'lookups', tools = ['get_*'], verdict = 'allow' }},
               {{ name = 'changes', agents = ['support'], tools = ['[!g]*'], verdict = 'ask', grants = ['session', '1h'] }},
               {{ name = 'four-eyes', agents = ['billing'], tools = ['[!g]*'], verdict = 'ask', quorum = 2 }},
             ]
             {tools}",
            database.display(),
            secrets[0],
            secrets[1],
        );
        let config = Config::parse(&toml, Path::new("sayso.toml")).unwrap();
        let start = Timestamp::EPOCH + Duration::from_secs(1_800_000_000);
        let time = Arc::new(AtomicI64::new(start.0));
        let read = time.clone();
        let clock = Clock(Arc::new(move || Timestamp(read.load(Relaxed))));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let app = runtime.block_on(async {
            let store = Store::open(&config.database).await.unwrap();
            let app = App::new(config, store, Directory::default(), clock);
            app.apply_startup_config().await.unwrap();
            app
        });
        Self { runtime, app, time, submitted: Cell::new(0), _removed_on_drop: folder }
    }

    fn submit(&self, agent: &str, submission: &Value) -> Request {
        let config = self.app.config();
        let key = self.submitted.replace(self.submitted.get() + 1).to_string();
        let body = submission.to_string();
        let parsed = serde_json::from_str(&body).unwrap();
        let agent = &config.agents[agent];
        let submitted = self.app.submit(&config, agent, &key, body.as_bytes(), parsed, None);
        let (Submitted::Created(request) | Submitted::Repeated(request)) =
            self.runtime.block_on(submitted).unwrap();
        self.current(&request)
    }

    fn current(&self, request: &Request) -> Request {
        self.runtime.block_on(self.app.request(Visibility::All, &request.id)).unwrap()
    }

    /// The request after its first call has reached the state, in a run of its own that began with
    /// a look-up. `None` for a call that policy settles, or that can have no grant.
    fn request_in(&self, state: State, submission: &Value) -> Option<Request> {
        let run = json!(format!("run-{}", self.submitted.get()));
        let agent =
            if matches!(state, State::PartVoted | State::Edited) { "billing" } else { "support" };
        let mut submission = submission.clone();
        let mut lookup = json!({"calls": [{"tool": "get_customer"}]});
        lookup["tenant"] = submission["tenant"].clone();
        for key in ["run", "thread"] {
            (submission[key], lookup[key]) = (run.clone(), run.clone());
        }
        if state == State::Expired {
            submission["expires_in"] = 1.into();
        }
        self.submit(agent, &lookup);
        let request = self.submit(agent, &submission);
        let decide = |kind, comment: Option<&str>| {
            let comment = comment.map(str::to_owned);
            let choices =
                vec![Choice { call: CallRef::Position(0), revision: Some(1), kind, comment }];
            let stop = state == State::Stopped;
            let ballot = Ballot { choices, rest: None, stop, seen_on: SeenOn::Whole };
            self.runtime.block_on(self.app.decide(&request.id, &mia(), &ballot)).unwrap();
        };
        let call = &request.calls[0];
        match state {
            _ if !call.is_pending() => return None,
            State::Waiting => {}
            State::PartVoted => decide(DecisionKind::Approve, None),
            State::Edited => decide(DecisionKind::Edit(edited(call.arguments.parse())), None),
            State::Granted if request.offers(call).is_empty() => return None,
            State::Granted => decide(DecisionKind::Grant(Term::Session, None), None),
            State::Rejected | State::Stopped => decide(DecisionKind::Reject, Some("Not this way.")),
            State::AskedBack | State::AskedAgain => {
                decide(DecisionKind::Ask, Some("Did the customer ask for this?"));
            }
            State::Expired => {
                let later = Timestamp(self.time.load(Relaxed)) + Duration::from_secs(2);
                self.time.store(later.0, Relaxed);
                self.runtime.block_on(self.app.sweep()).unwrap();
            }
            State::Withdrawn => {
                decide(DecisionKind::Approve, None);
                let cancel = self.app.cancel(Visibility::All, &request.id, Canceller::Admin("ops"));
                self.runtime.block_on(cancel).unwrap();
            }
        }
        Some(match state {
            State::AskedAgain => self.submit(agent, &submission),
            _ => self.current(&request),
        })
    }

    fn context(&self, request: &Request) -> CallContext {
        let Some(call) = request.calls.iter().find(|call| call.is_pending()) else {
            return CallContext::default();
        };
        let anywhere = Destination::email();
        let context = self.app.call_context(request, call, ContextReader::Channel(&anywhere));
        self.runtime.block_on(context).unwrap()
    }

    /// A Slack message or a Teams activity.
    fn card(&self, platform: Platform, request: &Request, context: &CallContext) -> Value {
        let fits = |card: &Card| match platform {
            Platform::Slack => blocks::fits(card),
            Platform::Teams => adaptive::fits(&adaptive::activity(card, false)),
        };
        let config = self.app.config();
        let part = Part::whole(request.clone());
        let card = Card::fitting(&part, &[], context, Console::of(&config), fits, 0);
        match platform {
            Platform::Slack => {
                json!({"text": card.headline, "blocks": blocks::render(&card.blocks)})
            }
            Platform::Teams => adaptive::activity(&card, false),
        }
    }

    /// Every page of the first call's Details.
    fn details(&self, platform: Platform, request: &Request, context: &CallContext) -> Vec<Value> {
        let (actor, call) = (mia(), CallRef::Position(0));
        let details = self.app.details(&request.id, &actor, &call, false);
        let (request, details) = self.runtime.block_on(details).unwrap();
        let mut pages = Vec::new();
        loop {
            let page = Dialog::details(&request, &details, context, pages.len(), platform.page());
            let page = platform.dialog(&page);
            let is_last = !page.to_string().contains("Next page");
            pages.push(page);
            if is_last {
                return pages;
            }
        }
    }
}

impl Platform {
    fn page(self) -> PageSize {
        match self {
            Self::Slack => blocks::PAGE_SIZE,
            Self::Teams => adaptive::PAGE_SIZE,
        }
    }

    fn dialog(self, dialog: &Dialog) -> Value {
        match self {
            Self::Slack => blocks::modal(dialog, ""),
            Self::Teams => adaptive::dialog(dialog, false),
        }
    }

    /// Every form and list that the first call's buttons can open, other than Details.
    fn forms(self, request: &Request) -> Vec<Value> {
        let (call, part) = (&request.calls[0], Part::whole(request.clone()));
        let target = Target(0, call.revision);
        let grant = request.offers(call).first().copied();
        let forms = [
            Dialog::confirm(request, 0, grant, Verb::Confirm(target, grant)),
            Dialog::question(request, 0),
            Dialog::reject(&part, Some(target)),
            Dialog::list(&part, 0),
        ];
        let edit = EditForm::of(call).map(|form| Dialog::edit(request, 0, &form));
        forms.iter().chain(&edit).map(|form| self.dialog(form)).collect()
    }
}

fn mia() -> Actor<'static> {
    let identity = Identity::new(Surface::Api, MIA);
    Actor { identity, conversation: None, visibility: Visibility::All }
}

/// Changes a word in the middle of the longest text.
fn edited(arguments: Json) -> Json {
    let mut members = arguments.members().to_vec();
    let longest = members.iter_mut().max_by_key(|(_, value)| value.as_str().map(str::len));
    if let Some((_, Json::String(text))) = longest {
        let mut words = Vec::from_iter(text.split(' '));
        let middle = words.len() / 2;
        if !words[middle].contains("[hidden]") {
            words[middle] = "reviewed";
        }
        *text = words.join(" ");
    }
    Json::Object(members)
}
