//! The admin API, for operators and auditors.

mod agents;
mod audit;
mod bearer;
mod context;
mod decisions;
mod deliveries;
mod erasures;
mod freezes;
mod grants;
mod reload;
mod requests;
mod stats;

use std::sync::Arc;

use utoipa_axum::{router::OpenApiRouter, routes};

use crate::app::App;

pub fn routes(app: Arc<App>) -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(audit::list_audit))
        .routes(routes!(audit::verify_audit))
        .routes(routes!(audit::list_checkpoints))
        .routes(routes!(requests::list_requests))
        .routes(routes!(requests::count_requests))
        .routes(routes!(requests::show_request))
        .routes(routes!(context::show_context))
        .routes(routes!(decisions::show_details))
        .routes(routes!(decisions::decide))
        .routes(routes!(requests::cancel_one))
        .routes(routes!(requests::cancel_matching))
        .routes(routes!(deliveries::list_deliveries))
        .routes(routes!(deliveries::retry_delivery))
        .routes(routes!(grants::list_grants))
        .routes(routes!(grants::revoke_grant))
        .routes(routes!(freezes::list_freezes, freezes::freeze))
        .routes(routes!(freezes::unfreeze))
        .routes(routes!(erasures::erase))
        .routes(routes!(reload::reload))
        .routes(routes!(stats::show_stats))
        .merge(agents::routes())
        .with_state(app)
}
