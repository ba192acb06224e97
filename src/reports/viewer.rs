//! What the holder of a token may see.

use crate::{
    approvals::{Approvals, Failure, Reach},
    domain::{grant::Grant, person::Person, request::Request},
};

pub struct Viewer<'a> {
    pub reach: Reach<'a>,
    /// Bound by `viewers`. An auditor's token has no person, and sees all within its reach.
    pub person: Option<Person>,
}

impl Viewer<'_> {
    pub fn sees(&self, request: &Request) -> bool {
        self.reach.covers(request)
            && self.person.as_ref().is_none_or(|person| request.may_see(person).is_ok())
    }

    pub fn sees_grant(&self, grant: &Grant) -> bool {
        self.reach.includes(&grant.agent, grant.tenant.as_deref())
            && self.person.as_ref().is_none_or(|person| grant.viewers.admit(person).is_ok())
    }

    pub async fn request(&self, approvals: &Approvals, id: &str) -> Result<Request, Failure> {
        let request = approvals.request(self.reach, id).await?;
        self.person.iter().try_for_each(|person| request.may_see(person))?;
        Ok(request)
    }
}
