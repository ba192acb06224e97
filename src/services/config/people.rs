//! Tiers, `[[people]]` and `[groups]`.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    connections::slack_id,
    entra::guid,
    file::{self, File},
    names::{self, normalise},
    place::Place,
};
use crate::model::domain::{
    notice::Platform,
    person::{Identity, Person, Surface, Tier, email},
    refusal::Refusal,
    requirement::Requirement,
    tenant,
    text::{list, unknown},
};

/// Names of tiers and groups are lower-cased, like addresses.
pub struct People {
    pub tiers: Vec<String>,
    pub by_email: BTreeMap<String, Listed>,
    /// The groups in `[groups]`, and those that are only named under `[[people]]`.
    pub groups: BTreeMap<String, Group>,
    /// The lowest tier that may freeze, and lift a freeze.
    pub freeze_tier: Tier,
    /// The address that each id on a chat platform belongs to.
    by_platform_id: BTreeMap<(Platform, String), String>,
}

#[derive(Default)]
pub struct Group {
    pub tier: Option<Tier>,
    /// Its id in each directory that holds it.
    pub ids: BTreeMap<Platform, String>,
}

pub struct Listed {
    pub email: String,
    pub tier: Option<Tier>,
    pub groups: Vec<String>,
    pub ids: BTreeMap<Platform, String>,
}

impl Group {
    pub fn is_in_directory(&self) -> bool {
        !self.ids.is_empty()
    }

    /// The directories that hold it, in words.
    pub fn directories(&self) -> String {
        let name =
            |platform: &Platform| if *platform == Platform::Teams { "Entra" } else { "Slack" };
        list(&Vec::from_iter(self.ids.keys().map(name)), "or")
    }
}

impl People {
    /// Whether nobody is listed, and no directory could supply anyone.
    pub fn is_empty(&self) -> bool {
        self.by_email.is_empty() && self.directory_groups().next().is_none()
    }

    pub fn directory_groups(&self) -> impl Iterator<Item = (&String, &Group)> {
        self.groups.iter().filter(|(_, group)| group.is_in_directory())
    }

    pub fn by_id(&self, surface: Surface, id: &str) -> Option<&Listed> {
        let Some(platform) = Platform::of(surface) else { return self.by_email.get(id) };
        self.by_email.get(self.by_platform_id.get(&(platform, id.to_owned()))?)
    }

    pub fn may_freeze(&self, person: &Person) -> Result<(), Refusal> {
        let held = person.tier.as_ref().ok_or(Refusal::NoRole)?;
        if held.rank < self.freeze_tier.rank {
            return Err(Refusal::MayNotFreeze(self.freeze_tier.name.clone()));
        }
        Ok(())
    }

    pub fn tier(&self, name: &str) -> Result<Tier, String> {
        let name = normalise(name);
        let rank = self.tiers.iter().position(|known| *known == name);
        Ok(Tier { rank: rank.ok_or_else(|| unknown("tier", &name, &self.tiers))?, name })
    }

    pub fn group(&self, name: &str) -> Result<String, String> {
        let known = Some(normalise(name)).filter(|name| self.groups.contains_key(name));
        known.ok_or_else(|| unknown("group", name, self.groups.keys()))
    }

    /// The person, with only the tier and groups that the file gives them.
    pub fn as_person(&self, listed: &Listed, surface: Surface) -> Person {
        Person {
            actor: listed.email.clone(),
            identity: Identity::new(surface, &listed.email),
            tier: self.highest_tier(listed.tier.as_ref(), &listed.groups),
            groups: listed.groups.clone(),
            is_listed: true,
        }
    }

    /// The person as a voter, on a surface where approvals are taken.
    pub fn voter(
        &self,
        listed: &Listed,
        terms: &Requirement,
        requester: Option<&str>,
    ) -> Result<Person, Refusal> {
        let surface = terms.surfaces.iter().flatten().next().copied().unwrap_or(Surface::Api);
        let person = self.as_person(listed, surface);
        terms.may_approve(&person, requester).map(|()| person)
    }

    /// The highest of a person's own tier and those of their groups.
    pub fn highest_tier(&self, own: Option<&Tier>, groups: &[String]) -> Option<Tier> {
        let of_groups = groups.iter().filter_map(|name| self.groups.get(name)?.tier.as_ref());
        of_groups.chain(own).max().cloned()
    }

    pub fn person(&self, address: &str) -> Result<String, String> {
        let known = email(address).filter(|address| self.by_email.contains_key(address));
        known.ok_or_else(|| format!("{address} is not in [[people]]"))
    }

    pub fn group_or_person(&self, name: &str) -> Result<String, String> {
        if name.contains('@') { self.person(name) } else { self.group(name) }
    }

