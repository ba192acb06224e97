//! How much of each audit row one person may read.

use std::collections::HashMap;

use serde::Deserialize;

use crate::{
    model::domain::{
        audit::{AuditRow, Event, storable},
        id::RequestId,
        json::Json,
        mask::MASK,
        part::Part,
        person::Person,
    },
    services::{
        config::Config,
        store::{Store, StoreError},
    },
};

/// These keys of a `detail` name the conversation of the whole batch.
const BATCH_KEYS: &[&str] = &["thread", "run", "parent_run"];

pub(super) enum Access {
    Whole(AuditRow),
    /// Part of the row's `detail` is hidden, so its hash does not verify.
    Partial(AuditRow),
    None,
}

/// The calls that a person may see in the requests that a batch of rows refers to.
pub(super) struct Seen {
    parts: HashMap<RequestId, Part>,
    sees_tokens: bool,
}

#[derive(Deserialize)]
struct Revoked {
    id: String,
}

impl Seen {
    pub async fn load(
        store: &Store,
        config: &Config,
        person: &Person,
        rows: &[AuditRow],
    ) -> Result<Self, StoreError> {
        let ids: Vec<_> =
            rows.iter().filter_map(|row| row.request.as_deref()).map(RequestId::new).collect();
        let ids = ids.iter().collect();
        let parts = store.outlines(&ids).await?.into_iter().filter_map(|mut request| {
            config.prepare_request(&mut request);
            Some((request.id.clone(), Part::whole(request).seen_by(person)?))
        });
        Ok(Self { parts: parts.collect(), sees_tokens: sees_tokens(config, person) })
    }

    pub fn has(&self, request: &str) -> bool {
        self.parts.contains_key(&RequestId::new(request))
    }

    pub fn access(&self, row: AuditRow) -> Access {
        let Some(id) = &row.request else {
            if row.event == Event::Configured.as_str() && !self.sees_tokens {
                return hide(row, hide_tokens);
            }
            return Access::Whole(row);
        };
        match self.parts.get(&RequestId::new(id)) {
            Some(part) if part.is_whole() => Access::Whole(row),
            Some(part) if is_about_a_call_of(&row, part) => hide(row, hide_batch_keys),
            Some(_) | None => Access::None,
        }
    }
}

/// Those above the lowest tier keep the whole row, so that their exports verify.
pub(super) fn sees_tokens(config: &Config, person: &Person) -> bool {
    let has_one_tier = config.people.tiers.len() == 1;
    person.tier.as_ref().is_some_and(|tier| tier.rank > 0 || has_one_tier)
}

fn is_about_a_call_of(row: &AuditRow, part: &Part) -> bool {
    if row.event == Event::Revoked.as_str() {
        // The row names its call only by the position with which the grant's id ends.
        let Ok(Revoked { id }) = serde_json::from_str(row.detail.text()) else { return false };
        return part.placed_calls().any(|(position, _)| id.ends_with(&format!("_{position}")));
    }
    // Escaping NUL can make two ids equal, so an id with an escaped NUL matches no call.
    row.call.as_ref().is_some_and(|id| {
        !id.contains(&storable("\0")) && part.calls.iter().any(|call| call.id.as_str() == id)
    })
}

/// `change` returns whether it hid anything. A detail that cannot be read is not shown.
fn hide(row: AuditRow, change: fn(&mut Json) -> bool) -> Access {
    let Ok(mut detail) = row.detail.parse() else { return Access::None };
    if !change(&mut detail) {
        return Access::Whole(row);
    }
    Access::Partial(AuditRow { detail: detail.to_raw(), ..row })
}

fn hide_tokens(detail: &mut Json) -> bool {
    let Json::Object(members) = detail else { return false };
    let policy = members.iter_mut().find(|(key, _)| key == "policy");
    policy.is_some_and(|(_, policy)| hide_keys(policy, &["tokens"]))
}

fn hide_batch_keys(detail: &mut Json) -> bool {
    hide_keys(detail, BATCH_KEYS)
}

fn hide_keys(object: &mut Json, keys: &[&str]) -> bool {
    let Json::Object(members) = object else { return false };
    let mut has_hidden = false;
    for (key, value) in members {
        if keys.contains(&key.as_str()) && *value != Json::Null {
            *value = Json::String(MASK.to_owned());
            has_hidden = true;
        }
    }
    has_hidden
}
