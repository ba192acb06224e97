//! What the rules say of who may see a call, whatever its verdict.

use std::collections::BTreeSet;

use super::{Policy, Rule, Subject, pattern::Pattern};
use crate::model::domain::audience::Audience;

impl Policy {
    /// The audience of a call. Every matched rule that states one applies, and the defaults apply
    /// if none does.
    pub fn audience<'r>(&self, matched: impl IntoIterator<Item = &'r String>) -> Audience {
        let rules = matched.into_iter().filter_map(|name| self.rule(name));
        let stated = rules.filter_map(|rule| rule.audience.clone());
        stated.reduce(|all, one| all.and(&one)).unwrap_or_else(|| self.defaults.audience())
    }

    pub fn rule(&self, name: &str) -> Option<&Rule> {
        let found = self.rules.binary_search_by(|rule| rule.name.as_str().cmp(name));
        found.ok().map(|index| &self.rules[index])
    }

    /// The rules whose condition holds for the call, or fails on it.
    pub fn matching_rules(&self, subject: Subject) -> BTreeSet<String> {
        self.matches(subject).iter().map(|found| found.rule.name.clone()).collect()
    }

    /// The rules that limit who sees calls of this agent and tool, if their condition holds.
    pub fn restricting_rules(&self, agent: &str, tool: &str) -> Vec<&Rule> {
        let mut rules = Vec::from_iter(self.rules.iter().filter(|rule| rule.restricts()));
        if !rules.is_empty() {
            let covers_tool = Pattern::coverage(tool);
            let covers_agent = Pattern::coverage(agent);
            rules.retain(|rule| covers_tool(&rule.tools) && covers_agent(&rule.agents));
        }
        rules
    }
}

impl Rule {
    fn restricts(&self) -> bool {
        self.audience.as_ref().is_some_and(|audience| !audience.is_open())
    }
}
