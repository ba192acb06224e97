//! What the configuration in force says of who may see stored calls and grants.

use std::collections::BTreeSet;

use super::{Config, Source};
use crate::model::{
    domain::{
        audience::Audience,
        call::Call,
        grant::Grant,
        person::Person,
        queue::AudienceKey,
        request::Request,
        total::{Contributor, TotalLine},
    },
    policy::pattern::Pattern,
};

impl Config {
    /// Every request that is read from the store goes through this before anyone is shown it.
    pub fn prepare_request(&self, request: &mut Request) {
        request.mask_again(&self.policy);
        let epoch = request.epoch;
        let keys = Vec::from_iter(request.calls.iter().map(|call| request.audience_key(call)));
        for (call, key) in request.calls.iter_mut().zip(keys) {
            call.audience_today = Some(self.audience_today(&key));
            call.formats = self.policy.formats(&call.tool);
            if let Some(earlier) = &mut call.earlier_rejection
                && !earlier.rules.is_empty()
                && !self.audience_of_rules(epoch, &earlier.rules).is_open()
            {
                earlier.comment = None;
            }
            if let Some(earlier) = &call.earlier_question
                && earlier.rules != call.matched_rules()
                && !self.audience_of_rules(epoch, &earlier.rules).is_open()
            {
                call.earlier_question = None;
            }
        }
        for position in request.pending() {
            request.calls[position].total_lines =
                self.total_lines(request, &request.calls[position]);
        }
    }

    /// A figure is given only if all who may see the call may see every call in the total.
    fn total_lines(&self, request: &Request, call: &Call) -> Vec<TotalLine> {
        let Some(read) = &call.totals else { return Vec::new() };
        let readers = request.audience(call);
        let is_seen = |contributor: &Contributor| {
            contributor.read().is_some_and(|(key, is_private)| {
                readers.is_within(&self.audience_of(&key)) && (readers.is_private || !is_private)
            })
        };
        let names = self.policy.totals_behind(&call.judgement.rules, &request.agent, &call.tool);
        let lines = names.into_iter().filter_map(|name| {
            let total = &self.policy.totals[name];
            let value = read.values.get(&total.digest)?;
            let figure =
                value.contributors.iter().all(is_seen).then(|| total.describe(value, call));
            Some(TotalLine { name: name.clone(), figure, at: read.at })
        });
        lines.collect()
    }

    /// Whether the person may see the calls that have this key.
    pub fn shows(&self, key: &AudienceKey, person: &Person) -> bool {
        self.audience_of(key).viewers.check_member(person).is_ok()
    }

    fn audience_of(&self, key: &AudienceKey) -> Audience {
        let stored = Audience { viewers: key.viewers.clone(), is_private: false };
        stored.and(&self.audience_today(key)).for_tenant(key.tenant.as_deref())
    }

    pub fn prepare_grant(&self, grant: &mut Grant) {
        grant.mask_again(&self.policy);
        let rules = grant.rules.iter().chain(&grant.other_rules).cloned().collect();
        let today = self.audience(grant.epoch, &grant.agent, &grant.tool, rules);
        grant.viewers = grant.viewers.and(&today.viewers.for_tenant(grant.tenant.as_deref()));
        grant.is_private |= today.is_private;
    }

    /// What these rules say today, and all that they have said since the epoch.
    pub fn audience_of_rules(&self, epoch: i64, rules: &BTreeSet<String>) -> Audience {
        let mut audience = self.policy.audience(rules);
        for (_, restriction) in self.restrictions_after(epoch) {
            let applies = match &restriction.source {
                Source::Rule { name, .. } => rules.contains(name),
                Source::Defaults { except } => rules.is_disjoint(except),
                Source::Agent(_) => false,
            };
            if applies {
                audience = audience.and(&restriction.audience);
            }
        }
        audience
    }

    pub fn limits_an_audience(&self) -> bool {
        self.restrictions_after(0).next().is_some()
    }

    fn audience_today(&self, key: &AudienceKey) -> Audience {
        let mut rules = key.rules.clone();
        if key.lacks_rules {
            rules.extend(self.possible_rules(key.epoch, &key.agent, &key.tool));
        }
        self.audience(key.epoch, &key.agent, &key.tool, rules)
    }

    fn audience(
        &self,
        epoch: i64,
        agent: &str,
        tool: &str,
        mut rules: BTreeSet<String>,
    ) -> Audience {
        // A rule with no condition covers every call of its tools, even one that is older than it.
        let covering = self.policy.restricting_rules(agent, tool).into_iter();
        rules.extend(covering.filter(|rule| rule.when.is_none()).map(|rule| rule.name.clone()));
        let mut audience = Audience::default();
        let covers_tool = Pattern::coverage(tool);
        let covers_agent = Pattern::coverage(agent);
        for (_, restriction) in self.restrictions_after(epoch) {
            let applies = match &restriction.source {
                Source::Rule { tools, agents, has_condition, .. } => {
                    !has_condition && covers_tool(tools) && covers_agent(agents)
                }
                Source::Agent(name) => name == agent,
                Source::Defaults { .. } => false,
            };
            if applies {
                audience = audience.and(&restriction.audience);
            }
        }
        if let Some(agent) = self.agents.get(agent) {
            audience = audience.and(&agent.audience);
        }
        audience.and(&self.audience_of_rules(epoch, &rules))
    }

    /// The rules that have restricted calls of this agent and tool since the epoch.
    fn possible_rules(&self, epoch: i64, agent: &str, tool: &str) -> Vec<String> {
        let covers_tool = Pattern::coverage(tool);
        let covers_agent = Pattern::coverage(agent);
        let mut names = Vec::new();
        for (_, restriction) in self.restrictions_after(epoch) {
            if let Source::Rule { name, tools, agents, .. } = &restriction.source
                && covers_tool(tools)
                && covers_agent(agents)
            {
                names.push(name.clone());
            }
        }
        names
    }
}
