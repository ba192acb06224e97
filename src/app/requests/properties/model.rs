//! Who may do what and until when, worked out from the steps alone and with no product code.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use super::steps::{
    Act, Click, DEFAULT_EXPIRES, Edition, OPERATOR, Pause, REFUND_EXPIRES, Ruling, STOP_LIFETIME,
    Step, Tool, VALID_FOR,
};
use crate::model::{
    domain::{
        call::{Call, CallStatus, Resolution, Settlement, Via, Withdrawal},
        delivery::DeliveryStatus,
        refusal::Refusal,
        request::Request,
        time::Timestamp,
    },
    lifecycle::Attempt,
};

const BY_DEFAULT: Ruling = Ruling::Ask { tier: OPERATOR, self_approval: false };

pub struct Model {
    pub now: Timestamp,
    pub edition: Edition,
    pub reached: BTreeSet<String>,
    submitted: Vec<Submitted>,
    /// When each run was last stopped.
    stops: BTreeMap<u8, Timestamp>,
}

struct Submitted {
    pause: Pause,
    under: Edition,
    deadline: Timestamp,
    /// Its run was stopped in the day before it was made, or at any time since.
    is_stopped: bool,
    /// It has no callback, and the agent was shown its decision in an earlier step.
    is_read: bool,
}

/// One call during one step.
struct Scene<'a> {
    now: Timestamp,
    edition: Edition,
    submitted: &'a Submitted,
    position: usize,
    is_new: bool,
    acts: &'a [Act],
}

fn ruling(edition: Edition, tool: Tool) -> Ruling {
    match tool {
        Tool::Allowed => Ruling::Allow,
        Tool::Denied => Ruling::Deny,
        Tool::Destructive | Tool::Unruled => BY_DEFAULT,
        Tool::Refund => edition.refunds,
    }
}

impl Model {
    pub fn new(edition: Edition) -> Self {
        let now = Timestamp(1_800_000_000_000_000);
        Self {
            now,
            edition,
            reached: BTreeSet::new(),
            submitted: Vec::new(),
            stops: BTreeMap::new(),
        }
    }

    pub fn target(&self, age: usize) -> Option<usize> {
        Some(self.submitted.len().checked_sub(1)?.saturating_sub(age))
    }

    pub fn prepare(&mut self, step: &Step) {
        match step {
            Step::Submit(pause) => {
                let waits = (pause.tools.iter())
                    .filter(|tool| matches!(ruling(self.edition, **tool), Ruling::Ask { .. }))
                    .map(|tool| match tool {
                        Tool::Refund => REFUND_EXPIRES,
                        _ => DEFAULT_EXPIRES,
                    });
                let seconds = waits.chain(pause.expires_in).fold(DEFAULT_EXPIRES, u64::min);
                let under = self.edition;
                let deadline = self.now + Duration::from_secs(seconds);
                let stopped_at = pause.run.and_then(|run| self.stops.get(&run));
                let is_stopped = stopped_at
                    .is_some_and(|at| self.now < *at + Duration::from_secs(STOP_LIFETIME));
                if stopped_at.is_some() && !is_stopped {
                    self.reached.insert("outlived a stop".into());
                }
                let pause = pause.clone();
                self.submitted.push(Submitted {
                    pause,
                    under,
                    deadline,
                    is_stopped,
                    is_read: false,
                });
            }
            Step::Wait(span) => self.now = self.now + *span,
            Step::WaitForDeadline { just_before } => {
                if let Some(Submitted { deadline, .. }) = self.submitted.last() {
                    self.now = self.now.max(Timestamp(deadline.0 - i64::from(*just_before)));
                }
            }
            Step::Restart(edition) => self.edition = edition.unwrap_or(self.edition),
            Step::Act { .. } | Step::Sweep => {}
        }
    }

