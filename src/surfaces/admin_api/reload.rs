//! `/admin/v1/reload`.

use axum::Json;
use http::StatusCode;

use super::bearer::Manager;
use crate::{
    app::AppError,
    model::{domain::refusal::Refusal, wire::Reloaded},
    surfaces::http::Problem,
};

/// Have the replica that answers read its file again (scope: manage)
#[utoipa::path(post, path = "/admin/v1/reload", tag = "admin",
    responses((status = 200, description = "The file is in force", body = Reloaded)))]
pub async fn reload(manager: Manager) -> Result<Json<Reloaded>, Problem> {
    if manager.visibility().is_limited() {
        let words = "A reload affects every agent and tenant, and this token is limited to some.";
        return Err(AppError::from(Refusal::OutOfBounds(words)).into());
    }
    // It runs as a task of its own, so that a caller who hangs up cannot leave it half done.
    let app = manager.app.clone();
    let reloading = tokio::spawn(async move { app.reload_file().await });
    let reloaded =
        reloading.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()));
    let config = reloaded.map_err(|refused| {
        let detail = format!(
            "The reload is refused, and the configuration in force stays.\n{}",
            refused.faults
        );
        Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "reload_refused", detail)
    })?;
    Ok(Json(Reloaded {
        policy_digest: config.policy.digest.clone(),
        warnings: config.warnings.clone(),
    }))
}
