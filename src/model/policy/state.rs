//! What policy keeps in the database and not in the file: the freezes, and the totals that are kept.
//!
//! Each replica holds a copy. The store refuses a change that was made under an older version.

use std::sync::Arc;

use super::{pattern::Pattern, total::Ledger};
use crate::model::domain::{freeze::Freeze, time::Timestamp};

#[derive(Debug, Default)]
pub struct PolicyState {
    pub version: i64,
    /// Oldest first.
    pub freezes: Vec<CompiledFreeze>,
    pub ledgers: Vec<Ledger>,
}

#[derive(Debug)]
pub struct CompiledFreeze {
    pub freeze: Arc<Freeze>,
    pub agents: Option<Vec<Pattern>>,
    pub tools: Option<Vec<Pattern>>,
}

impl CompiledFreeze {
    pub fn new(freeze: Freeze) -> Result<Self, String> {
        let compile = |globs: &Option<Vec<String>>| {
            globs.as_ref().map(|all| all.iter().map(|it| Pattern::new(it)).collect()).transpose()
        };
        let (agents, tools) = (compile(&freeze.agents)?, compile(&freeze.tools)?);
        Ok(Self { freeze: Arc::new(freeze), agents, tools })
    }

    pub fn covers(&self, agent: &str, tool: &str) -> bool {
        Pattern::coverage(agent)(&self.agents) && Pattern::coverage(tool)(&self.tools)
    }
}

impl PolicyState {
    /// Of several that cover the call, the one that lasts longest.
    pub fn freeze_on(&self, agent: &str, tool: &str, now: Timestamp) -> Option<Arc<Freeze>> {
        let covering = self.freezes.iter().filter(|it| it.covers(agent, tool));
        let in_force = covering.map(|it| &it.freeze).filter(|freeze| freeze.is_in_force(now));
        in_force.max_by_key(|freeze| (freeze.ends_at.is_none(), freeze.ends_at)).cloned()
    }

    pub fn freezes_in_force(&self, now: Timestamp) -> impl Iterator<Item = &Arc<Freeze>> {
        self.freezes.iter().map(|it| &it.freeze).filter(move |freeze| freeze.is_in_force(now))
    }

    pub fn ledger(&self, digest: &str) -> Option<&Ledger> {
        self.ledgers.iter().find(|ledger| ledger.total.digest == digest)
    }
}
