//! Console sessions, and the one-time links that start them.

use std::time::Duration;

use super::{
    named::named_enum,
    person::{Identity, Surface},
    time::Timestamp,
};

/// How long after signing in at the identity provider a person counts as `sso`.
pub const FRESH_FOR: Duration = Duration::from_secs(5 * 60);

named_enum! { SessionKind { Link = "link", Browser = "browser" } }

named_enum! { SignInMethod { Link = "link", Sso = "sso" } }

impl SessionKind {
    pub fn lifetime(self) -> Duration {
        Duration::from_secs(match self {
            Self::Link => 15 * 60,
            Self::Browser => 12 * 3600,
        })
    }
}

pub struct Session {
    pub email: String,
    /// When an identity provider last saw the person's credentials.
    pub proven_at: Option<Timestamp>,
}

impl Session {
    pub fn identity(&self, now: Timestamp) -> Identity {
        let is_fresh = self.proven_at.is_some_and(|at| now < at + FRESH_FOR);
        Identity::new(if is_fresh { Surface::Sso } else { Surface::Console }, &self.email)
    }
}
