//! The ids of requests, calls, grants and freezes. Each has its own type, so that one cannot be
//! passed for another. In JSON and SQL each is a plain string.

use std::fmt;

use serde::{Deserialize, Serialize};

macro_rules! id_type {
    ($(#[$meta:meta])* $name:ident) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn new(text: impl Into<String>) -> Self {
                Self(text.into())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

id_type! {
    /// `req_` and 32 hex digits, which sort by the time of submission.
    RequestId
}

id_type! {
    /// The agent's own name for a call, which is unique only within its request.
    CallId
}

id_type! {
    /// `grant_`, the digits of its request's id, and the position of its call.
    GrantId
}

id_type! {
    /// `frz_` and 12 hex digits, which a person can type.
    FreezeId
}

impl RequestId {
    /// Ids come from URLs and buttons. Checking their shape keeps other text out of queries and logs.
    pub fn is_well_formed(&self) -> bool {
        self.0.strip_prefix("req_").is_some_and(|digits| {
            digits.len() == 32 && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
        })
    }
}

impl GrantId {
    /// The id of the grant that is given on the call at this position.
    pub fn of(request: &RequestId, position: usize) -> Self {
        Self(format!("{}_{position}", request.0.replacen("req_", "grant_", 1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_a_plain_string_in_json() {
        let id: RequestId = serde_json::from_str(r#""req_1""#).unwrap();

        assert_eq!(serde_json::to_string(&GrantId::of(&id, 2)).unwrap(), r#""grant_1_2""#);
    }
}
