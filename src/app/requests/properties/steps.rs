//! What can happen in a history, and how often.

use std::time::Duration;

use proptest::{collection::vec, option, prelude::*, sample::select};

use crate::model::lifecycle::Attempt;

pub const TIERS: [&str; 4] = ["viewer", "operator", "manager", "admin"];
pub const OPERATOR: usize = 1;

/// In seconds.
pub const DEFAULT_EXPIRES: u64 = 100;
pub const REFUND_EXPIRES: u64 = 60;
pub const VALID_FOR: u64 = 30;
pub const STOP_LIFETIME: u64 = 24 * 3600;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Who {
    Stranger,
    /// Listed, with no tier.
    Guest,
    Viewer,
    Operator,
    Manager,
    Admin,
}

impl Who {
    pub const LISTED: [Self; 5] =
        [Self::Guest, Self::Viewer, Self::Operator, Self::Manager, Self::Admin];

    pub fn email(self) -> String {
        format!("{self:?}@example.com").to_lowercase()
    }

    pub fn slack_id(self) -> String {
        format!("U{self:?}").to_uppercase()
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Tool {
    Allowed,
    Denied,
    /// An allow rule names it, and `[tools]` says that it is destructive.
    Destructive,
    Unruled,
    /// Its rule differs between editions.
    Refund,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Ruling {
    Allow,
    Deny,
    Ask { tier: usize, self_approval: bool },
}

/// The parts of the configuration that a restart can change.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Edition {
    pub refunds: Ruling,
    pub manager_is_demoted: bool,
}

impl Edition {
    pub fn tier(self, who: Who) -> Option<usize> {
        match who {
            Who::Stranger | Who::Guest => None,
            Who::Viewer => Some(0),
            Who::Operator => Some(1),
            Who::Manager => Some(if self.manager_is_demoted { 0 } else { 2 }),
            Who::Admin => Some(3),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Pause {
    pub tools: Vec<Tool>,
    pub requester: Option<Who>,
    pub expires_in: Option<u64>,
    pub callback: bool,
    pub run: Option<u8>,
}

#[derive(Debug, Clone)]
pub struct Click {
    pub who: Who,
    pub in_slack: bool,
    pub approve: bool,
    /// It does not approve, and sends the call back instead of rejecting it.
    pub asks: bool,
    /// A position, which wraps around. `None` is every pending call.
    pub call: Option<usize>,
    pub stale: bool,
    pub stop: bool,
}

#[derive(Debug, Clone)]
pub enum Act {
    Click(Click),
    AgentCancel,
    AdminCancel,
    AgentRead,
    Callback(Attempt),
}

#[derive(Debug, Clone)]
pub enum Step {
    Submit(Pause),
    /// Concurrent acts on one request. `age` counts back from the newest.
    Act {
        age: usize,
        acts: Vec<Act>,
    },
    Wait(Duration),
    /// Until the newest request's deadline, or a microsecond before it.
    WaitForDeadline {
        just_before: bool,
    },
    Sweep,
    Restart(Option<Edition>),
}

pub fn history() -> impl Strategy<Value = (Edition, Vec<Step>)> {
    (edition(), vec(step(), 0..80))
}

/// Histories that random steps seldom produce.
pub fn rare_histories() -> [(Edition, Vec<Step>); 3] {
    let edition = |refunds| Edition { refunds, manager_is_demoted: false };
    let asking = edition(Ruling::Ask { tier: OPERATOR, self_approval: false });
    let refund = |callback, run| {
        let tools = vec![Tool::Refund];
        Step::Submit(Pause { tools, requester: None, expires_in: None, callback, run })
    };
    let click = |approve, asks, stop| {
        let click = Click {
            who: Who::Admin,
            in_slack: false,
            approve,
            asks,
            call: None,
            stale: false,
            stop,
        };
        Step::Act { age: 0, acts: vec![Act::Click(click)] }
    };
    let (approve, ask_back, stop) =
        (click(true, false, false), click(false, true, false), click(false, false, true));

    let denial_before_two_approvals_arrive = vec![
        refund(true, None),
        approve.clone(),
        refund(false, None),
        approve,
        Step::Restart(Some(edition(Ruling::Deny))),
        Step::Act { age: 0, acts: vec![Act::AgentRead] },
        Step::Act { age: 1, acts: vec![Act::Callback(Attempt::Accepted)] },
    ];
    let question_then_a_stop_that_runs_out = vec![
        refund(false, Some(0)),
        ask_back,
        refund(false, Some(0)),
        stop.clone(),
        Step::Wait(Duration::from_secs(STOP_LIFETIME)),
        refund(false, Some(0)),
    ];
    let stop_while_another_call_waits = vec![refund(false, Some(0)), refund(false, Some(0)), stop];
    [
        (asking, denial_before_two_approvals_arrive),
        (asking, question_then_a_stop_that_runs_out),
        (asking, stop_while_another_call_waits),
    ]
}

fn step() -> impl Strategy<Value = Step> {
    let age = select(vec![0, 0, 0, 0, 1, 1, 2, 3]);
    prop_oneof![
        9 => pause().prop_map(Step::Submit),
        4 => race().prop_map(|acts| Step::Act { age: 0, acts }),
        20 => (age, vec(act(), 1..=2)).prop_map(|(age, acts)| Step::Act { age, acts }),
        2 => select(vec![1, 10, VALID_FOR, VALID_FOR, STOP_LIFETIME]).prop_map(|s| Step::Wait(Duration::from_secs(s))),
        2 => any::<bool>().prop_map(|just_before| Step::WaitForDeadline { just_before }),
        1 => Just(Step::Sweep),
        3 => option::weighted(0.8, edition()).prop_map(Step::Restart),
    ]
}

/// Two people of high tiers click on one call, which chance alone seldom brings about.
fn race() -> impl Strategy<Value = Vec<Act>> {
    (click(), click(), 0..3usize).prop_map(|(first, second, position)| {
        let aim = |who, click| Act::Click(Click { who, call: Some(position), ..click });
        vec![aim(Who::Manager, first), aim(Who::Admin, second)]
    })
}

fn edition() -> impl Strategy<Value = Edition> {
    let ask = (OPERATOR..TIERS.len(), any::<bool>())
        .prop_map(|(tier, self_approval)| Ruling::Ask { tier, self_approval });
    let refunds = prop_oneof![5 => ask, 1 => Just(Ruling::Allow), 2 => Just(Ruling::Deny)];
    (refunds, prop::bool::weighted(0.3))
        .prop_map(|(refunds, manager_is_demoted)| Edition { refunds, manager_is_demoted })
}

fn pause() -> impl Strategy<Value = Pause> {
    let others = select(vec![Tool::Allowed, Tool::Denied, Tool::Destructive, Tool::Unruled]);
    let tools = vec(prop_oneof![Just(Tool::Refund), others], 1..=3);
    let requester = option::weighted(0.8, select(vec![Who::Manager, Who::Admin]));
    let expires_in = option::weighted(0.3, 1..2 * DEFAULT_EXPIRES);
    let run = option::weighted(0.5, 0..3u8);
    (tools, requester, expires_in, prop::bool::weighted(0.6), run).prop_map(
        |(tools, requester, expires_in, callback, run)| Pause {
            tools,
            requester,
            expires_in,
            callback,
            run,
        },
    )
}

fn act() -> impl Strategy<Value = Act> {
    let attempts =
        vec![Attempt::Accepted, Attempt::Failed("503".into()), Attempt::Refused("410".into())];
    prop_oneof![
        24 => click().prop_map(Act::Click),
        1 => Just(Act::AgentCancel),
        1 => Just(Act::AdminCancel),
        4 => Just(Act::AgentRead),
        4 => select(attempts).prop_map(Act::Callback),
    ]
}

fn click() -> impl Strategy<Value = Click> {
    use Who::*;
    let who = select(vec![Stranger, Guest, Viewer, Operator, Manager, Manager, Admin, Admin]);
    let chance = prop::bool::weighted;
    let call = option::weighted(0.7, 0..3usize);
    (who, chance(0.5), chance(0.7), chance(0.5), call, chance(0.08), chance(0.12)).prop_map(
        |(who, in_slack, approve, asks, call, stale, stop)| Click {
            who,
            in_slack,
            approve,
            asks: asks && !approve,
            call,
            stale,
            stop,
        },
    )
}
