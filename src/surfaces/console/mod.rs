//! The web console: pages drawn on the server, for people who are signed in.

mod alerts;
mod assets;
mod audit;
mod bulk;
mod call;
mod connect;
mod context;
mod controls;
mod cookies;
mod decide;
mod deliveries;
mod edit_fields;
mod errors;
mod freezes;
mod grants;
mod guard;
mod inbox;
mod insights;
mod markup;
mod message;
mod outcome;
mod page;
mod policy;
mod preview;
mod queue;
mod request;
mod requests;
mod sign_in;
mod sso;
mod timeline;
mod tools;
mod visitor;

use std::sync::Arc;

use axum::{
    Extension, Router, middleware,
    routing::{get, post},
};

pub use self::{errors::unrouted, sso::redirect_uri};
use crate::{app::App, services::apis::oidc::Pacing};

pub fn routes(app: Arc<App>) -> Router {
    let pacing = Extension(Arc::new(Pacing::default()));
    Router::new()
        .route("/", get(inbox::show).post(bulk::decide))
        .route("/requests", get(requests::show))
        .route("/requests/{id}", get(request::show).post(decide::submit))
        .route("/requests/{id}/next", get(queue::skip))
        .route("/grants", get(grants::show).post(grants::revoke))
        .route("/deliveries", get(deliveries::show).post(deliveries::retry))
        .route("/audit", get(audit::show))
        .route("/audit/export/{format}", get(audit::download))
        .route("/insights", get(insights::show))
        .route("/policy", get(policy::show).post(policy::try_call))
        .route("/tools", get(tools::show))
        .route("/freezes", get(freezes::show).post(freezes::change))
        .route("/connect/{agent}", get(connect::show).post(connect::issue))
        .route("/login", get(sign_in::show))
        .route("/login/sso", get(sso::start).layer(pacing.clone()))
        .route("/login/sso/callback", get(sso::finish).layer(pacing))
        .route("/login/{link}", get(sign_in::offer_link).post(sign_in::redeem_link))
        .route("/logout", post(sign_in::sign_out))
        .route("/assets/{name}", get(assets::serve))
        .route_layer(middleware::from_fn_with_state(app.clone(), guard::protect))
        .with_state(app)
}
