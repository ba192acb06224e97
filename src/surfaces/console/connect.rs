//! The page on which a person gets their own key for an agent.

use askama::Template;
use axum::extract::Path;

use super::{
    page::{self, Frame, PageResult, name},
    visitor::{Posted, Visitor},
};

#[derive(Template)]
#[template(path = "connect.html")]
struct Connect {
    frame: Frame,
    agent: String,
    /// As `sayso connect` reads it.
    key: Option<String>,
}

pub async fn show(Path(agent): Path<String>, visitor: Visitor) -> PageResult {
    page::draw(&Connect { frame: visitor.frame("Connect"), agent: name(&agent), key: None })
}

pub async fn issue(Path(agent): Path<String>, Posted(visitor, _): Posted) -> PageResult {
    let key = visitor.app.issue_key(&agent, &visitor.person).await?;
    let key = Some(format!("{}:{}", key.agent, key.secret));
    page::draw(&Connect { frame: visitor.frame("Connect"), agent: name(&agent), key })
}
