//! A route, with the access that it needs and what the OpenAPI document says of it.

use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, MethodRouter, on};
use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::access::Access;
use crate::monitor::Monitor;

type Shape = Option<fn(&mut SchemaGenerator) -> Schema>;

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub access: Access,
    pub handler: MethodRouter<Monitor>,
    pub(super) summary: &'static str,
    pub(super) query: Shape,
    pub(super) body: Shape,
    pub(super) answer: Shape,
}

impl Route {
    /// `line` is a method and a path. A `GET` route takes `HEAD` too.
    pub fn new<T: 'static>(line: &'static str, access: Access, handler: impl Handler<T, Monitor>) -> Self {
        let (method, path) = line.split_once(' ').unwrap_or(("GET", line));
        let method: Method = method.parse().unwrap_or_default();
        let handler = on(MethodFilter::try_from(method.clone()).unwrap_or(MethodFilter::GET), handler);
        Self { method, path, access, handler, summary: "", query: None, body: None, answer: None }
    }

    /// The names that its query may have, unless it ignores those that it does not know.
    pub fn parameters(&self) -> Option<Vec<String>> {
        let schema = self.query.map(|shape| shape(&mut SchemaGenerator::default()));
        let properties = schema.as_ref().and_then(|schema| schema.get("properties")?.as_object());
        self.path.starts_with("/api/v1/").then(|| properties.into_iter().flat_map(|all| all.keys().cloned()).collect())
    }

    pub(super) fn does(self, summary: &'static str) -> Self {
        Self { summary, ..self }
    }

    pub(super) fn query<T: JsonSchema>(self) -> Self {
        Self { query: Some(T::json_schema), ..self }
    }

    pub(super) fn body<T: JsonSchema>(self) -> Self {
        Self { body: Some(SchemaGenerator::subschema_for::<T>), ..self }
    }

    pub(super) fn answer<T: JsonSchema>(self) -> Self {
        Self { answer: Some(SchemaGenerator::subschema_for::<T>), ..self }
    }
}
