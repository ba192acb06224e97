//! Freezing calls, and lifting a freeze.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    App, AppError, DOUBLE_CLICK, Visibility,
    queries::{self, Viewer},
};
use crate::{
    model::{
        domain::{
            audit::{AuditEntry, Detail},
            call::Via,
            change::Change,
            delivery::DeliveryStatus,
            freeze::{Freeze, FreezeEvent},
            id::FreezeId,
            job::{Job, Task},
            mask::Masker,
            notice::Destination,
            person::Person,
            refusal::Refusal,
            text::{excerpt, list, unknown},
            time::parse_duration,
        },
        policy::{pattern::Pattern, state::CompiledFreeze},
        wire::NewFreeze,
    },
    services::{
        config::{self, Bounds, Config},
        store::{Committed, StoreError},
    },
};

const MAX_FREEZES: usize = 100;
pub const MAX_FREEZE_REASON_CHARS: usize = 300;
const MAX_NAMES: usize = 20;
const MAX_NAME_BYTES: usize = 256;
/// Requests in memory at a time. Their jobs share a commit.
const BATCH: usize = 64;

#[derive(Clone, Copy)]
pub enum Freezer<'a> {
    Person(&'a Person),
    /// A token, with the name that the audit log shows.
    Admin(&'a str, Visibility<'a>),
}

impl<'a> Freezer<'a> {
    /// Returns who to record, if they may freeze these agents. `None` stands for all agents.
    fn check(self, config: &Config, agents: Option<&[String]>) -> Result<(&'a str, Via), Refusal> {
        match self {
            Self::Person(person) => {
                config.people.may_freeze(person).map(|()| (person.actor.as_str(), Via::Person))
            }
            Self::Admin(name, visibility) => match visibility.bounds() {
                Bounds { tenants: Some(_), .. } => Err(Refusal::OutOfBounds(
                    "A freeze covers every tenant, and this token is limited to some.",
                )),
                Bounds { agents: Some(own), .. }
                    if !agents.is_some_and(|all| all.iter().all(|it| own.contains(it))) =>
                {
                    Err(Refusal::OutOfBounds(
                        "This token is limited to some agents, so a freeze must name only those.",
                    ))
                }
                Bounds { .. } => Ok((name, Via::Admin)),
            },
        }
    }
}

impl App {
    /// The freezes in force that cover an agent the caller may know of, oldest first.
    pub async fn freezes(
        &self,
        visibility: Visibility<'_>,
    ) -> Result<Vec<Arc<Freeze>>, StoreError> {
        let (state, now) = (self.fresh_policy_state().await?, self.clock.now());
        let own = visibility.bounds().agents;
        let known = state.freezes.iter().filter(|it| {
            let is_covered = |agent: &String| Pattern::coverage(agent)(&it.agents);
            it.freeze.is_in_force(now) && own.as_ref().is_none_or(|own| own.iter().any(is_covered))
        });
        Ok(known.map(|it| it.freeze.clone()).collect())
    }

