//! Edits one entry of a JSON file, and leaves the rest as it was written.

use anyhow::{Context, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};

use super::{Entry, NAME};

/// Comments and trailing commas, which some hosts take, and nothing looser.
const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn get(text: &str, key: &str) -> anyhow::Result<Option<Entry>> {
    let root = CstRootNode::parse(text, &OPTIONS)?;
    let Some(value) = find(&root, key)?.and_then(|entry| entry.value()) else { return Ok(None) };
    jsonc_parser::parse_to_serde_value(&value.to_string(), &OPTIONS)
        .map_err(anyhow::Error::from)
        .and_then(|value| Ok(serde_json::from_value(value)?))
        .with_context(|| format!("its {NAME} entry is malformed"))
}

pub fn put(text: &str, key: &str, typed: bool, entry: &Entry) -> anyhow::Result<String> {
    let old = get(text, key)?.unwrap_or_default();
    let root = CstRootNode::parse(text, &OPTIONS)?;
    let ours = root.object_value_or_set().object_value_or_set(key).object_value_or_set(NAME);
    if typed {
        set(&ours, "type", "stdio".into());
    }
    if old.command != entry.command {
        set(&ours, "command", entry.command.as_str().into());
    }
    if old.args != entry.args {
        let args = entry.args.iter().map(|arg| arg.as_str().into()).collect();
        set(&ours, "args", CstInputValue::Array(args));
    }
    if old.env != entry.env {
        let env = ours.object_value_or_set("env");
        match &entry.env.termgate_home {
            Some(dir) => set(&env, "TERMGATE_HOME", dir.as_str().into()),
            None => env.get("TERMGATE_HOME").into_iter().for_each(CstObjectProp::remove),
        }
    }
    Ok(root.to_string())
}

pub fn remove(text: &str, key: &str) -> anyhow::Result<String> {
    let root = CstRootNode::parse(text, &OPTIONS)?;
    find(&root, key)?.into_iter().for_each(CstObjectProp::remove);
    Ok(root.to_string())
}

fn find(root: &CstRootNode, key: &str) -> anyhow::Result<Option<CstObjectProp>> {
    let Some(document) = root.value() else { return Ok(None) };
    let document = document.as_object().context("it is not a JSON object")?;
    let servers = only(&document, key)?.and_then(|servers| servers.value());
    let Some(servers) = servers.filter(|servers| servers.as_null_keyword().is_none()) else {
        return Ok(None);
    };
    only(&servers.as_object().with_context(|| format!("{key} is not an object"))?, NAME)
}

/// Of two with one name, nobody can tell which the host reads.
fn only(object: &CstObject, name: &str) -> anyhow::Result<Option<CstObjectProp>> {
    let mut found = object.properties();
    found.retain(|property| property.decoded_name().as_deref() == Some(name));
    ensure!(found.len() < 2, "it has {name} twice");
    Ok(found.pop())
}

fn set(object: &CstObject, key: &str, value: CstInputValue) {
    match object.get(key) {
        Some(property) => property.set_value(value),
        None => drop(object.append(key, value)),
    }
}
