//! Decisions that have not reached their agent.

use askama::Template;
use http::StatusCode;

use super::{
    call::Badge,
    page::{self, Frame, Notice, PageError, PageResult, name},
    request::delivery_badge,
    visitor::{Posted, Visitor},
};
use crate::{
    app::queries,
    model::{
        domain::{delivery::DeliveryStatus, id::RequestId},
        wire::{Delivery, DeliveryFilter, Paging},
    },
};

#[derive(Template)]
#[template(path = "deliveries.html")]
struct Deliveries {
    frame: Frame,
    rows: Vec<Row>,
    has_more: bool,
}

struct Row {
    delivery: Delivery,
    status: Option<Badge>,
    error: String,
}

pub async fn show(visitor: Visitor) -> PageResult {
    draw(&visitor, visitor.frame("Deliveries"), StatusCode::OK).await
}

pub async fn retry(Posted(visitor, fields): Posted) -> PageResult {
    let id = RequestId::new(fields.get("request").unwrap_or_default());
    let force = fields.get("force").is_some();
    let Err(failure) = visitor.app.retry_as(&id, &visitor.actor(), force).await else {
        let sent = Notice::done("The decision is being sent again.");
        return Ok(page::redirect_saying(&visitor, &format!("requests/{id}"), [sent]));
    };
    let PageError { status, words } = failure.into();
    draw(&visitor, visitor.frame("Deliveries").warning(&words), status).await
}

async fn draw(visitor: &Visitor, frame: Frame, status: StatusCode) -> PageResult {
    let viewer = visitor.viewer();
    let mut rows = Vec::new();
    let mut has_more = false;
    for wanted in [DeliveryStatus::Unknown, DeliveryStatus::Failed, DeliveryStatus::Pending] {
        let filter = DeliveryFilter { status: Some(wanted), ..DeliveryFilter::default() };
        let found = queries::deliveries(&visitor.app, &viewer, &filter, &Paging::default()).await?;
        has_more |= found.next_cursor.is_some();
        // A pending delivery without an error has not failed yet, so it is not listed.
        rows.extend(found.items.into_iter().filter_map(|delivery| {
            let error = name(delivery.error.as_ref()?);
            Some(Row { status: delivery_badge(delivery.status), error, delivery })
        }));
    }
    page::draw_with(status, &Deliveries { frame, rows, has_more })
}