    /// Every difference between `before` and `after` needs a cause in this step.
    pub fn check(
        &mut self,
        step: &Step,
        refused: &[Refusal],
        before: &[Request],
        after: &[Request],
    ) {
        assert_eq!(after.len(), self.submitted.len());
        self.note_stop(step, before, after);
        let mut reached: Vec<String> =
            refused.iter().map(|refusal| format!("refused: {}", refusal.classify().1)).collect();
        for (index, (request, submitted)) in after.iter().zip(&self.submitted).enumerate() {
            let earlier = before.get(index);
            let acts = match step {
                Step::Act { age, acts } if self.target(*age) == Some(index) => &acts[..],
                _ => &[],
            };
            for (position, call) in request.calls.iter().enumerate() {
                let now = self.now;
                let edition = self.edition;
                let is_new = earlier.is_none();
                let scene = Scene { now, edition, submitted, position, is_new, acts };
                let was = earlier.map(|earlier| &earlier.calls[position]);
                match was.and_then(|was| was.state.settled()) {
                    Some(settled) => {
                        assert_eq!(
                            format!("{:?}", call.state.settled()),
                            format!("{:?}", Some(settled))
                        )
                    }
                    None => reached.extend(scene.check_open_call(call)),
                }
                match (was.and_then(|was| was.state.withdrawal()), call.state.withdrawal()) {
                    (None, Some(cause)) => {
                        let was_delivered = earlier
                            .is_some_and(|was| was.delivery.status == DeliveryStatus::Delivered);
                        let is_handed_back = cause == Withdrawal::Cancelled
                            && scene.saw(|act| matches!(act, Act::AgentCancel));
                        assert!(
                            !was_delivered && (!submitted.is_read || is_handed_back),
                            "withdrawn after the agent had it"
                        );
                        if !submitted.pause.callback && earlier.is_some_and(|was| !was.is_pending())
                        {
                            reached.push("withdrawn before it was read".into());
                        }
                        scene.check_withdrawal(request, cause);
                        reached.push(format!("withdrawn: {cause}"));
                    }
                    (was, is) => assert_eq!(was, is),
                }
                if was.is_some_and(|was| was.status() == CallStatus::Approved)
                    && call.status() == CallStatus::Approved
                    && let Some(earlier) = earlier
                {
                    reached.extend(scene.check_standing_approval(earlier, step));
                }
            }
            assert_eq!(request.is_pending(), request.calls.iter().any(Call::is_pending));
            if matches!(step, Step::Sweep) && self.now >= submitted.deadline {
                assert!(!request.is_pending(), "the sweep left a request past its deadline");
            }
            reached.push(format!("delivery {}", request.delivery.status));
        }
        self.reached.extend(reached);
        self.note_reads(step, before, after);
    }

    /// Records an accepted stop, which applies to every request of its run.
    fn note_stop(&mut self, step: &Step, before: &[Request], after: &[Request]) {
        let Step::Act { age, acts } = step else { return };
        let Some(target) = self.target(*age) else { return };
        if before[target].stop || !after[target].stop {
            return;
        }
        let is_sound = |act: &Act| matches!(act, Act::Click(click) if click.stop && self.edition.tier(click.who) >= Some(OPERATOR));
        assert!(acts.iter().any(is_sound), "nobody stopped the run");
        let Some(run) = self.submitted[target].pause.run else { return };
        self.stops.insert(run, self.now);
        for (index, submitted) in self.submitted.iter_mut().enumerate() {
            submitted.is_stopped |= index != target && submitted.pause.run == Some(run);
        }
    }

    /// A read that races with the decision may or may not see it, which only the product knows.
    fn note_reads(&mut self, step: &Step, before: &[Request], after: &[Request]) {
        let (index, is_read) = match step {
            Step::Submit(_) => (before.len(), !after[before.len()].is_pending()),
            Step::Act { age, acts } if acts.iter().any(|act| matches!(act, Act::AgentRead)) => {
                let Some(target) = self.target(*age) else { return };
                let won_race = !after[target].is_pending() && !after[target].delivery.is_unread;
                (target, !before[target].is_pending() || won_race)
            }
            _ => return,
        };
        let submitted = &mut self.submitted[index];
        submitted.is_read |= is_read && !submitted.pause.callback;
    }
}

