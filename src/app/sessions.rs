//! Signing in to the console, which is for the people in `[[people]]`.

use url::Url;

use super::{App, AppError, DOUBLE_CLICK};
use crate::{
    model::{
        domain::{
            audit::{AuditEntry, Detail},
            call::Via,
            refusal::Refusal,
            session::{Session, SessionKind, SignInMethod},
            time::Timestamp,
        },
        signing,
    },
    services::{
        config::Config,
        random,
        store::{Committed, SignIn, StoreError},
    },
};

impl App {
    /// Needs no running server, so that whoever holds the configuration can let the first person in.
    pub async fn sign_in_link(&self, email: &str) -> Result<Url, AppError> {
        let config = self.config();
        let email = config.people.person(email).map_err(Refusal::Invalid)?;
        let session = Session { email, proven_at: None };
        let secret = self.store.open_link(&session, self.clock.now()).await?;
        Ok(config.console_url(&["login", &secret]))
    }

    pub async fn sign_out(&self, secret: &str) -> Result<(), StoreError> {
        self.store.close_session(secret).await
    }

    /// Starts a session for someone whom the identity provider vouched for, in place of the one
    /// that their browser had. Returns its secret.
    pub async fn sign_in(
        &self,
        email: &str,
        proven_at: Option<Timestamp>,
        replaced: Option<&str>,
    ) -> Result<String, AppError> {
        let email = self.config().people.person(email).map_err(Refusal::Invalid)?;
        let secret = random::hex::<32>();
        let _ = self.open_session(&secret, &Session { email, proven_at }, None, replaced).await?;
        Ok(secret)
    }

    /// Returns the secret of a browser session, unless the link is spent or too old.
    ///
    /// A browser drops the reply to the first click of a double click. So the secret follows from
    /// the link and from the `nonce` of the page that was open, and the second click gets the same.
    pub async fn redeem_link(
        &self,
        link: &str,
        nonce: &str,
        replaced: Option<&str>,
    ) -> Result<Option<String>, AppError> {
        let secret = signing::hex_hmac(link, nonce);
        if let Some(session) = self.session(SessionKind::Link, link).await?
            && self.open_session(&secret, &session, Some(link), replaced).await? == Committed::Yes
        {
            return Ok(Some(secret));
        }
        // Only a session that has just begun would still be alive at this time.
        let kind = SessionKind::Browser;
        let almost_over = self.clock.now() + kind.lifetime() - DOUBLE_CLICK;
        Ok(self.store.session(kind, &secret, almost_over).await?.map(|_| secret))
    }

    async fn open_session(
        &self,
        secret: &str,
        session: &Session,
        link: Option<&str>,
        replaced: Option<&str>,
    ) -> Result<Committed, StoreError> {
        let now = self.clock.now();
        let method = if link.is_some() { SignInMethod::Link } else { SignInMethod::Sso };
        let entry = AuditEntry::new(now, &Detail::SignedIn { method });
        let entry = entry.by(Some(&session.email), Via::Person);
        self.store.sign_in(SignIn { secret, session, link, replaced, entry }, now).await
    }

    /// Ends the sessions and keys of unlisted people, so that listing them again does not revive any.
    pub(super) async fn end_sessions_of_the_removed(
        &self,
        config: &Config,
    ) -> Result<(), StoreError> {
        let is_listed = |email: &str| config.people.by_email.contains_key(email);
        self.store.drop_personal_keys_unless(is_listed).await?;
        self.store.close_sessions_unless(is_listed).await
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
