//! A tool's result goes from the daemon to the host without being decoded.
//!
//! rmcp has no place for encoded JSON. So a result passes through it as text blocks that hold JSON,
//! with the structured part first, and is written here.

use std::io::{self, Write};

use rmcp::model::{CallToolResult, ContentBlock, RequestId};
use serde_json::{Value, json};
use termgate_proto::encoded::EncodedReply;

pub fn pack(EncodedReply { heading, text, structured }: EncodedReply) -> CallToolResult {
    let notices = heading.notices.into_iter().map(|notice| Value::from(notice).to_string());
    let blocks = [structured, text].into_iter().chain(notices);
    let mut result = CallToolResult::success(blocks.map(ContentBlock::text).collect());
    result.is_error = Some(heading.is_error);
    result
}

/// Writes the response for a result that [`pack`] made.
pub fn write(
    output: &mut impl Write,
    id: &RequestId,
    mut result: CallToolResult,
) -> io::Result<()> {
    let blocks = std::mem::take(&mut result.content);
    let mut parts = blocks.iter().filter_map(ContentBlock::as_text).map(|block| &block.text);
    let structured = parts.next().map_or("{}", String::as_str);
    write!(output, r#"{{"jsonrpc":"2.0","id":{},"result":{{"#, json!(id))?;
    // Which of these there are depends on the protocol's version.
    for (name, value) in json!(result).as_object().into_iter().flatten() {
        if name != "content" {
            write!(output, "{}:{value},", json!(name))?;
        }
    }
    write!(output, r#""content":["#)?;
    for (index, text) in parts.enumerate() {
        let comma = if index > 0 { "," } else { "" };
        write!(output, r#"{comma}{{"type":"text","text":{text}}}"#)?;
    }
    writeln!(output, r#"],"structuredContent":{structured}}}}}"#)
}
