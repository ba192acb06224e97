//! The admin API, for operators and auditors.

mod audit;
mod bearer;
mod deliveries;
mod requests;

use std::sync::Arc;

use utoipa_axum::{router::OpenApiRouter, routes};

use crate::approvals::Approvals;

pub fn routes(approvals: Arc<Approvals>) -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(audit::list_audit))
        .routes(routes!(audit::verify_audit))
        .routes(routes!(requests::list_requests))
        .routes(routes!(requests::show_request))
        .routes(routes!(requests::show_details))
        .routes(routes!(requests::decide))
        .routes(routes!(requests::cancel_one))
        .routes(routes!(requests::cancel_matching))
        .routes(routes!(deliveries::list_deliveries))
        .routes(routes!(deliveries::retry_delivery))
        .with_state(approvals)
}
