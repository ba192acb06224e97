//! Under any order of verdicts, edits and reloads, no route gives a call's text to an outsider.

use std::collections::BTreeSet;

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    strategy::ValueTree,
    test_runner::{self, RngAlgorithm, TestRng, TestRunner},
};

use super::*;
use crate::stand_in::slack::Slack;

/// Each with their only group. Ada is in both, and does the deciding.
const READERS: [(&str, &str); 2] = [(MIA, "finance"), (SOL, "security")];

/// Each asks about the calls whose `kind` is its name, in a channel of the same name.
const RULES: [&str; 2] = ["home", "money"];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Setting {
    Absent,
    Open,
    For(&'static str),
}

#[derive(Debug, Clone)]
enum Step {
    /// The kind of each call, and the verdict that a second rule gives it.
    Submit(Vec<(&'static str, &'static str)>),
    Decide(Index, &'static str),
    Edit(Index, &'static str),
    Reload([Setting; 2]),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let kind = || select(vec!["home", "money", "other"]);
    let verdict = select(vec!["ask", "ask", "ask", "deny", "allow"]);
    let setting = || {
        let limited = READERS.map(|(_, group)| Setting::For(group));
        select([[Setting::Absent, Setting::Open], limited].concat())
    };
    let step = prop_oneof![
        3 => vec((kind(), verdict), 1..4).prop_map(Step::Submit),
        2 => (any::<Index>(), select(vec!["approve", "reject", "grant"]))
            .prop_map(|(call, action)| Step::Decide(call, action)),
        2 => (any::<Index>(), kind()).prop_map(|(call, kind)| Step::Edit(call, kind)),
        3 => [setting(), setting()].prop_map(Step::Reload),
    ];
    vec(step, 24)
}

fn policy(settings: [Setting; 2]) -> String {
    let mut rules = vec![
        "{ name = 'deny', when = 'args.verdict == \"deny\"', verdict = 'deny' }".to_owned(),
        "{ name = 'allow', when = 'args.verdict == \"allow\"', verdict = 'allow' }".to_owned(),
    ];
    for (name, setting) in RULES.into_iter().zip(settings) {
        let viewers = match setting {
            Setting::Absent => continue,
            Setting::Open => String::new(),
            Setting::For(group) => format!(", viewers = ['{group}']"),
        };
        let keys = format!("when = 'args.kind == \"{name}\"', channel = '{name}'{viewers}");
        rules.push(format!("{{ name = '{name}', verdict = 'ask', {keys} }}"));
    }
    let defaults = "defaults = { channel = 'approvals', grants = ['1h'] }";
    format!(
        "{STAFF}\nchannels = {{ home = {{}}, money = {{}} }}\n{defaults}\nrules = [{}]",
        rules.join(", ")
    )
}

/// What the test expects of one call.
struct Known {
    request: usize,
    /// Part of its id, tool, arguments, reason and comments, and of its request's summary.
    word: String,
    revision: u32,
    rules: BTreeSet<usize>,
    /// The groups that its rules have named since it was submitted.
    groups: BTreeSet<&'static str>,
    was_never_open: bool,
    /// While it waits, a new rule can come to match it.
    is_settled: bool,
}

struct World {
    app: Sayso,
    chat: Chat,
    settings: [Setting; 2],
    requests: Vec<Request>,
    calls: Vec<Known>,
}

impl World {
    async fn take(&mut self, step: &Step) {
        match step {
            Step::Submit(calls) => self.submit(calls).await,
            Step::Reload(settings) => {
                self.app.reload_with(&policy(*settings)).await;
                self.settings = *settings;
                for call in &mut self.calls {
                    for &rule in &call.rules {
                        if let Setting::For(group) = settings[rule] {
                            call.groups.insert(group);
                        }
                    }
                }
            }
            Step::Decide(..) | Step::Edit(..) if self.calls.is_empty() => {}
            Step::Decide(call, action) => {
                let decision = match *action {
                    "grant" => json!({"action": "approve", "grant": "1h"}),
                    action => json!({"action": action}),
                };
                self.decide(call.index(self.calls.len()), decision).await;
            }
            Step::Edit(call, kind) => {
                let at = call.index(self.calls.len());
                let arguments =
                    json!({"kind": kind, "verdict": "ask", "edited": self.calls[at].word});
                if self.decide(at, json!({"action": "edit", "arguments": arguments})).await {
                    self.calls[at].revision += 1;
                    self.judge(at, kind);
                }
            }
        }
    }

    async fn submit(&mut self, kinds: &[(&str, &str)]) {
        let mut calls = Vec::new();
        let mut summary = String::new();
        for (kind, verdict) in kinds {
            let at = self.calls.len();
            let word = format!("okapi{at}x");
            let arguments = json!({"kind": kind, "verdict": verdict, "note": word});
            calls.push(json!({"id": word, "tool": word, "arguments": arguments, "reason": word}));
            summary += &word;
            self.calls.push(Known {
                request: self.requests.len(),
                word,
                revision: 1,
                rules: BTreeSet::new(),
                groups: BTreeSet::new(),
                was_never_open: false,
                is_settled: *verdict == "deny",
            });
            self.judge(at, kind);
            self.calls[at].was_never_open = !self.calls[at].groups.is_empty();
        }
        let submission = json!({"calls": calls, "summary": summary, "thread": summary});
        self.requests.push(self.app.agent().asks(submission).await);
    }

    fn judge(&mut self, at: usize, kind: &str) {
        let Some(rule) = RULES.iter().position(|name| *name == kind) else { return };
        if self.settings[rule] != Setting::Absent {
            self.calls[at].rules.insert(rule);
        }
        if let Setting::For(group) = self.settings[rule] {
            self.calls[at].groups.insert(group);
        }
    }

    /// Returns whether it was accepted. The call may be settled already.
    async fn decide(&self, at: usize, decision: Value) -> bool {
        let Known { request, word, revision, .. } = &self.calls[at];
        let decision = decision.with(json!({"comment": word, "revision": revision}));
        let decisions = json!({"decisions": {word: decision}});
        self.app.api(ADA).decides(&self.requests[*request], decisions).await.status == 200
    }

    /// Returns how many times a call was rightly hidden.
    async fn check(&self, consoles: &[Browser]) -> usize {
        let mut hidden = 0;
        for ((person, group), console) in READERS.into_iter().zip(consoles) {
            let mut text =
                readable(&self.app, console, person, &Vec::from_iter(&self.requests)).await;
            for command in ["pending", "grants"] {
                text += &self.chat.person(person).asks(command).await.text;
            }
            for call in &self.calls {
                if call.groups.iter().all(|named| *named == group) {
                    // An edit can bring a call under a rule whose restriction is newer than the call.
                    if call.revision == 1 && call.is_settled {
                        text.assert_contains(&call.word);
                    }
                    continue;
                }
                let path = format!("/requests/{}/details", self.requests[call.request].id());
                let details = self.app.api(person).posts(&path, json!({"call": call.word})).await;
                details.problem(403);
                details.text.assert_lacks(&call.word);
                text.assert_lacks(&call.word);
                hidden += 1;
            }
        }
        let for_ada = self.app.api(ADA).gets("/requests").await.text;
        let in_channels = format!("{:?}", self.chat.messages());
        for call in &self.calls {
            for_ada.assert_contains(&call.word);
            assert!(!(call.was_never_open && in_channels.contains(&call.word)), "{}", call.word);
        }
        hidden
    }
}

async fn run(seed: u8) -> usize {
    let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let mut runner = TestRunner::new_with_rng(test_runner::Config::default(), rng);
    let steps = steps().new_tree(&mut runner).expect("steps").current();
    println!("seed {seed}: {steps:?}");
    let chat = Slack::start().await.chat();
    let settings = [Setting::For("security"), Setting::Open];
    let app = Sayso::in_chat(&chat, &policy(settings)).await;
    let consoles = [app.console(MIA).await, app.console(SOL).await];
    let mut world = World { app, chat, settings, requests: Vec::new(), calls: Vec::new() };
    let mut hidden = 0;
    for step in &steps {
        // Each policy is checked once, with all that happened under it.
        if matches!(step, Step::Reload(_)) {
            hidden += world.check(&consoles).await;
        }
        world.take(step).await;
    }
    hidden + world.check(&consoles).await
}

#[tokio::test]
async fn nobody_outside_a_calls_audience_reads_its_text() {
    let hidden = futures_util::future::join_all([1, 2, 3, 4].map(run)).await;
    assert!(hidden.iter().all(|count| *count > 0), "a run hid nothing: {hidden:?}");
}
