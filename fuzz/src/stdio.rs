//! The shim's input: each line is dealt with by itself however it arrives, every request is
//! passed on or answered exactly once, and a line that is too long is not kept.

// The shim has no library to link to.
#[path = "../../shim/src/requests.rs"]
#[expect(dead_code, reason = "only the reader is under test")]
mod shim;

use std::io::BufReader;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::Dice;
use crate::frames::JSON;

const MESSAGES: &[&str] = &[
    r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#,
    r#"{"jsonrpc":"2.0","method":"tools/list","id":"a"}"#,
    r#"{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"t","arguments":{"a":1}}}"#,
    r#"{"jsonrpc":"2.0","method":"tools/call","params":{"name":"t","_meta":{"progressToken":1}},"id":3}"#,
    r#"{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":7,"arguments":[]}}"#,
    r#"{"jsonrpc":"2.0","id":5,"method":"tools/call","params":[]}"#,
    r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}"#,
    r#"{"jsonrpc":"2.0","id":6,"result":{}}"#,
    "",
];

#[derive(Debug, Default, PartialEq)]
struct Handled {
    passed_on: Vec<Value>,
    answered: Vec<Value>,
}

/// A struct, so that a repeated key is an error, as it is to the shim.
#[derive(Deserialize)]
struct Heading<Params> {
    id: Option<Value>,
    method: String,
    #[serde(rename = "params")]
    _params: Option<Params>,
}

#[derive(Deserialize)]
struct Call {
    #[serde(rename = "name")]
    _name: Option<Value>,
    _meta: Option<Value>,
}

pub fn check(dice: &mut Dice) {
    let (limit, read_size) = (dice.pick(&[4096, 4096, 90, 40, 8]), 1 + dice.below(64));
    let stream = dice.some(6, |dice| dice.damaged(MESSAGES, JSON)).join(&b'\n');
    let mut expected = Handled::default();
    for line in stream.split_inclusive(|&byte| byte == b'\n') {
        let handled = handle(line, limit, 4096);
        check_line(line, limit, &handled);
        expected.passed_on.extend(handled.passed_on);
        expected.answered.extend(handled.answered);
    }
    assert_eq!(handle(&stream, limit, read_size), expected, "{}", stream.escape_ascii());

    if dice.below(16) == 1 {
        let params = json!({"name": "t", "arguments": {"text": "x".repeat(128 << 10)}});
        let flood = json!({"method": "tools/call", "params": params, "id": 1}).to_string();
        let peak = allocation_counter::measure(|| {
            assert_eq!(handle(flood.as_bytes(), limit, 512).passed_on[0]["id"], 1);
        });
        assert!(peak.bytes_max < 64 << 10, "{peak:?}");
    }
}

fn check_line(line: &[u8], limit: usize, handled: &Handled) {
    let all = [&handled.passed_on[..], &handled.answered].concat();
    let context = format!("{} gave {handled:?}", line.escape_ascii());
    assert!(all.len() <= 1, "{context}");
    // Of a line too long to keep, only a well-formed request is sure to be answered by its id.
    if line.len() >= limit && serde_json::from_slice::<Heading<Call>>(line).is_err() {
        return;
    }
    let json = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    if !serde_json::from_slice(json).is_ok_and(|value: Value| value.is_object()) {
        return;
    }
    match serde_json::from_slice::<Heading<Value>>(json) {
        Ok(Heading { id: Some(id), .. }) if id.is_string() || id.is_i64() => {
            assert!(all.first().is_some_and(|message| message["id"] == id), "{context}");
            assert!(handled.passed_on.iter().all(|it| it["method"].is_string()), "{context}");
        }
        Ok(Heading { id: None, method, .. }) if method.starts_with("notifications/") => {
            assert!(handled.answered.is_empty(), "{context}");
        }
        _ => {}
    }
}

fn handle(stream: &[u8], limit: usize, read_size: usize) -> Handled {
    let (sender, mut receiver) = tokio::sync::mpsc::channel(stream.len() + 1);
    let (mut input, mut output) = (BufReader::with_capacity(read_size, stream), Vec::new());
    shim::read_messages(&mut input, limit, &mut output, &sender).unwrap();
    let answers = output.split_inclusive(|&byte| byte == b'\n');
    Handled {
        passed_on: std::iter::from_fn(|| receiver.try_recv().ok()).map(|it| json!(it)).collect(),
        answered: answers.map(|line| serde_json::from_slice(line).unwrap()).collect(),
    }
}
