//! Masks secrets in a finished reply.

use serde_json::Value;
use termgate_proto::reply::ToolReply;

use crate::mask::Masker;

pub fn mask(reply: &mut ToolReply, masker: &Masker) {
    mask_strings(&mut reply.structured, masker);
    // A text block that is JSON has to stay JSON.
    match serde_json::from_str::<Value>(&reply.text) {
        Ok(mut value) => {
            mask_strings(&mut value, masker);
            reply.text = value.to_string();
        }
        Err(_) => masker.mask_in_place(&mut reply.text),
    }
}

pub fn mask_strings(value: &mut Value, masker: &Masker) {
    match value {
        Value::String(text) => masker.mask_in_place(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_strings(item, masker)),
        Value::Object(members) => members.values_mut().for_each(|it| mask_strings(it, masker)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
