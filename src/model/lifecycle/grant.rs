//! Creating a grant (a standing approval), and using it to approve a later call.

use super::{Draft, ParsedCall, RawCalls};
use crate::model::domain::{
    audit::{Detail, GrantFacts, PersonSnapshot, sha256_hex},
    call::{Resolution, Via},
    grant::{Grant, GrantScope, Offer, Term},
    id::GrantId,
    json::{Json, RawJson},
    person::Person,
    refusal::Refusal,
    request::Context,
};
use crate::model::facts::ParsedKeys;

impl Draft<'_> {
    /// Returns the lookup key of each grant that could approve a pending call, with its position.
    pub fn grant_keys(&self) -> Vec<(usize, String)> {
        let offers = self.request.calls.iter().enumerate().flat_map(|(position, call)| {
            self.request.offers(call).into_iter().map(move |offer| (position, offer))
        });
        let offers: Vec<_> = offers.collect();
        let Some(Ok(RawCalls { calls, .. })) = (!offers.is_empty()).then(|| self.raw_calls())
        else {
            return Vec::new();
        };
        let key = |(at, offer): (usize, Offer)| (at, self.grant_key(at, offer, &calls[at]));
        offers.into_iter().map(key).collect()
    }

    /// Approves the call if the grant is unexpired and its giver could still give it. The caller
    /// must have found the grant by one of the call's keys.
    pub fn use_grant(&mut self, position: usize, grant: &Grant, giver: &Person) {
        let is_live = grant.expires_at.is_none_or(|end| self.now < end);
        let offer = self.offer(position, grant.term, Some(grant.scope()), giver);
        if is_live && offer.is_ok() && giver.actor == grant.giver.actor {
            self.relies_on.push(grant.id.clone());
            let settlement = self.settlement(Via::Grant, vec![giver.actor.clone()], None);
            let giver = PersonSnapshot::of(giver, grant.created_at, None);
            self.settle_by(position, Resolution::Approved, settlement, vec![giver]);
        }
    }

    /// Creates the grant. The call itself is settled by the vote that `cast` records next.
    pub(super) fn give_grant(
        &mut self,
        position: usize,
        term: Term,
        scope: Option<GrantScope>,
        giver: &Person,
    ) -> Result<(), Refusal> {
        let offer = self.offer(position, term, scope, giver)?;
        let request = &self.request;
        let call = &self.request.calls[position];
        let Context { tenant, thread, requested_by, .. } = request.shown_context().clone();
        let audience = request.audience(call);
        // All calls share the thread, so the grant shows it only if its viewers may see them all.
        let shows_thread = term == Term::Session
            && request.calls.iter().all(|other| audience.is_within(&request.audience(other)));
        let mut other_rules = call.matched_rules();
        other_rules.retain(|name| !call.judgement.rules.contains(name));
        let grant = Grant {
            id: GrantId::of(&request.id, position),
            key: self.grant_key(position, offer, &self.raw_calls()?.calls[position]),
            term,
            agent: request.agent.clone(),
            tenant,
            requested_by,
            thread: if shows_thread { thread } else { None },
            tool: call.tool.clone(),
            rules: call.judgement.rules.clone(),
            other_rules,
            arguments: (offer.1 == GrantScope::Arguments).then(|| call.arguments.clone()),
            programs: if offer.1 == GrantScope::Program {
                call.judgement.programs.clone()
            } else {
                Vec::new()
            },
            folders: call.folders.clone(),
            giver: giver.clone(),
            tier: self.requirement(position).tier,
            viewers: audience.viewers,
            is_private: audience.is_private,
            epoch: request.epoch,
            masking: request.masking,
            request: request.id.clone(),
            created_at: self.now,
            expires_at: match term {
                Term::For(span) => Some(self.now + span),
                Term::Session | Term::Always => None,
            },
        };
        let entry = self.entry(Some(position), &Detail::Granted(GrantFacts::of(&grant)));
        self.audit.push(entry.by(Some(&giver.actor), Via::Person));
        self.grants.push(grant);
        self.request.calls[position].granted = Some(offer);
        Ok(())
    }

    /// Returns the matching offer, if the giver's approval alone is enough. Escalation is ignored,
    /// because it lets more people decide this request only, not later ones.
    fn offer(
        &self,
        position: usize,
        term: Term,
        scope: Option<GrantScope>,
        giver: &Person,
    ) -> Result<Offer, Refusal> {
        let call = &self.request.calls[position];
        let is_enough = call.judgement.requirement.as_ref().is_some_and(|terms| {
            terms.may_approve(giver, self.request.context.requested_by.as_deref()).is_ok()
                && terms.is_met_by(&[giver])
                && self.request.may_see_call(call, giver).is_ok()
        });
        if !is_enough {
            return Err(Refusal::GrantNotOffered);
        }
        let is_asked =
            |offer: &Offer| offer.0 == term && scope.is_none_or(|scope| scope == offer.1);
        let offer = self.request.offers(call).into_iter().find(is_asked);
        offer.ok_or(Refusal::GrantNotOffered)
    }

    fn grant_key(&self, position: usize, Offer(term, scope): Offer, parsed: &ParsedCall) -> String {
        let call = &self.request.calls[position];
        let context = &self.request.context;
        let thread = if term == Term::Session { context.thread.as_ref() } else { None };
        let keys = self.policy.tool(&call.tool).map(|tool| &tool.parsed);
        let arguments = match (scope, keys) {
            (GrantScope::Tool, _) => None,
            (GrantScope::Program, keys) => {
                let facts =
                    keys.map(|it| parsed.facts.get(it, &self.policy.programs, &parsed.arguments));
                let programs = facts.into_iter().flat_map(|facts| facts.grantable_programs());
                Some(Json::Array(programs.cloned().map(Json::String).collect()))
            }
            // A model words the description of the same command anew each time.
            (GrantScope::Arguments, Some(ParsedKeys { shell: Some(shell), .. })) => {
                let mut members = parsed.arguments.members().to_vec();
                members.retain(|(key, _)| key == shell || key != "description");
                Some(Json::Object(members).sorted())
            }
            (GrantScope::Arguments, _) => Some(parsed.arguments.sorted()),
        };
        let covered = (
            &self.request.agent,
            &context.tenant,
            &context.requested_by,
            &call.tool,
            &call.judgement.rules,
            thread,
            arguments,
        );
        let folders = Some(&parsed.facts.folders).filter(|folders| !folders.is_empty());
        let covered = folders.map_or(RawJson::of(&covered), |it| RawJson::of(&(&covered, it)));
        // Two servers may have tools of the same name.
        let server = self.request.gateway.as_ref().map_or("", |gateway| &gateway.server);
        sha256_hex([covered.text(), server].concat())
    }
}
