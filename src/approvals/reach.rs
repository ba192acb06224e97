//! How much of the store a caller may know of.

use crate::domain::request::Request;

/// The requests that a caller may know of. Any other is "not found".
#[derive(Debug, Clone, Copy)]
pub enum Reach<'a> {
    All,
    Agent(&'a str),
}

impl Reach<'_> {
    pub fn covers(self, request: &Request) -> bool {
        self.includes(&request.agent, request.context.tenant.as_deref())
    }

    pub fn includes(self, agent: &str, _tenant: Option<&str>) -> bool {
        match self {
            Self::All => true,
            Self::Agent(name) => agent == name,
        }
    }
}
