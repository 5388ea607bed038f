//! Input schemas, flat enough for every host: no `$ref`, `anyOf` or type lists.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

pub fn of<T: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::default().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    let mut schema = std::mem::take(schema.ensure_object());
    schema.shift_remove("title");
    let properties = schema.entry("properties").or_insert(Map::new().into());
    for property in properties.as_object_mut().into_iter().flatten() {
        drop_null(property.1);
    }
    schema
}

pub fn properties<T: JsonSchema>() -> Map<String, Value> {
    of::<T>()["properties"].as_object().cloned().unwrap_or_default()
}

/// An optional argument is one that `required` leaves out; it need not also admit null.
fn drop_null(property: &mut Value) {
    if let Some(Value::Array(types)) = property.get("type")
        && let Some(only) = types.iter().find(|name| *name != "null")
    {
        property["type"] = only.clone();
    }
    if let Some(Value::Array(choices)) = property.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
}
