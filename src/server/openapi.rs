//! What the OpenAPI document says once for every route: authentication and errors.

use serde_json::{Value, json};
use utoipa::OpenApi;

use crate::model::{
    domain::audit::Event,
    wire::{Callback, Order, Problem},
};

/// Schemas that no route's body refers to.
#[derive(OpenApi)]
#[openapi(components(schemas(Problem, Callback, Order, Event)))]
struct Base;

pub fn complete(routes: utoipa::openapi::OpenApi) -> Value {
    let mut document = json!(Base::openapi().merge_from(routes));
    let body = |media: &str, schema: &str| json!({ media: { "schema": { "$ref": format!("#/components/schemas/{schema}") } } });
    document["components"]["securitySchemes"] = json!({
        "admin": { "type": "http", "scheme": "bearer" },
        "gateway": {
            "type": "apiKey", "in": "header", "name": "webhook-signature",
            "description": "Standard Webhooks with the agent's secret, beside webhook-id and webhook-timestamp.",
        },
    });
    document["webhooks"] = json!({ "request.decided": { "post": {
        "summary": "The signed callback to the agent's resume_url",
        "requestBody": { "content": body("application/json", "Callback") },
        "responses": { "2XX": { "description": "Accepted" }, "410": { "description": "Do not try again" } },
    } } });
    let paths = document["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut());
    for operation in paths.filter_map(Value::as_object_mut).flat_map(|methods| methods.values_mut())
    {
        operation["responses"]["default"] = json!({ "description": "An error", "content": body("application/problem+json", "Problem") });
        if let Some(tag @ ("admin" | "gateway")) = operation["tags"][0].as_str() {
            operation["security"] = json!([{ tag: [] }]);
        }
    }
    document
}