    /// Once this returns, the freeze holds on every replica.
    pub async fn freeze(&self, order: &NewFreeze, by: Freezer<'_>) -> Result<Freeze, AppError> {
        let (config, _) = self.refresh_agents().await?;
        let now = self.clock.now();
        let agents = names("agents", order.agents.as_deref(), |glob| agent_name(&config, glob));
        // Permission is checked first, so that a refusal of the names lists no agents to a stranger.
        let named = agents.as_ref().map_or(order.agents.as_deref(), Option::as_deref);
        let (actor, via) = by.check(&config, named)?;
        let reason = order.reason.trim();
        if !(1..=MAX_FREEZE_REASON_CHARS).contains(&reason.chars().count()) {
            return Err(invalid(
                "reason",
                format!("say why, in 1 to {MAX_FREEZE_REASON_CHARS} characters"),
            ));
        }
        let lasts = order.lasts.as_deref().map(parse_duration).transpose();
        let freeze = Freeze {
            id: FreezeId::new(format!("frz_{}", crate::services::random::hex::<6>())),
            reason: Masker::default().text(reason),
            agents: agents?,
            tools: names("tools", order.tools.as_deref(), Ok)?,
            by: actor.to_owned(),
            created_at: now,
            ends_at: lasts.map_err(|fault| invalid("for", fault))?.map(|span| now + span),
        };
        let is_repeat = |earlier: &&Arc<Freeze>| {
            let lasts = |it: &Freeze| it.ends_at.map(|end| end.since(it.created_at));
            (&earlier.reason, &earlier.by, &earlier.agents, &earlier.tools, lasts(earlier))
                == (&freeze.reason, &freeze.by, &freeze.agents, &freeze.tools, lasts(&freeze))
                && now.since(earlier.created_at) < DOUBLE_CLICK
        };
        if matches!(by, Freezer::Person(_))
            && let Some(earlier) =
                self.fresh_policy_state().await?.freezes_in_force(now).find(is_repeat)
        {
            return Ok(Freeze::clone(earlier));
        }
        let compiled = CompiledFreeze::new(freeze.clone()).map_err(Refusal::Invalid)?;
        let entry = AuditEntry::new(now, &Detail::Frozen(&freeze)).by(Some(actor), via);
        let jobs = self.freeze_jobs(&compiled, &FreezeEvent::Began);
        if self.store.add_freeze(&freeze, MAX_FREEZES, entry, jobs).await? != Committed::Yes {
            let words = format!("There are {MAX_FREEZES} freezes already. Lift one first.");
            return Err(Refusal::Invalid(words).into());
        }
        tracing::warn!(freeze = freeze.id.as_str(), by = actor, "a freeze is in force");
        self.notice_own_change().await;
        Ok(freeze)
    }

    /// Names the freeze's tools that have never been called. They are frozen all the same, since
    /// sayso has no list of tools.
    pub async fn freeze_warning(&self, freeze: &Freeze, by: Freezer<'_>) -> Option<String> {
        let (visibility, person) = match by {
            Freezer::Person(person) => (Visibility::All, Some(person.clone())),
            Freezer::Admin(_, visibility) => (visibility, None),
        };
        let viewer = Viewer { visibility, person, config: self.config() };
        let is_literal = |name: &&String| Pattern::new(name).is_ok_and(|it| it.is_literal());
        let mut unseen = Vec::new();
        for tool in freeze.tools.iter().flatten().filter(is_literal) {
            if !queries::has_call_of(self, &viewer, tool).await.ok()? {
                unseen.push(tool);
            }
        }
        let names = excerpt(&list(&unseen, "or"), MAX_NAME_BYTES);
        (!unseen.is_empty())
            .then(|| format!("No call of {names} is on record. Check the spelling."))
    }

    pub async fn unfreeze(&self, id: &FreezeId, by: Freezer<'_>) -> Result<Arc<Freeze>, AppError> {
        let state = self.fresh_policy_state().await?;
        let found = state.freezes.iter().find(|it| it.freeze.id == *id);
        let found = found.ok_or(AppError::NoSuchFreeze)?;
        let (actor, via) = by.check(&self.config(), found.freeze.agents.as_deref())?;
        let event = FreezeEvent::Lifted { by: actor.to_owned() };
        if self.end_freeze(found, &event, Some(actor), via).await? != Committed::Yes {
            return Err(AppError::NoSuchFreeze);
        }
        self.notice_own_change().await;
        Ok(found.freeze.clone())
    }

    /// A freeze stops counting at its end without this, which records that and lets held calls go on.
    pub(super) async fn end_expired_freezes(&self) -> Result<(), StoreError> {
        let state = self.fresh_policy_state().await?;
        for ended in state.freezes.iter().filter(|it| !it.freeze.is_in_force(self.clock.now())) {
            let _ = self.end_freeze(ended, &FreezeEvent::RanOut, None, Via::Expiry).await?;
        }
        Ok(())
    }

