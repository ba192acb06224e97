//! What Microsoft's services have in common: bearer tokens, scripted faults and the error shape.

use std::time::Duration;

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::Teams;
use super::tenant::{Audience, Fault, Operation, Tenant};
use crate::harness::{clock, seconds};

/// A call that arrives this soon after a 429 may have been sent before the 429 was read.
const IN_FLIGHT: Duration = Duration::from_millis(500);

pub enum Failure {
    /// An error that a correct app can also get.
    Expected(u16, &'static str),
    /// The HTTP status, and the rule that sayso broke.
    Violation(u16, String),
}

pub type Outcome<T = Value> = Result<T, Failure>;

pub fn require(holds: bool, status: u16, rule: &str) -> Outcome<()> {
    if holds { Ok(()) } else { Err(Failure::Violation(status, rule.to_owned())) }
}

impl Teams {
    /// Applies scripted faults to an operation, records the call, and builds the response.
    pub(super) async fn answer(
        &self,
        operation: Operation,
        run: impl FnOnce(&mut Tenant) -> Outcome,
    ) -> Response {
        let fault = self.tenant().faults.entry(operation).or_default().pop_front();
        let is_write =
            matches!(operation, Operation::Post | Operation::Update | Operation::OpenChat);
        if self.tenant().is_cold && !is_write {
            tokio::time::sleep(seconds(1)).await;
        }
        if matches!(fault, Some(Fault::Hang)) {
            std::future::pending::<()>().await;
        }
        let (tenant, now) = (&mut *self.tenant(), clock::instant());
        let mut headers = HeaderMap::new();
        let outcome = match fault {
            _ if tenant.pauses.get(&operation).is_some_and(|(a, b)| (*a..*b).contains(&now)) => {
                Err(Failure::Violation(429, "Retry-After was ignored".into()))
            }
            Some(Fault::Error(status, code) | Fault::Explained(status, code, _)) => {
                Err(Failure::Expected(status, code))
            }
            Some(Fault::Throttled(wait)) => {
                tenant.pauses.insert(operation, (now + IN_FLIGHT, now + seconds(wait)));
                headers.insert("retry-after", wait.into());
                Err(Failure::Expected(429, "Throttled"))
            }
            Some(Fault::Hang) | None => run(tenant),
        };
        let words = match fault {
            Some(Fault::Explained(.., words)) => words,
            _ => "",
        };
        let numbers = Vec::from_iter(
            words.strip_prefix("AADSTS").and_then(|it| it.split_once(':')?.0.parse::<u64>().ok()),
        );
        let error = |code: &str| match operation {
            Operation::Token => {
                json!({"error": code, "error_description": words, "error_codes": numbers})
            }
            _ => json!({"error": {"code": code, "message": words}}),
        };
        let (status, body) = match outcome {
            Ok(body) => (if operation == Operation::Post { 201 } else { 200 }, body),
            Err(Failure::Expected(status, code)) => (status, error(code)),
            Err(Failure::Violation(status, rule)) => {
                tenant.violations.push(format!("{operation:?}: {rule}"));
                (status, error("BadArgument"))
            }
        };
        tenant.calls.push((operation, status));
        (StatusCode::from_u16(status).expect("a status code"), headers, Json(body)).into_response()
    }
}

impl Tenant {
    pub(super) fn authorize(&self, headers: &HeaderMap, audience: Audience) -> Outcome<()> {
        let header = headers.get("authorization").and_then(|value| value.to_str().ok());
        let token = header.and_then(|value| value.strip_prefix("Bearer ")).unwrap_or_default();
        let rule = format!("this takes a token for {audience:?}, not {token:?}");
        require(self.tokens.get(token) == Some(&audience), 401, &rule)?;
        if self.revoked.contains(token) {
            return Err(Failure::Expected(401, "InvalidAuthenticationToken"));
        }
        Ok(())
    }
}

pub fn json_body(headers: &HeaderMap, body: &str) -> Outcome {
    let kind = headers.get("content-type").map(|value| value.as_bytes()).unwrap_or_default();
    require(kind.starts_with(b"application/json"), 415, "a body is declared as JSON")?;
    serde_json::from_str(body).map_err(|error| Failure::Violation(400, error.to_string()))
}
