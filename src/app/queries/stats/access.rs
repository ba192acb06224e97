//! Which of the sums one person may see.

use crate::{
    model::{
        domain::{audience::Audience, person::Person, tally::Facet},
        policy::pattern::Pattern,
    },
    services::{
        config::{Config, Restriction, Source},
        store::{StatsQuery, Store, StoreError, Sum},
    },
};

/// Leaves out the calls that the person may not see.
pub(super) async fn sums_for<'a>(
    query: &mut StatsQuery<'a>,
    store: &Store,
    config: &'a Config,
    person: &Person,
) -> Result<Vec<Sum>, StoreError> {
    let includes_person = |audience: &Audience| audience.viewers.check_member(person).is_ok();
    let mut cohorts = store.cohorts().await?;
    cohorts.retain(|(_, cohort)| {
        let today = config.audience_of_rules(cohort.epoch, &cohort.rules).viewers;
        cohort.viewers.and(&today).for_tenant(cohort.tenant.as_deref()).check_member(person).is_ok()
    });
    query.cohorts = Some(cohorts.into_iter().map(|(digest, _)| digest).collect());
    let mut excluding = Vec::from_iter(config.restrictions_after(0));
    excluding.retain(|(_, restriction)| !includes_person(&restriction.audience));
    for &(epoch, restriction) in &excluding {
        if let Source::Agent(name) = &restriction.source {
            query.hidden_agents.entry(epoch).or_default().push(name);
        }
    }

    // A rule names its tools by pattern, so the names to leave out are known only from the sums.
    let hidden_before = |sum: &Sum| {
        let hiding = excluding.iter().filter(|(_, it)| covers_name(it, sum.facet, &sum.name));
        hiding.map(|(epoch, _)| *epoch).max()
    };
    let mut sums = store.stats(query).await?;
    for sum in &sums {
        if let Some(epoch) = hidden_before(sum) {
            query.hidden_names.insert((sum.facet, sum.name.clone()), epoch);
        }
    }
    if !query.hidden_names.is_empty() {
        sums = store.stats(query).await?;
        sums.retain(|sum| {
            hidden_before(sum).is_none()
                || query.hidden_names.contains_key(&(sum.facet, sum.name.clone()))
        });
    }
    Ok(sums)
}

/// Whether the restriction covers every call under this name. This finds the sums whose cohort
/// does not name the rule that hides them.
fn covers_name(restriction: &Restriction, facet: Facet, name: &str) -> bool {
    let Source::Rule { name: rule, tools, agents, has_condition } = &restriction.source else {
        return false;
    };
    match facet {
        Facet::Rule => rule == name,
        Facet::Tool => !has_condition && agents.is_none() && Pattern::coverage(name)(tools),
        Facet::All
        | Facet::Reviewer
        | Facet::Wait
        | Facet::ObservingRule
        | Facet::ObservedAgent => false,
    }
}
