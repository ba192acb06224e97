//! `/admin/v1/agents`.

use std::sync::Arc;

use utoipa_axum::router::OpenApiRouter;

use crate::approvals::Approvals;

pub fn routes() -> OpenApiRouter<Arc<Approvals>> {
    OpenApiRouter::new()
}
