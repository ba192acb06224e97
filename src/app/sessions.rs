//! Signing in to the console, which is for the people in `[[people]]`.

use url::Url;

use super::{App, AppError};
use crate::{
    model::domain::{
        refusal::Refusal,
        session::{Session, SessionKind},
        time::Timestamp,
    },
    services::{
        config::Config,
        store::{Committed, StoreError},
    },
};

impl App {
    /// Needs no running server, so that whoever holds the configuration can let the first person in.
    pub async fn sign_in_link(&self, email: &str) -> Result<Url, AppError> {
        let config = self.config();
        let email = config.people.person(email).map_err(Refusal::Invalid)?;
        let session = Session { email, proven_at: None };
        let secret = self.store.open_session(SessionKind::Link, &session, self.clock.now()).await?;
        Ok(config.console_url(&["login", &secret]))
    }

    pub async fn sign_out(&self, secret: &str) -> Result<(), StoreError> {
        self.store.close_session(secret).await.map(drop)
    }

    /// Returns the secret of a new browser session.
    pub async fn sign_in(
        &self,
        email: &str,
        proven_at: Option<Timestamp>,
    ) -> Result<String, AppError> {
        let email = self.config().people.person(email).map_err(Refusal::Invalid)?;
        let session = Session { email, proven_at };
        Ok(self.store.open_session(SessionKind::Browser, &session, self.clock.now()).await?)
    }

    /// Returns the secret of a new browser session, unless the link is spent or too old.
    pub async fn redeem_link(&self, link: &str) -> Result<Option<String>, AppError> {
        match self.session(SessionKind::Link, link).await? {
            Some(session) if self.store.close_session(link).await? == Committed::Yes => {
                self.sign_in(&session.email, None).await.map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Ends the sessions of unlisted people, so that listing them again does not revive any.
    pub(super) async fn end_sessions_of_the_removed(
        &self,
        config: &Config,
    ) -> Result<(), StoreError> {
        self.store.close_sessions_unless(|email| config.people.by_email.contains_key(email)).await
    }

    pub async fn session(
        &self,
        kind: SessionKind,
        secret: &str,
    ) -> Result<Option<Session>, AppError> {
        let found = self.store.session(kind, secret, self.clock.now()).await?;
        Ok(found.filter(|session| self.config().people.by_email.contains_key(&session.email)))
    }
}
