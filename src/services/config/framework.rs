//! The keys of `[agents.*]` that say which framework an agent uses, and how it is resumed.

use super::{file, place::Place};
use crate::model::frameworks::{self, Format, Profile, Setting, Settings};

/// `None` for an agent that speaks the native format.
pub(super) fn check(agent: &file::Agent, place: &Place) -> Option<Profile> {
    let name = agent.format.as_deref().filter(|name| !name.eq_ignore_ascii_case("native"));
    let format = match name {
        Some(name) => Some(
            place.at("format").check(
                frameworks::named(name)
                    .ok_or_else(|| format!("expected one of: native, {}", names(|_| true))),
            )?,
        ),
        None => None,
    };
    let is_direct = agent.direct == Some(true);
    let endpoint = format.and_then(Format::endpoint);
    if is_direct && endpoint.is_none() {
        let able = names(|format| format.endpoint().is_some());
        place.at("direct").fail(format!("needs a format with a resume endpoint: {able}"));
    } else if is_direct && agent.resume_url.is_none() {
        place.at("direct").fail("needs resume_url, the address of the framework's endpoint");
    }
    for (setting, key, is_given) in [
        (Setting::AssistantId, "assistant_id", agent.assistant_id.is_some()),
        (Setting::GatewaySecret, "gateway_secret", agent.gateway_secret.is_some()),
    ] {
        let needs =
            |format: &dyn Format| format.endpoint().and_then(|it| it.needs()) == Some(setting);
        match (is_direct && format.is_some_and(needs), is_given) {
            (true, false) => place.at("direct").fail(format!("this format's endpoint needs {key}")),
            (false, true) => place.at(key).fail(format!(
                "has no effect without direct = true and format = \"{}\"",
                names(needs)
            )),
            _ => {}
        }
    }
    let Some(format) = format else {
        let unused = place.keys().filter(|key| ["edit", "pause_ttl"].contains(&&key[..]));
        unused.for_each(|key| place.at(key).fail("has no effect without a format"));
        return None;
    };
    if agent.edit.is_some() && !format.edit_is_opt_in() {
        let able = names(|format| format.edit_is_opt_in());
        place.at("edit").fail(format!("only for {able}; other formats know what they can take"));
    }
    let secret = agent.gateway_secret.as_ref();
    Some(Profile {
        format,
        direct: is_direct.then(|| Settings {
            assistant_id: agent.assistant_id.clone(),
            gateway_secret: secret.and_then(|secret| secret.resolve(&place.at("gateway_secret"))),
        }),
        edit: agent.edit.unwrap_or(!format.edit_is_opt_in()),
        pause_ttl: agent.pause_ttl.map(|span| span.0),
    })
}

fn names(wanted: impl Fn(&dyn Format) -> bool) -> String {
    let formats = frameworks::ALL.iter().filter(|format| wanted(**format));
    formats.map(|format| format.name()).collect::<Vec<_>>().join(", ")
}
