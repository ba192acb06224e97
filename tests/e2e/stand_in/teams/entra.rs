//! The login server, and the two Graph calls about groups.

use std::collections::HashMap;

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::{get, post};
use serde_json::{Value, json};

use super::Teams;
use super::adaptive::list;
use super::service::{Failure, Outcome, json_body, require};
use super::tenant::{APP, Audience, CLIENT_SECRET, Operation, TENANT, Tenant, object_id};
use crate::harness::{Json, clock};

const JWT_BEARER: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
pub const IDENTITY_HEADER: &str = "made-up-identity-header";
const NOT_FOUND: Failure = Failure::Expected(404, "Request_ResourceNotFound");

pub fn routes() -> Router<Teams> {
    Router::new()
        .route("/login/{tenant}/oauth2/v2.0/token", post(token))
        .route("/metadata/identity/oauth2/token", get(managed_token))
        .route("/app-service/token", get(managed_token))
        .route("/graph/v1.0/users/{id}/checkMemberGroups", post(check_groups))
        .route("/graph/v1.0/groups/{id}/transitiveMembers", get(group_members))
}

async fn token(
    State(teams): State<Teams>,
    Path(directory): Path<String>,
    body: String,
) -> Response {
    let form: HashMap<String, String> = serde_urlencoded::from_str(&body).unwrap_or_default();
    let field = |name: &str| form.get(name).map(String::as_str);
    let answer = teams.answer(Operation::Token, |tenant| {
        require(directory == TENANT, 400, "a single-tenant bot logs in at its own tenant")?;
        require(field("grant_type") == Some("client_credentials"), 400, "the grant type")?;
        require(field("client_id") == Some(APP), 400, "the client id is the app's")?;
        let is_known = match (field("client_secret"), field("client_assertion")) {
            (Some(secret), None) => secret == CLIENT_SECRET,
            (None, Some(assertion)) => {
                require(field("client_assertion_type") == Some(JWT_BEARER), 400, "its type")?;
                tenant.assertion.as_deref() == Some(assertion)
            }
            _ => return Err(Failure::Violation(400, "either a secret or an assertion".into())),
        };
        if !is_known {
            return Err(Failure::Expected(401, "invalid_client"));
        }
        let token = tenant.issue(field("scope").and_then(|it| it.strip_suffix("/.default")))?;
        Ok(json!({
            "token_type": "Bearer", "access_token": token, "expires_in": 3599,
            "ext_expires_in": 3599,
        }))
    });
    answer.await
}

/// A virtual machine's metadata service, and App Service's endpoint. Both write numbers as strings.
async fn managed_token(
    State(teams): State<Teams>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Response {
    let field = |name: &str| query.get(name).map(String::as_str);
    let answer = teams.answer(Operation::Token, |tenant| {
        let (header, value) = match field("api-version") {
            Some("2019-08-01") => ("x-identity-header", IDENTITY_HEADER),
            _ => ("metadata", "true"),
        };
        require(headers.get(header).is_some_and(|it| it == value), 400, header)?;
        require(field("client_id") == Some(APP), 400, "the identity is the bot's")?;
        let end = (clock::now().timestamp() + 3600).to_string();
        Ok(json!({"access_token": tenant.issue(field("resource"))?, "expires_on": end}))
    });
    answer.await
}

impl Tenant {
    fn issue(&mut self, resource: Option<&str>) -> Outcome<String> {
        let audience = match resource {
            Some("https://api.botframework.com") => Audience::Connector,
            Some("https://graph.microsoft.com") => Audience::Graph,
            Some("https://outlook.office365.com") => Audience::Mail,
            other => return Err(Failure::Violation(400, format!("an unknown scope: {other:?}"))),
        };
        let token = format!("access-token-{audience:?}-{}", self.next_id());
        self.tokens.insert(token.clone(), audience);
        Ok(token)
    }
}

async fn check_groups(
    State(teams): State<Teams>,
    Path(user): Path<String>,
    headers: HeaderMap,
    body: String,
) -> Response {
    let answer = teams.answer(Operation::CheckGroups, |tenant| {
        tenant.authorize(&headers, Audience::Graph)?;
        require(!user.starts_with("29:"), 400, "Graph knows people by object id")?;
        let (email, body) =
            (tenant.person_named(&user).ok_or(NOT_FOUND)?, json_body(&headers, &body)?);
        let asked = list(&body["groupIds"]);
        require((1..=20).contains(&asked.len()), 400, "1 to 20 groups a call")?;
        let holds =
            |id: &&Value| tenant.groups.get(id.text()).is_some_and(|group| group.contains(&email));
        Ok(json!({"value": asked.iter().filter(holds).collect::<Vec<_>>()}))
    });
    answer.await
}

async fn group_members(
    State(teams): State<Teams>,
    Path(group): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Response {
    let answer = teams.answer(Operation::GroupMembers, |tenant| {
        tenant.authorize(&headers, Audience::Graph)?;
        let top = query.get("$top").map_or(100, |top| top.parse().unwrap_or(0));
        require((1..=999).contains(&top), 400, "$top is 1 to 999")?;
        let members = tenant.groups.get(&group).ok_or(NOT_FOUND)?.iter().take(top);
        let user =
            |email: &String| json!({"@odata.type": "#microsoft.graph.user", "id": object_id(email), "mail": email});
        Ok(json!({"value": members.map(user).collect::<Value>()}))
    });
    answer.await
}
