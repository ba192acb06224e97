//! Who may do what and until when, worked out from the steps alone and with no product code.

use std::{collections::BTreeSet, time::Duration};

use super::steps::{
    Act, Click, DEFAULT_EXPIRES, Edition, OPERATOR, Pause, REFUND_EXPIRES, Ruling, Step, Tool,
    VALID_FOR,
};
use crate::domain::{
    call::{Call, CallStatus, Settlement, Via, Withdrawal},
    delivery::DeliveryStatus,
    refusal::Refusal,
    request::Request,
    time::Timestamp,
};

const BY_DEFAULT: Ruling = Ruling::Ask { tier: OPERATOR, self_approval: false };

pub struct Model {
    pub now: Timestamp,
    pub edition: Edition,
    pub reached: BTreeSet<String>,
    submitted: Vec<Submitted>,
}

struct Submitted {
    pause: Pause,
    under: Edition,
    deadline: Timestamp,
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
        Self { now, edition, reached: BTreeSet::new(), submitted: Vec::new() }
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
                let (under, deadline) = (self.edition, self.now + Duration::from_secs(seconds));
                self.submitted.push(Submitted { pause: pause.clone(), under, deadline });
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
        let mut reached: Vec<String> =
            refused.iter().map(|refusal| format!("refused: {}", refusal.classify().1)).collect();
        for (index, (request, submitted)) in after.iter().zip(&self.submitted).enumerate() {
            let earlier = before.get(index);
            let acts = match step {
                Step::Act { age, acts } if self.target(*age) == Some(index) => &acts[..],
                _ => &[],
            };
            for (position, call) in request.calls.iter().enumerate() {
                let (now, edition, is_new) = (self.now, self.edition, earlier.is_none());
                let scene = Scene { now, edition, submitted, position, is_new, acts };
                let was = earlier.map(|earlier| &earlier.calls[position]);
                match was.and_then(|was| was.settlement.as_ref()) {
                    Some(settled) => {
                        assert_eq!(format!("{:?}", call.settlement), format!("{:?}", Some(settled)))
                    }
                    None => reached.extend(scene.check_open_call(call)),
                }
                match (was.and_then(|was| was.withdrawal), call.withdrawal) {
                    (None, Some(cause)) => {
                        let was_delivered = earlier
                            .is_some_and(|was| was.delivery.status == DeliveryStatus::Delivered);
                        assert!(!was_delivered, "withdrawn after the agent had it");
                        scene.check_withdrawal(request, cause);
                        reached.push(format!("withdrawn: {cause}"));
                    }
                    (was, is) => assert_eq!(was, is),
                }
            }
            assert_eq!(request.is_pending(), request.calls.iter().any(Call::is_pending));
            if matches!(step, Step::Sweep) && self.now >= submitted.deadline {
                assert!(!request.is_pending(), "the sweep left a request past its deadline");
            }
            reached.push(format!("delivery {}", request.delivery.status));
        }
        self.reached.extend(reached);
    }
}

impl Scene<'_> {
    /// For a call that had not settled before the step. Returns the outcomes reached.
    fn check_open_call(&self, call: &Call) -> Vec<String> {
        let Some(settlement) = &call.settlement else {
            assert!(!self.is_new || matches!(self.ruling(), Ruling::Ask { .. }), "left to people");
            assert!(!self.clicks().any(|click| self.must_settle(click)), "a sound click was lost");
            return Vec::new();
        };
        let Settlement { status, via, by, at, .. } = settlement;
        assert!(self.justifies(settlement), "nothing justifies {settlement:?}");
        assert_eq!(*at, self.now);

        let Submitted { pause, under, .. } = self.submitted;
        let approved = (*status, *via) == (CallStatus::Approved, Via::Person);
        let by_requester = pause.requester.is_some_and(|who| *by == [who.email()]);
        let sound_clicks = self.clicks().filter(|click| self.must_settle(click)).count();
        let notable = [
            ("approved by its requester", approved && by_requester),
            ("approved after a change of policy", approved && *under != self.edition),
            ("rejected by a later policy", *via == Via::Policy && !self.is_new),
            ("clicked too late", *via == Via::Expiry && self.clicks().next().is_some()),
            ("lost a race", sound_clicks > 1),
        ];
        let notable = notable.into_iter().filter(|(_, seen)| *seen).map(|(name, _)| name.into());
        notable.chain([format!("{status} via {via}")]).collect()
    }

    fn justifies(&self, Settlement { status, via, by, .. }: &Settlement) -> bool {
        if self.now >= self.submitted.deadline {
            return (*status, *via) == (CallStatus::Expired, Via::Expiry);
        }
        let mut own_clicks = self.clicks().filter(|click| *by == [click.who.email()]);
        match (status, via) {
            (CallStatus::Approved, Via::Policy) => self.is_new && self.ruling() == Ruling::Allow,
            (CallStatus::Rejected, Via::Policy) => self.ruling() == Ruling::Deny,
            (CallStatus::Approved, Via::Person) => own_clicks.any(|click| self.approves(click)),
            (CallStatus::Rejected, Via::Person) => own_clicks.any(|click| self.rejects(click)),
            (CallStatus::Cancelled, Via::Agent) => self.saw(|act| matches!(act, Act::AgentCancel)),
            (CallStatus::Cancelled, Via::Admin) => self.saw(|act| matches!(act, Act::AdminCancel)),
            _ => false,
        }
    }

    fn check_withdrawal(&self, request: &Request, cause: Withdrawal) {
        let settlement = request.calls[self.position].settlement.as_ref();
        assert_eq!(settlement.map(|settled| settled.status), Some(CallStatus::Approved));
        let has_cause = match cause {
            Withdrawal::Cancelled => {
                self.saw(|act| matches!(act, Act::AgentCancel | Act::AdminCancel))
            }
            Withdrawal::Stopped => (self.clicks())
                .any(|click| click.stop && self.edition.tier(click.who) >= Some(OPERATOR)),
            Withdrawal::Undelivered => (request.decided_at)
                .is_some_and(|decided| self.now >= decided + Duration::from_secs(VALID_FOR)),
            Withdrawal::Restored => false,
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
        (click.stop || (!click.approve && self.covers(click))) && self.rights(click).0
    }

    /// A sound click about this call alone, which no other call's terms can get refused.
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
