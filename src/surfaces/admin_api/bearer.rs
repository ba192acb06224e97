//! Bearer tokens. A handler reaches the use cases only through [`Bearer`], whose type names the scope.

use std::sync::Arc;

use axum::{body::Body, extract::FromRequestParts};
use http::{StatusCode, request::Parts};
use serde::de::DeserializeOwned;

use crate::{
    app::{Actor, App, AppError, Visibility, queries::Viewer},
    model::domain::person::{Identity, Surface},
    services::config::{Config, Scope, Token},
    surfaces::http::{Problem, bearer_token, parse_json, read_body},
};

pub type Reader = Bearer<{ Scope::Read as usize }>;
pub type Decider = Bearer<{ Scope::Decide as usize }>;
pub type Manager = Bearer<{ Scope::Manage as usize }>;

pub struct Bearer<const SCOPE: usize> {
    pub app: Arc<App>,
    config: Arc<Config>,
    token: usize,
}

impl<const SCOPE: usize> FromRequestParts<Arc<App>> for Bearer<SCOPE> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Problem> {
        let config = app.config();
        let token = bearer_token(&parts.headers)
            .and_then(|presented| config.tokens.iter().position(|token| token.matches(&presented)));
        let token = token.ok_or_else(|| {
            Problem::new(
                StatusCode::UNAUTHORIZED,
                "bad_token",
                "Send Authorization: Bearer with a token from [tokens].",
            )
        })?;
        let scope = Scope::ALL[SCOPE];
        if !config.tokens[token].scopes.contains(&scope) {
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                "missing_scope",
                format!("This token lacks the {scope} scope."),
            ));
        }
        Ok(Self { app: app.clone(), config, token })
    }
}

impl<const SCOPE: usize> Bearer<SCOPE> {
    fn token(&self) -> &Token {
        &self.config.tokens[self.token]
    }

    pub fn visibility(&self) -> Visibility<'_> {
        Visibility::Within(&self.token().bounds)
    }

    pub async fn viewer(&self) -> Result<Viewer<'_>, AppError> {
        let person = match &self.token().person {
            Some(address) => {
                Some(self.app.resolve(&Identity::new(Surface::Api, address.clone())).await?)
            }
            None => None,
        };
        Ok(Viewer { visibility: self.visibility(), person, config: self.config.clone() })
    }

    /// The name that the audit log shows: the token's person, or else the token's own name.
    pub fn name(&self) -> String {
        self.token().person.clone().unwrap_or_else(|| format!("token:{}", self.token().name))
    }

    pub async fn json<T: DeserializeOwned>(&self, body: Body) -> Result<T, Problem> {
        parse_json(&read_body(body, self.config.limits.body_bytes.get() as usize).await?)
    }
}

impl Decider {
    pub fn actor(&self) -> Actor<'_> {
        Actor {
            identity: Identity::new(Surface::Api, self.name()),
            conversation: None,
            visibility: self.visibility(),
        }
    }
}
