//! The standing approvals in force.

use askama::Template;
use http::StatusCode;

use super::{
    page::{self, Frame, Notice, PageError, PageResult, Paged, name, next_page},
    visitor::{Posted, Visitor},
};
use crate::{
    app::{Revocation, queries},
    model::domain::{
        grant::{Grant, Offer},
        id::GrantId,
        presentation::Presentation,
        text::{excerpt, shorten},
    },
};

const ARGUMENT_BYTES: usize = 1000;

#[derive(Template)]
#[template(path = "grants.html")]
struct Grants {
    frame: Frame,
    rows: Vec<Row>,
    older: Option<String>,
    /// The page starts at the newest grant and has no filter.
    is_first: bool,
    may_hide_some: bool,
}

struct Row {
    grant: Grant,
    tool: String,
    covers: String,
    arguments: Option<String>,
    limits: Vec<(&'static str, String)>,
    can_revoke: bool,
}

pub async fn show(visitor: Visitor) -> PageResult {
    draw(&visitor, visitor.frame("Grants"), StatusCode::OK).await
}

pub async fn revoke(Posted(visitor, fields): Posted) -> PageResult {
    let id = GrantId::new(fields.get("grant").unwrap_or_default());
    match visitor.app.revoke_as(&visitor.viewer(), &visitor.person, &id).await {
        Ok(Revocation { tool, leaves_another }) => {
            let tool = excerpt(&tool, 80);
            let revoked = format!("Revoked. That grant approves no more calls of {tool}.");
            let other = format!(
                "Another grant for {tool} is still in force, so calls may still pass without \
                 anyone being asked."
            );
            let other = leaves_another.then(|| Notice::fault(&other));
            let notices = [Notice::done(&revoked)].into_iter().chain(other);
            Ok(page::redirect_saying(&visitor, &visitor.here, notices))
        }
        Err(failure) => {
            let PageError { status, words } = failure.into();
            draw(&visitor, visitor.frame("Grants").warning(&words), status).await
        }
    }
}

async fn draw(visitor: &Visitor, frame: Frame, status: StatusCode) -> PageResult {
    let Paged(filter, paging) = Paged::read(visitor)?;
    let found =
        queries::grants(&visitor.app, &visitor.viewer(), &filter, &paging, Grant::clone).await?;
    let rows = found.items.into_iter().map(|grant| {
        let (programs, folders) = (grant.program_names(), grant.folders.describe());
        let limits = [
            ("Program", programs.as_ref()),
            ("In", folders.as_ref()),
            ("Agent", Some(&grant.agent)),
            ("Tenant", grant.tenant.as_ref()),
            ("Requested by", grant.requested_by.as_ref()),
            ("Thread", grant.thread.as_ref()),
            ("Given by", Some(&grant.giver.actor)),
        ];
        let lines = grant
            .arguments
            .as_ref()
            .map(|masked| Presentation::plain(&masked.parse()).monospace().joined());
        Row {
            tool: name(&grant.tool),
            covers: Offer(grant.term, grant.scope()).describe(),
            arguments: lines
                .filter(|it| !it.is_empty())
                .map(|it| shorten(&it, ARGUMENT_BYTES).into_owned()),
            limits: limits.into_iter().filter_map(|(label, it)| Some((label, name(it?)))).collect(),
            can_revoke: grant.may_be_revoked_by(&visitor.person),
            grant,
        }
    });
    let older = next_page(visitor, found.next_cursor);
    let is_first = visitor.query().is_empty();
    let may_hide_some = visitor.viewer().is_outside_an_audience();
    page::draw_with(status, &Grants { frame, rows: rows.collect(), older, is_first, may_hide_some })
}
