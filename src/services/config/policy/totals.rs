//! `[totals]`.

use std::collections::BTreeMap;

use super::selectors;
use crate::{
    model::policy::{Rule, condition::Condition, total::Total},
    services::config::{file::File, place::Place},
};

/// Each total adds a read and a write to the calls that it covers.
const MAX_TOTALS: usize = 100;

pub(super) fn check(file: &File, rules: &[Rule], place: &Place) -> BTreeMap<String, Total> {
    if file.totals.len() > MAX_TOTALS {
        place.fail(format!("there may be at most {MAX_TOTALS}; `per` gives one total many keys"));
    }
    let checked = file.totals.iter().map(|(name, total)| {
        let place = place.at(name);
        let is_word = name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        if !is_word || !name.starts_with(char::is_alphabetic) {
            place.fail(
                "a condition reads it as totals.NAME, so use a letter, then letters, digits and _",
            );
        } else if !rules.iter().flat_map(|rule| &rule.when).any(|it| it.totals.contains_key(name)) {
            place.warn(format!("no rule reads totals.{name}, so it limits nothing"));
        }
        let compile = |key, source: &Option<String>| {
            place.at(key).check(Condition::compile_without_totals(source.as_ref()?))
        };
        let total = Total {
            tools: selectors::tools(total.tools.as_deref(), &place),
            agents: selectors::agents(total.agents.as_deref(), file, &place),
            when: compile("when", &total.when),
            sum: compile("sum", &total.sum),
            per: compile("per", &total.per),
            window: total.window.0.0,
            digest: String::new(),
        };
        (name.clone(), total.with_digest())
    });
    checked.collect()
}
