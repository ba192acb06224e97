//! The callbacks that have failed at least once and have not been accepted.

use std::collections::BTreeMap;

use super::{BATCH, Viewer, page, request_window};
use crate::{
    app::{App, AppError},
    model::{
        domain::{delivery::DeliveryStatus, part::Part},
        wire::{DeliveryFilter, Order, Page, Paging},
    },
    services::store::Window,
};

pub struct FailingDeliveries {
    /// How many the viewer may see in each status, on all pages.
    pub totals: Vec<(DeliveryStatus, usize)>,
    pub page: Page<Part>,
}

/// One page, newest first. Only a record says who may see it, so the totals take a pass over every
/// undelivered request. No more than a page of them is kept.
pub async fn failing_deliveries(
    app: &App,
    viewer: &Viewer<'_>,
    only: Option<DeliveryStatus>,
    paging: &Paging,
) -> Result<FailingDeliveries, AppError> {
    let wanted = request_window(paging)?;
    let bounds = viewer.visibility.bounds();
    let mut totals = Vec::new();
    let mut newest = BTreeMap::new();
    for status in [DeliveryStatus::Unknown, DeliveryStatus::Failed, DeliveryStatus::Pending] {
        let filter = DeliveryFilter { status: Some(status), ..DeliveryFilter::default() };
        let mut window = Window { after: None, order: Order::Descending, limit: BATCH };
        let mut total = 0;
        loop {
            let found = app.store.deliveries(&bounds, &filter, &window).await?;
            window.after = found.next;
            // A pending delivery without an error has not failed yet.
            let failing =
                found.requests.into_iter().filter(|request| request.delivery.error.is_some());
            for part in failing.filter_map(|request| viewer.part(request)) {
                total += 1;
                if only.is_none_or(|only| only == status)
                    && wanted.after.as_ref().is_none_or(|after| part.id < *after)
                {
                    newest.insert(part.id.clone(), part);
                }
                if newest.len() > wanted.limit {
                    newest.pop_first();
                }
            }
            if window.after.is_none() {
                break;
            }
        }
        totals.push((status, total));
    }
    let items = newest.into_values().rev().collect();
    Ok(FailingDeliveries { totals, page: page(items, &wanted, |part| part.id.to_string()) })
}
