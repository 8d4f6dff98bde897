//! The OpenAPI document, made from the route table.

use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::access::Access;
use super::route::Route;
use super::routes::routes;
use crate::config::Scope;

pub fn document() -> Value {
    let mut shapes =
        SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into()).into_generator();
    let mut paths = json!({});
    for route in routes() {
        paths[route.path.replace('*', "")][route.method.as_str().to_lowercase()] = operation(&route, &mut shapes);
    }
    let refusal = json!({"type": "object", "properties": {"error": {"type": "string"}}});
    json!({
        "openapi": "3.1.0",
        "info": {"title": "tickwatch", "version": env!("CARGO_PKG_VERSION")},
        "paths": paths,
        "components": {
            "schemas": shapes.take_definitions(true),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Refusal": {"description": "Why it was refused.", "content": as_json(refusal)}},
        },
    })
}

fn as_json(schema: impl Into<Value>) -> Value {
    json!({"application/json": {"schema": schema.into()}})
}

fn operation(route: &Route, shapes: &mut SchemaGenerator) -> Value {
    let in_path = route.path.split('/').filter_map(|part| part.strip_prefix('{')).map(|name| {
        json!({"name": name.trim_matches(['*', '}']), "in": "path", "required": true, "schema": {"type": "string"}})
    });
    let query = route.query.map(|shape| shape(shapes).to_value()).unwrap_or_default();
    let in_query = query["properties"].as_object().into_iter().flatten();
    let in_query = in_query.map(|(name, schema)| json!({"name": name, "in": "query", "schema": schema}));
    let scope = match route.access {
        Access::Open => None,
        Access::Ingest => Some(Scope::Ingest),
        Access::Api(scope) | Access::Page(scope) => Some(scope),
    };
    let mut operation = json!({
        "summary": route.summary,
        "security": Vec::from_iter(scope.map(|scope| json!({"token": [scope.to_string()]}))),
        "parameters": Vec::from_iter(in_path.chain(in_query)),
        "responses": {"2XX": {"description": "Done."}, "default": {"$ref": "#/components/responses/Refusal"}},
    });
    if let Some(shape) = route.body {
        operation["requestBody"] = json!({"required": true, "content": as_json(shape(shapes))});
    }
    if let Some(shape) = route.answer {
        operation["responses"]["2XX"]["content"] = as_json(shape(shapes));
    }
    operation
}
