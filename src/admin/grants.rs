//! `/admin/v1/grants`.

use std::sync::Arc;

use utoipa_axum::router::OpenApiRouter;

use crate::approvals::Approvals;

pub fn routes() -> OpenApiRouter<Arc<Approvals>> {
    OpenApiRouter::new()
}
