//! Which of the sums one person may see.

use crate::{
    model::{
        domain::{audience::Audience, person::Person, tally::Facet},
        policy::pattern::Pattern,
    },
    services::{
        config::Config,
        store::{StatsQuery, Store, StoreError},
    },
};

/// Leaves out the calls that the person may not see.
pub(super) async fn narrow<'a>(
    query: &mut StatsQuery<'a>,
    store: &Store,
    config: &'a Config,
    person: &Person,
) -> Result<(), StoreError> {
    let admits = |audience: &Audience| audience.viewers.admit(person).is_ok();
    let mut cohorts = store.cohorts().await?;
    cohorts.retain(|(_, cohort)| {
        cohort.viewers.admit(person).is_ok() && admits(&config.policy.audience(&cohort.rules))
    });
    query.cohorts = Some(cohorts.into_iter().map(|(digest, _)| digest).collect());
    let hidden = config.agents.values().filter(|agent| !admits(&agent.audience));
    query.hidden_agents = hidden.map(|agent| agent.name.as_str()).collect();
    Ok(())
}

/// Whether every call under this name is hidden from the person. This covers the sums whose
/// cohort does not name the rule that hides them.
pub(super) fn hides_name(config: &Config, person: &Person, facet: Facet, name: &str) -> bool {
    let mut excluding = config.policy.rules.iter().filter(|rule| {
        rule.audience.as_ref().is_some_and(|audience| audience.viewers.admit(person).is_err())
    });
    match facet {
        Facet::Rule => excluding.any(|rule| rule.name == name),
        Facet::Tool => {
            let covers = Pattern::coverage(name);
            excluding
                .any(|rule| rule.when.is_none() && rule.agents.is_none() && covers(&rule.tools))
        }
        Facet::All | Facet::Reviewer | Facet::Wait => false,
    }
}
