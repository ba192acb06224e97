//! Finds the people who get a request's card in their own chat.

use std::collections::BTreeSet;

use futures_util::future::join_all;

use super::{App, Visibility};
use crate::{
    model::{
        domain::{
            call::Call,
            id::RequestId,
            notice::{Destination, Notice, NoticeStatus, Platform, Recipients},
            part::Part,
            person::{Person, Surface},
            request::Request,
        },
        lifecycle::Draft,
    },
    services::{apis::PlatformError, config::Config, directory::Found},
};

/// The most people who get the card of one call.
const MAX_APPROVERS: usize = 20;
const MAX_GROUP_MEMBERS: usize = 100;
const LOOK_UPS_AT_ONCE: usize = 10;
/// After this many tries, someone who cannot be looked up counts as out of reach.
const MAX_FAILURES: u32 = 2;

/// One pass over one request.
struct Search<'a> {
    app: &'a App,
    config: &'a Config,
    request: &'a Request,
    /// Each call, by position, with a place to send it.
    places: Vec<(usize, Destination)>,
    errors: Vec<PlatformError>,
}

impl App {
    /// Runs whenever the request changes, and when a card could not be posted to someone.
    pub async fn find_recipients(&self, id: &RequestId, failures: u32) -> anyhow::Result<()> {
        let (request, config) = (self.request(Visibility::All, id).await?, self.config());
        let mut search = Search {
            app: self,
            config: &config,
            request: &request,
            places: vec![],
            errors: vec![],
        };
        search.find_requester(failures >= MAX_FAILURES).await;
        search.find_approvers().await;
        let Search { places, errors, .. } = search;
        let step = |draft: &mut Draft| {
            draft.send_on(&places);
            Ok(())
        };
        let (request, ()) = self.update(Visibility::All, id, step).await?;

        let temporary = errors.iter().find(|error| error.is_temporary());
        if let Some(error) = temporary.filter(|_| failures < MAX_FAILURES) {
            return Err(error.clone().into());
        }
        for to in request.destinations.iter().filter(|to| to.platform == Platform::Direct) {
            let notice = notice_of(&request, to, errors.first());
            if request.notice(to).is_none_or(|stored| stored.error != notice.error) {
                notice.error.iter().for_each(|error| tracing::warn!("{error}"));
                self.save_notice(id, notice).await?;
            }
        }
        // Those who were missed get their card once the directory answers again.
        temporary.map_or(Ok(()), |error| Err(error.clone().into()))
    }

    /// The calls that were sent here. A person's own chat keeps only those that they may see today.
    pub async fn part_for(
        &self,
        request: &Request,
        to: &Destination,
    ) -> Result<Option<Part>, PlatformError> {
        let part = Part::whole(request.clone());
        let seen = match to.person() {
            Some(_) => self.owner_of(to).await?.and_then(|owner| part.seen_by(&owner)),
            None => Some(part),
        };
        Ok(seen.and_then(|part| part.sent_to(to)))
    }

    /// The person whose own chat this is, with the role that they would have there.
    pub async fn owner_of(&self, to: &Destination) -> Result<Option<Person>, PlatformError> {
        let Some(email) = to.person() else { return Ok(None) };
        let Found::Member(identity) = self.account(to.platform, email).await? else {
            return Ok(None);
        };
        let person = self.role(&self.config(), &identity).await?.person;
        Ok((person.actor == email).then_some(person))
    }
}

impl<'a> Search<'a> {
    fn calls_for(&self, recipients: Recipients) -> Vec<(usize, &'a Call)> {
        let (request, to) = (self.request, Destination::direct(recipients));
        let calls = request.calls.iter().enumerate();
        let calls =
            Vec::from_iter(calls.filter(|(_, it)| request.destinations_of(it).contains(&to)));
        if calls.iter().any(|(_, call)| call.is_pending()) { calls } else { Vec::new() }
    }

    /// The agent names the requester, so they get only the calls that they may see.
    async fn find_requester(&mut self, is_last_try: bool) {
        let (request, calls) = (self.request, self.calls_for(Recipients::Requester));
        let chats = match request.requested_by() {
            Some(email) if !calls.is_empty() => self.chats_of(&[email]).await,
            Some(_) | None => Vec::new(),
        };
        let mut needs_others = Vec::new();
        for &(position, call) in &calls {
            let mut is_enough = false;
            for (to, person) in chats.iter().filter(|it| request.may_see_call(call, &it.1).is_ok())
            {
                self.places.push((position, to.clone()));
                is_enough |= is_reached(request, to) && settles_alone(request, call, person);
            }
            needs_others.extend((!is_enough).then_some((position, call)));
        }
        let is_unsure = !is_last_try && self.errors.iter().any(PlatformError::is_temporary);
        if is_unsure || !needs_others.iter().any(|(_, call)| call.is_pending()) {
            return;
        }
        let policy = &self.config.policy;
        for to in policy.default_channel.iter().filter_map(|it| policy.channels.get(it)).flatten() {
            let is_same = *to == Destination::direct(Recipients::Requester);
            let to = if is_same { Destination::direct(Recipients::Approvers) } else { to.clone() };
            self.places.extend(needs_others.iter().map(|(position, _)| (*position, to.clone())));
        }
    }

