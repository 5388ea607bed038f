//! Compares two releases' tools and results, and lists what would break a caller.

use super::*;

/// Each can only grow. Any other keyword must stay as it was, or go.
const CEILINGS: [&str; 3] = ["maximum", "maxLength", "maxItems"];
const FLOORS: [&str; 3] = ["minimum", "minLength", "minItems"];

pub fn broken_tools(then: &Value, now: &Value) -> Vec<String> {
    let mut breaks = Vec::new();
    for (toolset, tools) in entries(then) {
        for old in items(tools) {
            let name = format!("{toolset}/{}", old["name"].as_str().unwrap());
            let Some(new) = items(&now[toolset]).find(|new| new["name"] == old["name"]) else {
                breaks.push(format!("{name} is gone"));
                continue;
            };
            let reads = |tool: &Value| tool["annotations"]["readOnlyHint"] == true;
            breaks.extend((reads(old) && !reads(new)).then(|| format!("{name} now writes")));
            compare(&name, &old["inputSchema"], &new["inputSchema"], &mut breaks);
        }
    }
    breaks
}

fn compare(name: &str, old: &Value, new: &Value, breaks: &mut Vec<String>) {
    if new.is_null() {
        return breaks.push(format!("{name} is gone"));
    }
    for (key, argument) in entries(&old["properties"]) {
        compare(&format!("{name}.{key}"), argument, &new["properties"][key], breaks);
    }
    if !old["default"].is_null() && old["default"] != new["default"] {
        breaks.push(format!("{name} has another default"));
    }
    let within = |few, many| items(few).all(|one| items(many).any(|other| one == other));
    for (keyword, is) in entries(new) {
        let was = &old[keyword];
        let numbers = was.as_f64().zip(is.as_f64());
        let is_as_loose = match keyword.as_str() {
            "description" | "title" | "default" | "properties" => true,
            "items" if was.is_object() => {
                compare(&format!("{name}[]"), was, is, breaks);
                true
            }
            "required" => within(is, was),
            "enum" => was.is_array() && within(was, is),
            "type" => was == is || (was == "integer" && is == "number"),
            keyword if CEILINGS.contains(&keyword) => numbers.is_some_and(|(was, is)| is >= was),
            keyword if FLOORS.contains(&keyword) => numbers.is_some_and(|(was, is)| is <= was),
            _ => was == is,
        };
        breaks.extend((!is_as_loose).then(|| format!("{name} has a stricter {keyword}")));
    }
}

/// A result is recorded as words: the tiers that may make the call, its fields and their types.
pub fn broken_results(then: &Value, now: &Value) -> Vec<String> {
    let words = |result: &Value| -> Vec<String> {
        result.as_str().unwrap_or_default().split_whitespace().map(String::from).collect()
    };
    let lost = |(call, old): (&String, &Value)| {
        let new = words(&now[call]);
        let lost = words(old).into_iter().filter(|word| !new.contains(word));
        lost.map(|word| format!("{call} has lost {word}")).collect::<Vec<_>>()
    };
    entries(then).flat_map(lost).collect()
}

#[test]
fn stricter_tools_are_told_from_looser_ones() {
    let tools = |name: &str, argument: Value, required: Value| {
        let schema = json!({"properties": {"a": argument}, "required": required});
        json!({"set": [{"name": name, "inputSchema": schema}]})
    };
    let one = |argument: &Value| tools("t", argument.clone(), json!([]));
    for (loose, strict) in [
        (json!({}), json!(null)),
        (json!({"type": "number"}), json!({"type": "integer"})),
        (json!({"enum": ["x", "y"]}), json!({"enum": ["x"]})),
        (json!({}), json!({"enum": ["x"]})),
        (json!({"maximum": 9}), json!({"maximum": 8})),
        (json!({"minLength": 0}), json!({"minLength": 1})),
        (json!({}), json!({"pattern": "x"})),
        (json!({"items": {}}), json!({"items": {"maxLength": 1}})),
        (json!({"properties": {"b": {}}}), json!({})),
    ] {
        assert_eq!(broken_tools(&one(&loose), &one(&strict)).len(), 1, "{loose} to {strict}");
        assert!(strict.is_null() || broken_tools(&one(&strict), &one(&loose)).is_empty());
    }
    let [optional, required] = [json!([]), json!(["a"])].map(|it| tools("t", json!({}), it));
    assert_eq!(broken_tools(&optional, &required), ["set/t has a stricter required"]);
    assert_eq!(broken_tools(&required, &optional), [""; 0]);
    assert_eq!(broken_tools(&optional, &tools("u", json!({}), json!([]))), ["set/t is gone"]);
}

#[test]
fn a_lost_field_is_told_from_a_new_one() {
    let (fewer, more) = (json!({"t": "interact .a"}), json!({"t": "read interact .a .b", "u": ""}));
    assert_eq!(broken_results(&more, &fewer), ["t has lost read", "t has lost .b"]);
    assert_eq!(broken_results(&fewer, &more), [""; 0]);
}
