//! lmstudio-terminal-mcp's callers nest their arguments under `input`, and may quote numbers.

use serde_json::{Map, Value};

/// The same arguments as `properties` lists them.
pub fn flatten(mut arguments: Value, properties: &Map<String, Value>) -> Value {
    let Some(fields) = arguments.as_object_mut() else { return arguments };
    let nested = match fields.remove("input") {
        Some(Value::String(text)) => serde_json::from_str(&text).ok(),
        nested => nested,
    };
    if let Some(Value::Object(nested)) = nested {
        fields.extend(nested);
    }
    for (name, value) in fields {
        let kind = properties.get(name).and_then(|property| property["type"].as_str());
        if matches!(kind, Some("integer" | "number" | "boolean"))
            && let Some(Ok(unquoted)) = value.as_str().map(serde_json::from_str)
        {
            *value = unquoted;
        }
    }
    arguments
}
