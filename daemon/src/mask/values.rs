//! Masking structured data, where one member can make another a secret.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{MASK, Masker, names, regex};

/// Commands whose standard input is a password or a token.
static READS_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x) \bsudo\s+(?:[^\s|;&]+\s+){0,6}?(?:-[A-Za-z]*S[A-Za-z]*|--stdin)\b
        | --(?:[a-z]+-)*(?:password|passphrase|token|secret|key)-(?:from-)?stdin\b | --with-token\b
        | --(?:password|passphrase)-fd[\s=]0 | -pass(?:in|out)?\s+stdin\b
        | --(?:password|passphrase|token|key)-file[\s=](?:-|/dev/stdin)(?:\s|$)
        | (?:^|[\s;&|(]|bin/)(?:chpasswd|smbpasswd|passwd|kinit|cryptsetup|sshpass|htpasswd)(?:\s|$)
        | \b(?:secret\s+(?:set|put|create)|secret-tool\s+store|pass\s+insert|vault\s+login)\b
        | \bgit\s+credential\b",
    )
});

impl Masker {
    /// Masks every string and key, and the values of members and flags with a secret's name.
    pub fn mask_value(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.mask_in_place(text),
            Value::Array(items) => {
                let mut after_flag = false;
                for item in items {
                    let is_flag = item
                        .as_str()
                        .is_some_and(|word| word.starts_with("--") && names::is_secret(word));
                    self.mask_member(item, after_flag && !is_flag);
                    after_flag = is_flag;
                }
            }
            Value::Object(members) => {
                self.mask_nested_input(members);
                self.mask_input(members);
                for (mut name, mut member) in std::mem::take(members) {
                    self.mask_member(&mut member, names::is_secret(&name));
                    self.mask_in_place(&mut name);
                    members.insert(name, member);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// A copy with all its free text masked, wherever that is. `None` if it holds no secret.
    pub fn mask_stored<T: Serialize + DeserializeOwned>(&self, item: &T) -> Option<T> {
        let mut kept = serde_json::to_value(item).ok()?;
        let mut masked = kept.clone();
        self.mask_strings(&mut masked);
        if masked == kept {
            return None;
        }
        T::deserialize(&masked).ok().or_else(|| {
            // One of the person's patterns has matched an id or a variant's name, which must stay.
            let mut copy = None;
            for (place, text) in changes(&kept, &masked, "") {
                let original = std::mem::replace(kept.pointer_mut(&place)?, text);
                match T::deserialize(&kept) {
                    Ok(item) => copy = Some(item),
                    Err(_) => *kept.pointer_mut(&place)? = original,
                }
            }
            copy
        })
    }

    fn mask_strings(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.mask_in_place(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_strings(item)),
            Value::Object(members) => {
                self.mask_input(members);
                members.values_mut().for_each(|member| self.mask_strings(member));
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn mask_member(&self, value: &mut Value, is_secret: bool) {
        match value {
            Value::String(_) | Value::Number(_) if is_secret => *value = MASK.into(),
            _ => self.mask_value(value),
        }
    }

    /// Arguments can come under `input`, all or some of them, and also as JSON in a string.
    fn mask_nested_input(&self, members: &mut Map<String, Value>) {
        let Some(sent) = members.get("input") else { return };
        let parsed = sent.as_str().and_then(|text| serde_json::from_str(text).ok());
        let Some(inner) = parsed.or_else(|| sent.as_object().cloned()) else { return };
        let mut masked: Map<String, Value> = inner.clone();
        let is_text = sent.is_string();
        if has_secret_stdin(members) || has_secret_stdin(&inner) {
            hide_stdin(members);
            hide_stdin(&mut masked);
        }
        let mut masked = Value::Object(masked);
        if is_text {
            self.mask_value(&mut masked);
        }
        if masked.as_object() != Some(&inner) {
            members["input"] = if is_text { masked.to_string().into() } else { masked };
        }
    }

    /// Standard input that is a secret as a whole, and keys that spell one.
    fn mask_input(&self, members: &mut Map<String, Value>) {
        if has_secret_stdin(members) {
            hide_stdin(members);
        }
        let Some(Value::Array(keys)) = members.get("keys") else { return };
        let spelled: String = keys.iter().filter_map(character).collect();
        let text = members.get("text").and_then(Value::as_str).unwrap_or_default();
        if !self.mask(&format!("{text}{spelled}")).ends_with(&spelled) {
            for key in members["keys"].as_array_mut().into_iter().flatten() {
                match key {
                    _ if character(key).is_none_or(char::is_whitespace) => {}
                    Value::Object(parts) => parts.values_mut().for_each(|it| *it = MASK.into()),
                    _ => *key = MASK.into(),
                }
            }
        }
    }
}

/// A command's standard input as it may be kept, apart from the usual masking.
pub fn stdin_of<'a>(command: &str, stdin: &'a str) -> &'a str {
    if READS_SECRET.is_match(command.as_bytes()) { MASK } else { stdin }
}

fn has_secret_stdin(members: &Map<String, Value>) -> bool {
    let command = members.get("command").and_then(Value::as_str);
    command.is_some_and(|command| READS_SECRET.is_match(command.as_bytes()))
}

fn hide_stdin(members: &mut Map<String, Value>) {
    if let Some(stdin) = members.get_mut("stdin").filter(|stdin| !stdin.is_null()) {
        *stdin = MASK.into();
    }
}

/// What a key types, given as its name or as it is stored.
fn character(key: &Value) -> Option<char> {
    let name = key.get("name").unwrap_or(key).as_str()?;
    match &*name.to_ascii_lowercase() {
        "space" => Some(' '),
        "enter" | "return" => Some('\n'),
        _ => name.parse().ok(),
    }
}

/// The JSON pointer and the new value of each leaf that differs.
fn changes(old: &Value, new: &Value, place: &str) -> Vec<(String, Value)> {
    let below = |step: String, old, new| changes(old, new, &format!("{place}/{step}"));
    match (old, new) {
        _ if old == new => Vec::new(),
        (Value::Array(old), Value::Array(new)) => (old.iter().zip(new).enumerate())
            .flat_map(|(index, (old, new))| below(index.to_string(), old, new))
            .collect(),
        (Value::Object(old), Value::Object(new)) => (old.iter().zip(new.values()))
            .flat_map(|((name, old), new)| {
                below(name.replace('~', "~0").replace('/', "~1"), old, new)
            })
            .collect(),
        _ => vec![(place.into(), new.clone())],
    }
}
