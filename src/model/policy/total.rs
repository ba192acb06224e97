//! `[totals]`: which calls a total counts, and what each adds to it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    condition::{Condition, Scope, Variables},
    pattern::Pattern,
};
use crate::model::{
    domain::{amount::Amount, audit::sha256_hex, json::RawJson, total::Account},
    signing::hex_hmac,
};

#[derive(Debug)]
pub struct Total {
    /// `None` means all.
    pub tools: Option<Vec<Pattern>>,
    pub agents: Option<Vec<Pattern>>,
    pub when: Option<Condition>,
    pub sum: Option<Condition>,
    pub per: Option<Condition>,
    pub window: Duration,
    /// Identifies the definition, whatever its name.
    pub digest: String,
}

/// A total as it is stored, so that a replica can count for a configuration that it does not have.
#[derive(Serialize, Deserialize)]
pub struct Definition {
    tools: Option<Vec<Pattern>>,
    agents: Option<Vec<Pattern>>,
    when: Option<String>,
    sum: Option<String>,
    per: Option<String>,
    window: Duration,
}

/// A total that the database keeps.
#[derive(Debug)]
pub struct Ledger {
    pub total: Total,
    /// The key of its accounts' digests.
    pub secret: String,
    /// It holds the calls from before it was made, too.
    pub is_filled: bool,
}

/// One call's part in one total.
#[derive(Debug, Clone)]
pub struct Share {
    pub account: Account,
    /// `None` if the total does not count the call.
    pub amount: Option<Amount>,
}

impl Total {
    pub fn with_digest(mut self) -> Self {
        self.digest = sha256_hex(RawJson::of(&self.definition()).text())[..16].to_owned();
        self
    }

    pub fn definition(&self) -> Definition {
        let source = |part: &Option<Condition>| part.as_ref().map(|it| it.source.clone());
        Definition {
            tools: self.tools.clone(),
            agents: self.agents.clone(),
            when: source(&self.when),
            sum: source(&self.sum),
            per: source(&self.per),
            window: self.window,
        }
    }

    pub fn compile(definition: Definition) -> Result<Self, String> {
        let Definition { tools, agents, when, sum, per, window } = definition;
        let compile = |source: Option<String>| {
            source.as_deref().map(Condition::compile_without_totals).transpose()
        };
        let (when, sum, per) = (compile(when)?, compile(sum)?, compile(per)?);
        Ok(Self { tools, agents, when, sum, per, window, digest: String::new() }.with_digest())
    }

    pub fn covers(&self, agent: &str, tool: &str) -> bool {
        Pattern::coverage(tool)(&self.tools) && Pattern::coverage(agent)(&self.agents)
    }

    pub fn has_loop(&self) -> bool {
        [&self.when, &self.sum, &self.per].into_iter().flatten().any(|part| part.has_loop)
    }

    /// The error completes a sentence that starts with the total's name.
    pub fn share(&self, variables: &Variables, secret: &str) -> Result<Share, String> {
        let failed =
            |part| move |cause| format!("has no value, since its `{part}` failed: {cause}");
        let key = self.per.as_ref().map(|per| per.key(&Scope::new(per, variables)));
        let key = key.transpose().map_err(failed("per"))?;
        let mut digest = hex_hmac(secret, RawJson::of(&key).text());
        digest.truncate(32);
        let account = Account(digest);

        let counts = match &self.when {
            _ if !self.covers(variables.agent, variables.tool) => false,
            Some(when) => when.holds(&Scope::new(when, variables)).map_err(failed("when"))?,
            None => true,
        };
        let amount = match &self.sum {
            _ if !counts => None,
            Some(sum) => Some(sum.amount(&Scope::new(sum, variables)).map_err(failed("sum"))?),
            None => Some(Amount::from(1)),
        };
        Ok(Share { account, amount })
    }
}