    /// Checks a list of names with `find`, apart from those that hold `{tenant}`.
    pub(super) fn check_names(
        &self,
        names: &[String],
        find: fn(&Self, &str) -> Result<String, String>,
        place: &Place,
    ) -> BTreeSet<String> {
        place.check_each(names, |name| {
            let pattern = normalise(name);
            if !pattern.contains(tenant::PLACEHOLDER) {
                return find(self, name);
            }
            let known = if name.contains('@') {
                Vec::from_iter(self.by_email.keys())
            } else {
                Vec::from_iter(self.groups.keys())
            };
            match known.into_iter().find(|known| tenant::could_name(&pattern, known)) {
                Some(example) => drop(find(self, example)?),
                None => place.warn(format!("no name fits \"{pattern}\", so it lets nobody in")),
            }
            Ok(pattern)
        })
    }
}

pub(super) fn check(file: &File, root: &Place) -> People {
    let tiers: Vec<String> = match &file.tiers {
        Some(names) => root.at("tiers").check_each(names, check_name),
        None => ["viewer", "operator", "manager", "admin"].map(String::from).into(),
    };
    if tiers.is_empty() || BTreeSet::from_iter(&tiers).len() < tiers.len() {
        root.at("tiers").fail("list at least one tier, and each only once");
    }
    let highest = tiers.last().cloned().unwrap_or_default();
    let mut people = People {
        freeze_tier: Tier { rank: tiers.len().saturating_sub(1), name: highest },
        tiers,
        by_email: BTreeMap::new(),
        groups: BTreeMap::new(),
        by_platform_id: BTreeMap::new(),
    };
    let freeze_tier = file.freeze_tier.as_ref().map(|name| people.tier(name));
    if let Some(tier) = freeze_tier.and_then(|found| root.at("freeze_tier").check(found)) {
        people.freeze_tier = tier;
    }
    for (name, group) in &file.groups {
        let place = root.at("groups").at(name);
        let group = check_group(group, file, &people, &place);
        place.check(check_name(name));
        if people.groups.insert(normalise(name), group).is_some() {
            place.fail("another group has the same name in other letter case");
        }
    }
    for (index, person) in file.people.iter().enumerate() {
        if let Some(listed) = check_person(person, &people, &root.at("people").item(index)) {
            for name in &listed.groups {
                people.groups.entry(name.clone()).or_default();
            }
            let ids = listed.ids.clone().into_iter();
            people.by_platform_id.extend(ids.map(|id| (id, listed.email.clone())));
            people.by_email.insert(listed.email.clone(), listed);
        }
    }
    people
}

fn check_name(name: &str) -> Result<String, String> {
    let name = normalise(&names::single(name)?);
    if name.contains(tenant::PLACEHOLDER) {
        return Err(format!("\"{name}\" is for a rule to write; here, name the tenant itself"));
    }
    Ok(name)
}

fn check_group(group: &file::Group, file: &File, people: &People, place: &Place) -> Group {
    let slack = group.slack.as_ref().map(|id| match file.slack {
        Some(_) => slack_id(id, &['S'], "a Slack user group id such as S012ABCDE"),
        None => Err("needs a [slack] section".to_owned()),
    });
    let entra = group.entra.as_ref().map(|id| match file.teams {
        Some(_) => guid(id, "the group's Entra object id"),
        None => Err("needs a [teams] section".to_owned()),
    });
    Group {
        tier: group.tier.as_ref().and_then(|name| place.at("tier").check(people.tier(name))),
        ids: ids([(Platform::Slack, "slack", slack), (Platform::Teams, "entra", entra)], place),
    }
}

/// Each entry is a platform, its key in the file, and the id that was read there.
fn ids(
    given: impl IntoIterator<Item = (Platform, &'static str, Option<Result<String, String>>)>,
    place: &Place,
) -> BTreeMap<Platform, String> {
    let given = given.into_iter();
    given.filter_map(|(platform, key, id)| Some((platform, place.at(key).check(id?)?))).collect()
}

fn check_person(person: &file::Person, so_far: &People, place: &Place) -> Option<Listed> {
    let slack = person.slack.as_ref();
    let slack = slack.map(|id| slack_id(id, &['U', 'W'], "a Slack member id such as U012ABCDE"));
    let teams = person.teams.as_ref().map(|id| guid(id, "the person's Entra object id"));
    let listed = Listed {
        tier: person.tier.as_ref().and_then(|name| place.at("tier").check(so_far.tier(name))),
        groups: place.at("groups").check_each(&person.groups, check_name),
        ids: ids([(Platform::Slack, "slack", slack), (Platform::Teams, "teams", teams)], place),
        email: place.at("email").check(email(&person.email).ok_or("expected an email address"))?,
    };
    if so_far.by_email.contains_key(&listed.email) {
        place.at("email").fail(format!("{} is listed twice", listed.email));
    }
    for id in listed.ids.clone() {
        if let Some(other) = so_far.by_platform_id.get(&id) {
            place.at(id.0.as_str()).fail(format!("this id already belongs to {other}"));
        }
    }
    Some(listed)
}
