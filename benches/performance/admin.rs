//! What people and auditors send to the admin API.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::http::{Connection, JSON, Request};
use crate::servers::Sayso;

/// `action` is `approve` or `reject`.
pub async fn decide(connection: &mut Connection, id: &str, who: &str, action: &str) -> Result<()> {
    let body = format!(r#"{{"rest":{{"action":"{action}","comment":"I checked the order."}}}}"#);
    let request = with_token("POST", &format!("/requests/{id}/decisions"), who, &body);
    let reply = connection.send(&request).await?;
    ensure!(reply.text(200)?.contains(r#""status":"decided""#), "not decided: {}", reply.body);
    Ok(())
}

pub async fn approve(connection: &mut Connection, id: &str) -> Result<()> {
    decide(connection, id, Sayso::DECIDERS[0], "approve").await
}

pub fn get(path: &str) -> Request {
    with_token("GET", path, "auditor", "")
}

pub async fn read(connection: &mut Connection, path: &str) -> Result<Value> {
    connection.send(&get(path)).await?.json(200)
}

/// The number at `pointer` in the answer.
pub async fn number(connection: &mut Connection, path: &str, pointer: &str) -> Result<u64> {
    let answer = read(connection, path).await?;
    answer
        .pointer(pointer)
        .and_then(Value::as_u64)
        .with_context(|| format!("no {pointer} in {path}"))
}

fn with_token(method: &str, path: &str, who: &str, body: &str) -> Request {
    let headers = [JSON, ("authorization", &format!("Bearer {}", Sayso::token(who)))];
    Request::new(method, &format!("/admin/v1{path}"), &headers, body)
}