impl Scene<'_> {
    /// For a call that had not settled before the step. Returns the outcomes reached.
    fn check_open_call(&self, call: &Call) -> Vec<String> {
        let Some((status, settlement)) = call.state.settled() else {
            assert!(!self.is_new || matches!(self.ruling(), Ruling::Ask { .. }), "left to people");
            assert!(!self.submitted.is_stopped, "a call of a stopped run still waits");
            assert!(!self.clicks().any(|click| self.must_settle(click)), "a sound click was lost");
            return Vec::new();
        };
        let Settlement { via, by, at, .. } = settlement;
        assert!(self.justifies(status, settlement), "nothing justifies {status}: {settlement:?}");
        assert_eq!(*at, self.now);

        let Submitted { pause, under, .. } = self.submitted;
        let approved = (status, *via) == (Resolution::Approved, Via::Person);
        let approvers = Vec::from_iter(call.approvals().map(|vote| vote.person.actor.clone()));
        assert_eq!(approvers, if approved { by.clone() } else { Vec::new() }, "untrue votes");
        let by_requester = pause.requester.is_some_and(|who| *by == [who.email()]);
        let sound_clicks = self.clicks().filter(|click| self.must_settle(click)).count();
        let notable = [
            ("approved by its requester", approved && by_requester),
            ("approved after a change of policy", approved && *under != self.edition),
            ("rejected by a later policy", *via == Via::Policy && !self.is_new),
            ("rejected by a later stop", *via == Via::Stop && !self.is_new),
            ("clicked too late", *via == Via::Expiry && self.clicks().next().is_some()),
            ("asked back", call.question().is_some()),
            ("lost a race", sound_clicks > 1),
        ];
        let notable = notable.into_iter().filter(|(_, seen)| *seen).map(|(name, _)| name.into());
        notable.chain([format!("{status} via {via}")]).collect()
    }

    fn justifies(&self, status: Resolution, settlement: &Settlement) -> bool {
        let Settlement { via, by, is_question, .. } = settlement;
        if self.now >= self.submitted.deadline {
            return (status, *via) == (Resolution::Expired, Via::Expiry);
        }
        if self.submitted.is_stopped {
            return (status, *via) == (Resolution::Rejected, Via::Stop);
        }
        let mut own_clicks = self.clicks().filter(|click| *by == [click.who.email()]);
        match (status, via) {
            (Resolution::Approved, Via::Policy) => self.is_new && self.ruling() == Ruling::Allow,
            (Resolution::Rejected, Via::Policy) => self.ruling() == Ruling::Deny,
            (Resolution::Approved, Via::Person) => own_clicks.any(|click| self.approves(click)),
            (Resolution::Rejected, Via::Person) => {
                own_clicks.any(|click| self.rejects(click) && click.asks == *is_question)
            }
            (Resolution::Cancelled, Via::Agent) => self.saw(|act| matches!(act, Act::AgentCancel)),
            (Resolution::Cancelled, Via::Admin) => self.saw(|act| matches!(act, Act::AdminCancel)),
            _ => false,
        }
    }

    /// For a call that was approved before the step, and still is. Returns the outcome reached.
    fn check_standing_approval(&self, earlier: &Request, step: &Step) -> Option<String> {
        let is_accepted = self.saw(|act| matches!(act, Act::Callback(Attempt::Accepted)));
        if self.submitted.is_read || earlier.delivery.status == DeliveryStatus::Delivered {
            return None;
        }
        assert!(!self.submitted.is_stopped, "an unreceived approval outlived a stop");
        let is_stale = (earlier.decided_at)
            .is_some_and(|decided| self.now >= decided + Duration::from_secs(VALID_FOR));
        assert!(!(is_stale && matches!(step, Step::Sweep)), "the sweep left a stale approval");
        let is_read = self.saw(|act| matches!(act, Act::AgentRead));
        if is_read || is_accepted {
            assert!(
                !is_stale && self.ruling() != Ruling::Deny,
                "a lapsed approval was handed over"
            );
        }
        let is_first_read = is_read && !self.submitted.pause.callback && !earlier.is_pending();
        is_first_read.then(|| "read in time".to_owned())
    }

    fn check_withdrawal(&self, request: &Request, cause: Withdrawal) {
        let settled = request.calls[self.position].state.settled();
        assert_eq!(settled.map(|(resolution, _)| resolution), Some(Resolution::Approved));
        let has_cause = match cause {
            Withdrawal::Cancelled => {
                self.saw(|act| matches!(act, Act::AgentCancel | Act::AdminCancel))
            }
            Withdrawal::Denied => self.ruling() == Ruling::Deny,
            Withdrawal::Stopped if self.submitted.is_stopped => true,
            Withdrawal::Stopped => (self.clicks())
                .any(|click| click.stop && self.edition.tier(click.who) >= Some(OPERATOR)),
            Withdrawal::Undelivered => (request.decided_at)
                .is_some_and(|decided| self.now >= decided + Duration::from_secs(VALID_FOR)),
            Withdrawal::Restored | Withdrawal::Erased => false,
        };
        assert!(has_cause, "nothing justifies a withdrawal as {cause}");
    }

    fn ruling(&self) -> Ruling {
        ruling(self.edition, self.submitted.pause.tools[self.position])
    }

    /// Whether the clicker has the tier, and whether they may also approve.
    fn rights(&self, click: &Click) -> (bool, bool) {
        // A call that people were asked about stays theirs when a later policy allows it.
        let ruling = if self.ruling() == Ruling::Allow { BY_DEFAULT } else { self.ruling() };
        let Ruling::Ask { tier, self_approval } = ruling else { return (false, false) };
        let has_tier = self.edition.tier(click.who) >= Some(tier);
        let is_requester = self.submitted.pause.requester == Some(click.who);
        (has_tier, has_tier && (self_approval || !is_requester))
    }

    fn covers(&self, click: &Click) -> bool {
        let calls = self.submitted.pause.tools.len();
        !click.stale && click.call.is_none_or(|position| position % calls == self.position)
    }

    fn approves(&self, click: &Click) -> bool {
        click.approve && self.covers(click) && self.rights(click).1
    }

    fn rejects(&self, click: &Click) -> bool {
        // A stopped run could not answer, so a click that asks and stops does neither.
        let reaches = if click.stop { !click.asks } else { !click.approve && self.covers(click) };
        reaches && self.rights(click).0
    }

    /// Whether this is a valid click on this call alone, which no other call can cause to be
    /// refused.
    fn must_settle(&self, click: &Click) -> bool {
        click.call.is_some() && !click.stop && (self.approves(click) || self.rejects(click))
    }

    fn clicks(&self) -> impl Iterator<Item = &Click> {
        self.acts.iter().filter_map(|act| match act {
            Act::Click(click) => Some(click),
            _ => None,
        })
    }

    fn saw(&self, wanted: impl Fn(&Act) -> bool) -> bool {
        self.acts.iter().any(wanted)
    }
}
