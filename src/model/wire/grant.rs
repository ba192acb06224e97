//! A standing approval as operators and auditors read it.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::model::domain::{
    grant::{self, GrantScope, Term},
    id::{GrantId, RequestId},
    json::RawJson,
    time::Timestamp,
};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Grant {
    #[schema(value_type = String)]
    pub id: GrantId,
    /// `session`, a duration such as `1h`, or `always`.
    #[schema(value_type = String)]
    pub term: Term,
    pub scope: GrantScope,
    pub agent: String,
    pub tenant: Option<String>,
    pub requested_by: Option<String>,
    /// Only for a session.
    pub thread: Option<String>,
    pub tool: String,
    pub rules: Vec<String>,
    /// Masked. Null unless the scope is the arguments.
    pub arguments: Option<RawJson>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
    pub by: String,
    /// Where it was given.
    #[schema(value_type = String)]
    pub request: RequestId,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct GrantFilter {
    #[arg(long)]
    pub agent: Option<String>,
    #[arg(long)]
    pub tenant: Option<String>,
}

impl Grant {
    pub fn of(grant: &grant::Grant) -> Self {
        Self {
            id: grant.id.clone(),
            term: grant.term,
            scope: grant.scope(),
            agent: grant.agent.clone(),
            tenant: grant.tenant.clone(),
            requested_by: grant.requested_by.clone(),
            thread: grant.thread.clone(),
            tool: grant.tool.clone(),
            rules: grant.rules.clone(),
            arguments: grant.arguments.as_ref().map(|masked| masked.raw().clone()),
            programs: grant.programs.iter().map(|it| it.as_str().to_owned()).collect(),
            cwd: grant.folders.cwd.clone(),
            workspace: grant.folders.workspace.clone(),
            by: grant.giver.actor.clone(),
            request: grant.request.clone(),
            created_at: grant.created_at,
            expires_at: grant.expires_at,
        }
    }
}