    /// Redraws the cards of the open requests that the freeze covers, and at its end sends their
    /// callbacks.
    pub async fn follow_freeze(&self, freeze: &Freeze, event: &FreezeEvent) -> anyhow::Result<()> {
        let freeze = CompiledFreeze::new(freeze.clone()).map_err(anyhow::Error::msg)?;
        for ids in self.store.unfinished_requests().await?.chunks(BATCH) {
            let mut jobs = Vec::new();
            for request in self.store.outlines(&ids.iter().collect()).await? {
                if !request.calls.iter().any(|call| freeze.covers(&request.agent, &call.tool)) {
                    continue;
                }
                let in_chat = request.destinations.iter().filter(|to| to.platform.is_chat());
                let is_owed = request.delivery.status == DeliveryStatus::Pending;
                let callback = (is_owed && *event != FreezeEvent::Began).then_some(Task::Deliver);
                let tasks = in_chat.cloned().map(Task::UpdateCard).chain(callback);
                jobs.extend(tasks.map(|task| Job::new(&request, task, self.clock.now())));
            }
            let _ = self.store.commit(Change { jobs, ..Change::default() }).await?;
        }
        Ok(())
    }

    async fn end_freeze(
        &self,
        ended: &CompiledFreeze,
        event: &FreezeEvent,
        actor: Option<&str>,
        via: Via,
    ) -> Result<Committed, StoreError> {
        let id = &ended.freeze.id;
        let entry = AuditEntry::new(self.clock.now(), &Detail::Unfrozen(&ended.freeze));
        let jobs = self.freeze_jobs(ended, event);
        let committed = self.store.remove_freeze(id, entry.by(actor, via), jobs).await?;
        if committed == Committed::Yes {
            tracing::info!(freeze = id.as_str(), "a freeze has ended");
        }
        Ok(committed)
    }

    /// So that the next page shows the change. It is stored whether or not this read succeeds.
    async fn notice_own_change(&self) {
        let _ = self.fresh_policy_state().await;
    }

    fn freeze_jobs(&self, freeze: &CompiledFreeze, event: &FreezeEvent) -> Vec<Job> {
        let channels = affected_channels(&self.config(), freeze);
        let places = channels.iter().map(Some).chain([None]);
        places.map(|to| Job::of_freeze(&freeze.freeze, event, to, self.clock.now())).collect()
    }
}

/// The chat channels to which a call that the freeze covers could be sent.
fn affected_channels(config: &Config, freeze: &CompiledFreeze) -> BTreeSet<Destination> {
    let policy = &config.policy;
    let agents = config.agents.values().filter(|it| Pattern::coverage(&it.name)(&freeze.agents));
    let rules = policy.rules.iter().filter(|rule| {
        Pattern::may_overlap(&rule.agents, &freeze.agents)
            && Pattern::may_overlap(&rule.tools, &freeze.tools)
    });
    let names = (agents.flat_map(|agent| &agent.channel))
        .chain(rules.flat_map(|rule| &rule.requirement.channels))
        .chain(&policy.default_channel);
    let destinations = names.filter_map(|name| policy.channels.get(name)).flatten();
    destinations.filter(|to| to.platform.is_chat()).cloned().collect()
}

fn invalid(field: &str, fault: impl std::fmt::Display) -> AppError {
    Refusal::Invalid(format!("{field}: {fault}")).into()
}

fn names(
    field: &str,
    typed: Option<&[String]>,
    resolve: impl Fn(String) -> Result<String, String>,
) -> Result<Option<Vec<String>>, AppError> {
    let Some(typed) = typed else { return Ok(None) };
    if !(1..=MAX_NAMES).contains(&typed.len()) || typed.iter().any(|it| it.len() > MAX_NAME_BYTES) {
        let limits = format!("1 to {MAX_NAMES} names of up to {MAX_NAME_BYTES} bytes");
        return Err(invalid(field, format!("give {limits}, or leave it out to freeze all")));
    }
    let checked = typed.iter().map(|name| {
        let glob = config::glob(name)?;
        Pattern::new(&glob)?;
        resolve(glob)
    });
    checked.collect::<Result<_, _>>().map(Some).map_err(|fault| invalid(field, fault))
}

/// A mistyped name is refused, since the freeze would be acknowledged and hold nothing.
fn agent_name(config: &Config, glob: String) -> Result<String, String> {
    let pattern = Pattern::new(&glob)?;
    match config.agents.keys().find(|name| pattern.matches(name)) {
        Some(name) if pattern.is_literal() => Ok(name.clone()),
        Some(_) => Ok(glob),
        None => Err(unknown("agent", &glob, config.agents.keys())),
    }
}
