//! The keys of an ask rule.

use crate::{
    model::domain::{
        person::{Surface, Viewers},
        quota::{Escalation, Quota},
        requirement::Requirement,
    },
    services::config::{
        People,
        channels::channel_name,
        file::{self, File},
        place::Place,
    },
};

/// The rule's own keys, and `base` for those that it leaves out.
pub(super) fn complete(
    rule: &file::Rule,
    base: &Requirement,
    file: &File,
    people: &People,
    place: &Place,
) -> Requirement {
    let mut terms = base.clone();
    if let Some(tier) =
        rule.tier.as_ref().and_then(|name| place.at("tier").check(people.tier(name)))
    {
        terms.tier = tier;
    }
    if let Some(name) = &rule.channel {
        terms.channels = place.at("channel").check(channel_name(file, name)).into_iter().collect();
    }
    if let Some(names) = &rule.notify {
        terms.notify = people.check_names(names, People::group_or_person, &place.at("notify"));
    }
    if let Some(names) = &rule.viewers {
        if names.is_empty() {
            place.at("viewers").fail("an empty list admits nobody; leave the key out to admit all");
        }
        let named = people.check_names(names, People::group_or_person, &place.at("viewers"));
        terms.viewers = Viewers::only(Some(named));
    }
    if let Some(surfaces) = &rule.surfaces {
        if surfaces.is_empty() {
            place.at("surfaces").fail("an empty list allows none; leave the key out to allow all");
        }
        if surfaces.contains(&Surface::Sso) && file.oidc.is_none() {
            place.at("surfaces").warn("nobody can approve by \"sso\", because there is no [oidc]");
        }
        if surfaces.contains(&Surface::Sso)
            && file.oidc.as_ref().is_some_and(|it| !it.can_ask_again())
        {
            let words = "nobody can approve by \"sso\", because Google cannot be made to ask for a \
                         sign-in again; use \"console\"";
            place.at("surfaces").warn(words);
        }
        // A fresh sign-in takes nothing away from someone in the console.
        let implied = surfaces.contains(&Surface::Console).then_some(Surface::Sso);
        terms.surfaces = Some(surfaces.iter().copied().chain(implied).collect());
    }
    if let Some(grants) = &rule.grants {
        if grants.len() > 4 {
            place.at("grants").fail("each is a button, so list at most 4");
        }
        terms.grants = grants.iter().copied().collect();
    }
    let inherited = terms.quotas.pop_first().unwrap_or_default();
    terms.quotas.insert(quota(rule, inherited, file, people, place));
    terms.grant_scope = rule.grant_scope.unwrap_or(base.grant_scope);
    terms.expires = rule.expires.map_or(base.expires, |span| span.0);
    terms.valid_for = rule.valid_for.map_or(base.valid_for, |span| span.0);
    terms.remind_after = rule.remind_after.map(|span| span.0).or(base.remind_after);
    terms.self_approval = rule.self_approval.unwrap_or(base.self_approval);
    terms.require_comment = rule.require_comment.unwrap_or(base.require_comment);
    terms.private = rule.private.unwrap_or(base.private || rule.viewers.is_some());
    warn_of_idle_keys(rule, &terms, place);
    terms
}

fn quota(
    rule: &file::Rule,
    mut quota: Quota,
    file: &File,
    people: &People,
    place: &Place,
) -> Quota {
    quota.quorum = rule.quorum.map_or(quota.quorum, |quorum| quorum.get().into());
    quota.one_from_each = rule.one_from_each.unwrap_or(quota.one_from_each);
    if let Some(names) = &rule.groups {
        quota.groups = people.check_names(names, People::group, &place.at("groups"));
    }
    // A misspelt group has its own error, so it still counts as named here.
    let names_groups = !quota.groups.is_empty() || rule.groups.iter().flatten().next().is_some();
    if rule.one_from_each == Some(true) && !names_groups {
        place.at("one_from_each").fail("needs `groups`");
    }
    if let Some(file::Escalate { after, channel, groups }) = &rule.escalate {
        let place = place.at("escalate");
        if channel.is_none() && groups.is_empty() {
            place.fail("give a `channel`, `groups` or both");
        }
        quota.escalation = Some(Escalation {
            after: after.0,
            channel: (channel.as_ref())
                .and_then(|name| place.at("channel").check(channel_name(file, name))),
            groups: people.check_names(groups, People::group, &place.at("groups")),
            is_in_force: false,
        });
    }
    quota
}

fn warn_of_idle_keys(rule: &file::Rule, terms: &Requirement, place: &Place) {
    let escalate_after = rule.escalate.as_ref().map(|escalate| escalate.after);
    for (key, after) in [("remind_after", rule.remind_after), ("escalate", escalate_after)] {
        if after.is_some_and(|after| after.0 >= terms.expires) {
            place.at(key).warn("has no effect, because the request expires first");
        }
    }
    let needs_several = terms.quotas.iter().any(|quota| quota.fewest_voters() > 1);
    if rule.grants.iter().flatten().next().is_some() && (needs_several || terms.require_comment) {
        place.at("grants").warn("no grant is offered where several votes or a comment are needed");
    }
}
