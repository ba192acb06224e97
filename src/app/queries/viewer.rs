//! What the holder of a token or a console session may see.

use std::sync::Arc;

use super::audit_access::sees_tokens;
use crate::{
    app::{App, AppError, Visibility},
    model::domain::{
        grant::Grant, id::RequestId, part::Part, person::Person, refusal::Refusal, request::Request,
    },
    services::config::Config,
};

pub struct Viewer<'a> {
    pub visibility: Visibility<'a>,
    /// The person to whom `viewers` applies. An auditor's token has none; only its bounds limit it.
    pub person: Option<Person>,
    pub config: Arc<Config>,
}

impl Viewer<'_> {
    /// The calls that they may see, of a request as the store gave it.
    pub fn part(&self, mut request: Request) -> Option<Part> {
        if !self.visibility.covers(&request) {
            return None;
        }
        self.config.prepare_request(&mut request);
        self.visibility.limit_totals(&mut request);
        match &self.person {
            Some(person) => Part::whole(request).seen_by(person),
            None => Some(Part::whole(request)),
        }
    }

    pub fn sees_every_call(&self, request: &Request) -> bool {
        self.visibility.covers(request)
            && self.person.as_ref().is_none_or(|person| request.may_see_every_call(person).is_ok())
    }

    /// Whether some `viewers`, now or earlier, leaves them out. The answer comes from the
    /// configuration alone, so it does not tell whether a hidden call exists.
    pub fn is_outside_an_audience(&self) -> bool {
        self.person.as_ref().is_some_and(|person| {
            let mut restrictions = self.config.restrictions_after(0);
            restrictions.any(|(_, it)| it.audience.viewers.check_member(person).is_err())
        })
    }

    /// Whether they read the tokens in a `configured` row of the audit log.
    pub fn sees_tokens(&self) -> bool {
        self.person.as_ref().is_none_or(|person| sees_tokens(&self.config, person))
    }

    pub fn sees_grant(&self, grant: &Grant) -> bool {
        self.visibility.includes(&grant.agent, grant.tenant.as_deref())
            && self.person.as_ref().is_none_or(|person| grant.viewers.check_member(person).is_ok())
    }

    pub async fn request(&self, app: &App, id: &RequestId) -> Result<Part, AppError> {
        let request = app.request(self.visibility, id).await?;
        self.person.iter().try_for_each(|person| request.may_see_some_call(person))?;
        Ok(self.part(request).ok_or(Refusal::NotAViewer)?)
    }

    /// For an act that affects every call of the request.
    pub async fn require_every_call(&self, app: &App, id: &RequestId) -> Result<(), AppError> {
        let request = app.request(self.visibility, id).await?;
        Ok(self.person.iter().try_for_each(|person| request.may_see_every_call(person))?)
    }
}
