//! The web console: pages drawn on the server, for people who are signed in.

mod assets;
mod call;
mod decide;
mod deliveries;
mod grants;
mod guard;
mod inbox;
mod page;
mod paging;
mod policy;
mod request;
mod requests;
mod sign_in;
mod timeline;
mod visitor;

use std::sync::Arc;

use axum::{
    Router, middleware,
    routing::{get, post},
};

use crate::approvals::Approvals;

pub fn routes(approvals: Arc<Approvals>) -> Router {
    Router::new()
        .route("/", get(inbox::show).post(inbox::decide_ticked))
        .route("/requests", get(requests::show))
        .route("/requests/{id}", get(request::show).post(decide::submit))
        .route("/grants", get(grants::show).post(grants::revoke))
        .route("/deliveries", get(deliveries::show).post(deliveries::retry))
        .route("/policy", get(policy::show))
        .route("/login", get(sign_in::show))
        .route("/login/{link}", get(sign_in::offer_link).post(sign_in::spend_link))
        .route("/logout", post(sign_in::sign_out))
        .route("/assets/{name}", get(assets::serve))
        .route_layer(middleware::from_fn_with_state(approvals.clone(), guard::protect))
        .with_state(approvals)
}