    async fn find_approvers(&mut self) {
        let (request, calls) = (self.request, self.calls_for(Recipients::Approvers));
        if calls.is_empty() {
            return;
        }
        // For each call, the people who have its card.
        let mut asked = Vec::from_iter(calls.iter().map(|(_, call)| {
            let reached = request.destinations_of(call).iter().filter(|to| is_reached(request, to));
            let people = reached.filter_map(Destination::person);
            BTreeSet::from_iter(people.map(str::to_owned))
        }));
        for some in self.candidates().await.chunks(LOOK_UPS_AT_ONCE) {
            for (to, person) in
                self.chats_of(&Vec::from_iter(some.iter().map(String::as_str))).await
            {
                for (&(position, call), asked) in calls.iter().zip(&mut asked) {
                    let has_room = asked.len() < MAX_APPROVERS || asked.contains(&person.actor);
                    if has_room && request.call_waits_for(call, &person) {
                        asked.extend(is_reached(request, &to).then(|| person.actor.clone()));
                        self.places.push((position, to.clone()));
                    } else if !call.is_pending() && request.may_see_call(call, &person).is_ok() {
                        self.places.push((position, to.clone()));
                    }
                }
            }
            let mut waiting = calls.iter().zip(&asked).filter(|((_, call), _)| call.is_pending());
            if waiting.all(|(_, asked)| asked.len() >= MAX_APPROVERS) {
                break;
            }
        }
    }

    /// Those whom the file lets decide, lowest tier first, and then the members of directory groups.
    async fn candidates(&mut self) -> Vec<String> {
        let people = &self.config.people;
        let listed = people.by_email.values().map(|it| people.as_person(it, Surface::Api));
        let mut listed = Vec::from_iter(listed.filter(|person| self.request.waits_for(person)));
        listed.sort_by(|one, other| one.tier.cmp(&other.tier));
        let mut candidates = Vec::from_iter(listed.into_iter().map(|person| person.actor));
        for (platform, id) in people.groups.values().flat_map(|group| &group.ids) {
            match self.app.directory.members(*platform, id, MAX_GROUP_MEMBERS).await {
                Ok(members) => candidates.extend(members),
                Err(error) => self.errors.push(error),
            }
        }
        let mut seen = BTreeSet::new();
        candidates.retain(|email| seen.insert(email.clone()));
        candidates
    }

    /// Each of these people's own chats, with the role that they would have there.
    async fn chats_of(&mut self, emails: &[&str]) -> Vec<(Destination, Person)> {
        let mut places = Vec::new();
        for email in emails {
            places
                .extend(self.app.directory.platforms().map(|it| Destination::own_chat(it, email)));
        }
        let owners = join_all(places.iter().map(|to| self.app.owner_of(to))).await;
        let mut chats = Vec::new();
        for (to, found) in places.into_iter().zip(owners) {
            match found {
                Ok(owner) => chats.extend(owner.map(|owner| (to, owner))),
                Err(error) => self.errors.push(error),
            }
        }
        chats
    }
}

fn is_reached(request: &Request, to: &Destination) -> bool {
    request.notice(to).is_none_or(|it| it.status != NoticeStatus::Failed)
}

fn settles_alone(request: &Request, call: &Call, person: &Person) -> bool {
    request.requirement(call).is_some_and(|terms| {
        terms.is_eligible(person, request.requested_by()).is_ok() && terms.is_met_by(&[person])
    })
}

/// The cards have notices of their own, so this one only tells of a call that nobody got.
fn notice_of(request: &Request, to: &Destination, cause: Option<&PlatformError>) -> Notice {
    let is_unsent = |call: &Call| {
        let sent = request.destinations_of(call);
        let mut people = sent.iter().filter_map(Destination::person);
        let has_approver = people.any(|email| {
            Some(email) != request.requested_by()
                || request.requirement(call).is_some_and(|terms| terms.self_approval)
        });
        call.is_pending() && sent.contains(to) && !has_approver
    };
    if *to == Destination::direct(Recipients::Requester) || !request.calls.iter().any(is_unsent) {
        return Notice { status: NoticeStatus::None, ..Notice::pending(to) };
    }
    let advice = "check that someone other than the requester may, and run `sayso doctor`";
    let cause = cause.map_or(advice.to_owned(), ToString::to_string);
    let error = Some(format!("nobody who may decide was found in chat: {cause}"));
    Notice { status: NoticeStatus::Failed, error, ..Notice::pending(to) }
}
