//! How much of the store a caller may know of.

use std::collections::BTreeSet;

use crate::{model::domain::request::Request, services::config::Bounds};

/// The requests that a caller may know of. Any other is "not found".
#[derive(Debug, Clone, Copy)]
pub enum Visibility<'a> {
    All,
    Agent(&'a str),
    /// The agents and tenants that a token is limited to.
    Within(&'a Bounds),
}

impl Visibility<'_> {
    pub fn covers(self, request: &Request) -> bool {
        self.includes(&request.agent, request.tenant())
    }

    /// Whether this agent and tenant are visible. A token limited to tenants needs a tenant to
    /// match.
    pub fn includes(self, agent: &str, tenant: Option<&str>) -> bool {
        let allows = |names: &Option<BTreeSet<String>>, name: Option<&str>| {
            names.as_ref().is_none_or(|names| name.is_some_and(|name| names.contains(name)))
        };
        match self {
            Self::All => true,
            Self::Agent(name) => agent == name,
            Self::Within(Bounds { agents, tenants }) => {
                allows(agents, Some(agent)) && allows(tenants, tenant)
            }
        }
    }

    pub fn is_limited(self) -> bool {
        !matches!(self, Self::All | Self::Within(Bounds { agents: None, tenants: None }))
    }

    /// A total may count the calls of other agents and tenants, so a limited token gets no figure.
    pub fn limit_totals(self, request: &mut Request) {
        if self.is_limited() {
            let lines = request.calls.iter_mut().flat_map(|call| &mut call.total_lines);
            lines.for_each(|line| line.figure = None);
        }
    }

    /// Returns the same limits in the form that store queries take.
    pub fn bounds(self) -> Bounds {
        match self {
            Self::All => Bounds::default(),
            Self::Agent(name) => Bounds { agents: Some([name.to_owned()].into()), tenants: None },
            Self::Within(bounds) => bounds.clone(),
        }
    }
}
