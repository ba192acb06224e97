//! Proof that the audit log is whole.

use axum::Json;
use http::StatusCode;

use super::bearer::Reader;
use crate::{config::Bounds, reports, web::Problem, wire::Verification};

/// Verify the hash chain (scope: read)
#[utoipa::path(get, path = "/admin/v1/audit/verify", tag = "admin",
    responses((status = 200, description = "Whether the chain is whole", body = Verification)))]
pub async fn verify_audit(reader: Reader) -> Result<Json<Verification>, Problem> {
    if reader.reach().bounds() != Bounds::default() {
        let detail =
            "The chain runs through every agent and tenant, so a narrowed token cannot verify it.";
        return Err(Problem::new(StatusCode::FORBIDDEN, "out_of_reach", detail));
    }
    Ok(Json(reports::verify(&reader.approvals.store).await?))
}
