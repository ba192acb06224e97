//! Decisions that have not reached their agent.

use std::collections::BTreeSet;

use askama::Template;
use http::StatusCode;
use serde::Deserialize;

use super::{
    call::Badge,
    page::{self, Frame, Notice, PageError, PageResult, Paged, name, next_page},
    visitor::{Posted, Visitor},
};
use crate::{
    app::queries::{self, FailingDeliveries},
    model::{
        domain::{
            delivery::DeliveryStatus, id::RequestId, part::Part, refusal::Refusal, text::excerpt,
        },
        wire::Delivery,
    },
};

#[derive(Template)]
#[template(path = "deliveries.html")]
struct Deliveries {
    frame: Frame,
    total: usize,
    /// The address and label of each tab, and whether it is the one shown.
    tabs: Vec<(String, String, bool)>,
    rows: Vec<Row>,
    older: Option<String>,
    may_hide_some: bool,
}

struct Row {
    delivery: Delivery,
    tools: String,
    status: Badge,
    error: String,
    is_whole: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Filter {
    status: Option<DeliveryStatus>,
}

pub async fn show(visitor: Visitor) -> PageResult {
    draw(&visitor, visitor.frame("Deliveries"), StatusCode::OK).await
}

pub async fn retry(Posted(visitor, fields): Posted) -> PageResult {
    let id = RequestId::new(fields.get("request").unwrap_or_default());
    let seen_start = fields.get("started").map(str::parse).transpose().map_err(Refusal::Invalid)?;
    let force = fields.get("force").is_some();
    let Err(failure) = visitor.app.retry_as(&id, &visitor.actor(), seen_start, force).await else {
        let sent = Notice::done("The decision was queued to be sent again.")
            .linking("Show its request", &format!("requests/{id}"));
        return Ok(page::redirect_saying(&visitor, &visitor.here, [sent]));
    };
    let PageError { status, words } = failure.into();
    draw(&visitor, visitor.frame("Deliveries").warning(&words), status).await
}

async fn draw(visitor: &Visitor, frame: Frame, status: StatusCode) -> PageResult {
    let Paged(Filter { status: only }, paging) = Paged::read(visitor)?;
    let viewer = visitor.viewer();
    let FailingDeliveries { totals, page: found } =
        queries::failing_deliveries(&visitor.app, &viewer, only, &paging).await?;
    let total = totals.iter().map(|(_, count)| count).sum();
    let mut tabs = vec![("deliveries".to_owned(), format!("all {total}"), only.is_none())];
    for (kind, count) in totals {
        let label = format!("{} {count}", badge(kind).words);
        tabs.push((format!("deliveries?status={kind}"), label, only == Some(kind)));
    }
    let deliveries = Deliveries {
        frame,
        total,
        tabs,
        rows: found.items.iter().map(Row::of).collect(),
        older: next_page(visitor, found.next_cursor),
        may_hide_some: viewer.is_outside_an_audience(),
    };
    page::draw_with(status, &deliveries)
}

fn badge(status: DeliveryStatus) -> Badge {
    match status {
        DeliveryStatus::Pending => Badge { words: "retrying".to_owned(), tone: "wait" },
        _ => Badge { words: status.to_string(), tone: "bad" },
    }
}

impl Row {
    fn of(part: &Part) -> Self {
        let tools: BTreeSet<_> = part.calls.iter().map(|call| call.tool.as_str()).collect();
        Self {
            delivery: Delivery::of(part),
            tools: excerpt(&Vec::from_iter(tools).join(", "), 200),
            status: badge(part.delivery.status),
            error: name(part.delivery.error.as_deref().unwrap_or_default()),
            is_whole: part.is_whole(),
        }
    }
}
