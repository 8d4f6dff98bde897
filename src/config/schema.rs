//! A JSON Schema of the config file, for editors.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::{Transform, transform_subschemas};
use serde_json::{Value, json};

/// Widens each value to what the reader takes: a list of one without brackets, a number as text, and `${VAR}` anywhere.
#[derive(Clone)]
struct AsRead;

impl Transform for AsRead {
    fn transform(&mut self, schema: &mut Schema) {
        // That default is the zone of whichever machine prints the schema.
        schema.pointer_mut("/properties/timezone").and_then(Value::as_object_mut).map(|zone| zone.remove("default"));
        transform_subschemas(self, schema);
        let is = |sort: &str| {
            schema
                .get("type")
                .is_some_and(|it| it == sort || it.as_array().is_some_and(|all| all.contains(&sort.into())))
        };
        let other = match schema.get("items") {
            Some(item) => item.clone(),
            None if is("integer") || is("number") || is("boolean") || schema.get("enum").is_some() => {
                json!({"type": "string", "pattern": r"\$\{"})
            }
            None if is("string") && schema.get("const").is_none() => json!({"type": "number"}),
            None => return,
        };
        let description = schema.remove("description");
        *schema = schemars::json_schema!({"anyOf": [schema, other]});
        description.map(|text| schema.insert("description".into(), text));
    }
}

pub fn schema() -> Value {
    let mut schema = SchemaSettings::draft07()
        .with_transform(AsRead)
        .into_generator()
        .into_root_schema_for::<super::File>()
        .to_value();
    (schema["title"], schema["patternProperties"]) = ("tickwatch".into(), json!({"^x-": true}));
    schema
}
