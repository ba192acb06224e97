//! What the configuration in force says of who may see stored calls and grants.

use std::collections::BTreeSet;

use super::Config;
use crate::model::domain::{audience::Audience, call::Verdict, grant::Grant, request::Request};

impl Config {
    /// Every request that is read from the store goes through this before anyone is shown it.
    pub fn apply_audiences(&self, request: &mut Request) {
        for call in &mut request.calls {
            let mut rules = call.matched_rules();
            // A request stored without call audiences names only the deny rule, so any rule for its
            // tool may have matched.
            if !request.has_call_audiences && call.judgement.verdict == Verdict::Deny {
                let possible = self.policy.restricting_rules(&request.agent, &call.tool);
                rules.extend(possible.iter().map(|rule| rule.name.clone()));
            }
            call.audience_today = Some(self.audience(&request.agent, &call.tool, rules));
            if let Some(earlier) = &mut call.earlier_rejection
                && !earlier.rules.is_empty()
                && !self.policy.audience(&earlier.rules).is_open()
            {
                earlier.comment = None;
            }
        }
    }

    pub fn apply_audience_to_grant(&self, grant: &mut Grant) {
        let rules = grant.rules.iter().chain(&grant.other_rules).cloned().collect();
        let today = self.audience(&grant.agent, &grant.tool, rules);
        grant.viewers = grant.viewers.and(&today.viewers);
        grant.is_private |= today.is_private;
    }

    pub fn limits_an_audience(&self) -> bool {
        let of_rules = self.policy.rules.iter().filter_map(|rule| rule.audience.as_ref());
        let mut stated = of_rules.chain(self.agents.values().map(|agent| &agent.audience));
        stated.any(|audience| !audience.is_open()) || !self.policy.defaults.audience().is_open()
    }

    fn audience(&self, agent: &str, tool: &str, mut rules: BTreeSet<String>) -> Audience {
        // A rule with no condition covers every call of its tools, even one that is older than it.
        let covering = self.policy.restricting_rules(agent, tool).into_iter();
        rules.extend(covering.filter(|rule| rule.when.is_none()).map(|rule| rule.name.clone()));
        let of_rules = self.policy.audience(&rules);
        match self.agents.get(agent) {
            Some(agent) => of_rules.and(&agent.audience),
            None => of_rules,
        }
    }
}
