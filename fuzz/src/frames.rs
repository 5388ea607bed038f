//! The socket: each line is read by itself however it arrives, a message survives the trip, and a
//! line that is too long is skipped without being kept.

use std::fmt::Debug;

use futures_util::FutureExt;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use termgate_proto::frame::{self, ReadError};
use termgate_proto::reply::Code;
use termgate_proto::wire::{FromCli, FromShim, Greeting, Role, ToShim};
use tokio::io::BufReader;

use crate::Dice;

#[rustfmt::skip]
pub(crate) const JSON: &[&str] = &[
    "\n", "\r", " ", "{", "}", "[", "]", ":", ",", "\"", "\\", "\\n", "\\u0000", "\\ud800", "null", "true", "0", "-1", "0.5",
    "99999999999999999999", "é", "\u{feff}", "\u{2028}", "\"id\":", "\"a\"",
];

const MESSAGES: &[&str] = &[
    r#"{"termgate":"0.1.0","refused":"no"}"#,
    r#"{"shim":{"tier":"read"}}"#,
    r#""cli""#,
    r#"{"call":{"id":"00000000-0000-0000-0000-000000000001","tool":"t","arguments":{"a":[1]},"client":"c","elapsed_ms":0}}"#,
    r#"{"cancel":"00000000-0000-0000-0000-000000000001"}"#,
    r#"{"progress":{"call":"00000000-0000-0000-0000-000000000001","message":"m"}}"#,
    r#"{"rejected":{"code":"busy","message":"m","hint":"h"}}"#,
    r#"{"attach":{"tty":"/dev/pts/1","columns":80,"rows":24}}"#,
    r#"{"deny":{"id":"a","reason":null}}"#,
    r#"{"purge":{"before":1}}"#,
];

pub fn check(dice: &mut Dice) {
    let (limit, read_size) = (1 + dice.below(256), 1 + dice.below(64));

    let text = dice.text(20, JSON);
    let sent = json!({&text: [text]});
    let line = frame::encode(&sent).unwrap();
    assert_eq!(read_all(&line, line.len(), read_size), [Ok(sent)]);

    let mut stream = dice.some(6, |dice| dice.damaged(MESSAGES, JSON)).join(&b'\n');
    stream.extend(dice.flip().then_some(b'\n'));
    let lines = stream.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    let expected = lines.clone().map(|line| match line.len() > limit {
        true => Err(Code::TooLarge),
        false => serde_json::from_slice::<Value>(line).map_err(|_| Code::InvalidArguments),
    });
    let expected: Vec<_> = expected.collect();
    assert_eq!(read_all(&stream, limit, read_size), expected, "{}", stream.escape_ascii());

    // JSON's fractions need not come back to the last bit.
    for line in lines.filter(|line| !serde_json::from_slice(line).is_ok_and(|it| has_fraction(&it)))
    {
        survives::<Greeting>(line);
        survives::<Role>(line);
        survives::<FromShim>(line);
        survives::<ToShim>(line);
        survives::<FromCli>(line);
    }

    let mut flood = vec![b'['; 16 << 10];
    flood.extend(b"\n0\n");
    let peak = allocation_counter::measure(|| {
        assert_eq!(read_all(&flood, 200 + limit, 512), [Err(Code::TooLarge), Ok(json!(0))]);
    });
    assert!(peak.bytes_max < 4 << 10, "{peak:?}");
}

fn read_all<T: DeserializeOwned>(
    stream: &[u8],
    limit: usize,
    read_size: usize,
) -> Vec<Result<T, Code>> {
    let mut reader = BufReader::with_capacity(read_size, stream);
    let next = || match frame::read(&mut reader, limit).now_or_never().unwrap() {
        Ok(message) => Some(Ok(message)),
        Err(ReadError::Unreadable(failure)) => Some(Err(failure.code)),
        Err(_) => None,
    };
    std::iter::from_fn(next).collect()
}

fn survives<T: Serialize + DeserializeOwned + Debug>(line: &[u8]) {
    let [Ok(message)] = &read_all::<T>(line, line.len(), 64)[..] else { return };
    let again = read_all::<T>(&frame::encode(message).unwrap(), frame::MAX_TO_DAEMON, 64);
    assert_eq!(format!("{again:?}"), format!("[Ok({message:?})]"));
}

fn has_fraction(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_fraction),
        Value::Object(fields) => fields.values().any(has_fraction),
        other => other.is_f64(),
    }
}
