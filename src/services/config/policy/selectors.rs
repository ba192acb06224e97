//! The `tools` and `agents` of a rule or a total.

use crate::{
    model::{domain::text::unknown, policy::pattern::Pattern},
    services::config::{file::File, names, place::Place},
};

pub(super) fn tools(globs: Option<&[String]>, place: &Place) -> Option<Vec<Pattern>> {
    let place = place.at("tools");
    patterns(globs?, &place, |glob| {
        let glob = names::glob(glob)?;
        if glob.replace("\\ ", "").contains(' ') {
            place.warn(format!(
                "\"{glob}\" is one name with a space in it; if so, put a backslash before the space"
            ));
        }
        Pattern::new(&glob)
    })
}

pub(super) fn agents(globs: Option<&[String]>, file: &File, place: &Place) -> Option<Vec<Pattern>> {
    patterns(globs?, &place.at("agents"), |glob| match Pattern::new(&names::glob(glob)?)? {
        name if name.is_literal() && !file.agents.keys().any(|agent| name.matches(agent)) => {
            Err(unknown("agent", glob, file.agents.keys()))
        }
        pattern => Ok(pattern),
    })
}

fn patterns(
    globs: &[String],
    place: &Place,
    check: impl Fn(&str) -> Result<Pattern, String>,
) -> Option<Vec<Pattern>> {
    if globs.is_empty() {
        place.fail("an empty list matches nothing; leave the key out to match all");
    }
    Some(place.check_each(globs, check))
}
