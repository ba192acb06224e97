//! Proof that a call comes from an agent. A handler that takes [`Signed`] cannot skip the check.

use std::{collections::HashMap, sync::Arc};

use axum::{
    body::Bytes,
    extract::{FromRequest, FromRequestParts, Request},
};
use http::StatusCode;

use super::AgentApi;
use crate::{
    app::{AppError, Visibility},
    model::{
        domain::id::RequestId,
        signing::{SignatureError, personal::SEPARATOR, webhook},
    },
    services::config::{Agent, Config},
    surfaces::http::{Problem, Segments, read_body},
};

const MAX_KEY_BYTES: usize = 256;

pub struct Signed {
    pub config: Arc<Config>,
    pub body: Bytes,
    /// The person whose own key signed the call.
    pub person: Option<String>,
    agent: String,
    request: Option<String>,
    webhook_id: String,
}

impl FromRequest<AgentApi> for Signed {
    type Rejection = Problem;

    async fn from_request(request: Request, api: &AgentApi) -> Result<Self, Problem> {
        let body_limit = api.app.config().limits.body_bytes.get();
        let (mut head, body) = request.into_parts();
        let Segments(mut path) =
            Segments::<HashMap<String, String>>::from_request_parts(&mut head, api).await?;
        let name = path.remove("agent").unwrap_or_default();
        let (name, key_id) =
            name.split_once(SEPARATOR).map_or((&*name, None), |it| (it.0, Some(it.1)));
        let body = read_body(body, body_limit as usize).await?;
        // The configuration is read after the body, so that a slow sender cannot use a secret that
        // was removed meanwhile.
        let config = api.app.config();
        let now = api.app.clock.now();

        // An unknown agent fails exactly as a wrong secret does, so that names cannot be probed.
        let agent = config.agents.get(name);
        let key = match key_id {
            Some(id) => api.app.personal_key(&config, name, id).await?,
            None => None,
        };
        let is_personal = agent.is_some_and(|agent| agent.has_personal_keys);
        let shared = agent.map_or(&[][..], |agent| agent.secrets_at(now));
        let secrets = &match (&key, key_id) {
            (Some(key), _) if is_personal => shared.iter().map(|it| key.secret(it)).collect(),
            (_, Some(_)) => Vec::new(),
            (_, None) => shared.to_vec(),
        };
        let webhook_id = webhook::verify(secrets, &head.headers, &body, now)
            .inspect_err(|error| {
                // A stranger chooses the name, so only a configured one is logged.
                let agent = agent.map_or("(unknown)", |agent| &agent.name);
                tracing::warn!(agent, "refused a signature: {error}");
            })
            .map_err(|error| match error {
                SignatureError::Mismatch if key_id.is_some() => {
                    unauthorized("this key is revoked or wrong; run `sayso connect` again")
                }
                SignatureError::Mismatch => {
                    unauthorized("the signature does not match, or the agent is unknown")
                }
                other => unauthorized(other),
            })?;
        if let [newest, _, ..] = &secrets[..]
            && webhook::verify(std::slice::from_ref(newest), &head.headers, &body, now).is_err()
            && api.app.is_worth_logging(format!("old secret of {name}")).await
        {
            tracing::warn!(agent = name, "the agent still signs with its old secret");
        }
        if is_personal && key.is_none() {
            return Err(unauthorized("this agent takes only personal keys; run `sayso connect`"));
        }
        // The rate is checked after the signature, so that a stranger cannot use up an agent's
        // allowance.
        if agent.is_some_and(|agent| agent.rate.check().is_err()) {
            return Err(Problem::rate_limited(config.limits.requests_per_second));
        }
        let (person, request) = (key.map(|key| key.email), path.remove("id"));
        if let Some((person, id)) = person.as_deref().zip(request.as_deref()) {
            let request = api.app.request(Visibility::Agent(name), &RequestId::new(id)).await?;
            if request.requested_by() != Some(person) {
                return Err(AppError::NotFound.into());
            }
        }
        let (webhook_id, agent) = (webhook_id.to_owned(), name.to_owned());
        Ok(Self { webhook_id, config, body, person, agent, request })
    }
}

/// The signature does not cover the path, so each route accepts only its own form of `webhook-id`.
/// Otherwise a captured read could be replayed as a cancel.
impl Signed {
    pub fn agent(&self) -> &Agent {
        &self.config.agents[&self.agent]
    }

    pub fn visibility(&self) -> Visibility<'_> {
        Visibility::Agent(&self.agent)
    }

    /// Each person has keys of their own, so that none is given another's request as a repeat.
    pub fn idempotency_key(&self) -> Result<String, Problem> {
        let key = &self.webhook_id;
        if key.is_empty() || key.len() > MAX_KEY_BYTES || key.contains([':', '.']) {
            return Err(unauthorized(format!(
                "webhook-id must be an idempotency key of 1 to {MAX_KEY_BYTES} bytes, without \":\" or \".\""
            )));
        }
        Ok(self.person.as_ref().map_or(key.clone(), |person| format!("{person}:{key}")))
    }

    /// The id of the request in the path, if the call was signed as `{verb}:{id}`.
    pub fn request_for(&self, verb: &str) -> Result<RequestId, Problem> {
        let id = self.request.as_deref().unwrap_or_default();
        self.require_id(&format!("{verb}:{id}")).map(|()| RequestId::new(id))
    }

    pub fn require_id(&self, expected: &str) -> Result<(), Problem> {
        if self.webhook_id == expected {
            Ok(())
        } else {
            Err(unauthorized(format!("webhook-id must be {expected} on this route")))
        }
    }
}

fn unauthorized(cause: impl std::fmt::Display) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "bad_signature", format!("Not authenticated: {cause}."))
}
