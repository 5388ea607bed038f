//! One JSON message a line, with a limit on the line's length.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::reply::{Code, Failure};

/// Room for the longest command even if JSON escapes every byte.
pub const MAX_TO_DAEMON: usize = 1 << 20;
/// Room for the largest environment that a shim can be started with.
pub const MAX_ROLE: usize = 32 << 20;
/// Room for the longest read, likewise, in both parts of a result.
pub const MAX_FROM_DAEMON: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("the connection closed")]
    Closed,
    /// The line was skipped, so the next one can be read.
    #[error(transparent)]
    Unreadable(Failure),
}

impl From<io::Error> for ReadError {
    fn from(_: io::Error) -> Self {
        Self::Closed
    }
}

/// Not cancel-safe: a dropped call loses the part of the line it had read.
pub async fn read<T: DeserializeOwned>(
    reader: &mut (impl AsyncBufRead + Unpin),
    limit: usize,
) -> Result<T, ReadError> {
    serde_json::from_slice(&read_line(reader, limit).await?).map_err(unreadable)
}

/// Like [`read`], but leaves the message encoded.
pub async fn read_text(
    reader: &mut (impl AsyncBufRead + Unpin),
    limit: usize,
) -> Result<String, ReadError> {
    String::from_utf8(read_line(reader, limit).await?).map_err(unreadable)
}

async fn read_line(
    reader: &mut (impl AsyncBufRead + Unpin),
    limit: usize,
) -> Result<Vec<u8>, ReadError> {
    let mut line = Vec::new();
    let mut oversized = false;
    while line.last() != Some(&b'\n') {
        oversized |= !line.is_empty();
        line.clear();
        let mut piece = (&mut *reader).take(limit as u64);
        if piece.read_until(b'\n', &mut line).await? == 0 {
            return Err(ReadError::Closed);
        }
    }
    if oversized {
        return Err(ReadError::Unreadable(too_large(limit)));
    }
    line.pop();
    Ok(line)
}

fn unreadable(error: impl std::error::Error) -> ReadError {
    ReadError::Unreadable(Failure::new(
        Code::InvalidArguments,
        format!("the message cannot be read: {error}"),
        "Use the termgate and termgate-mcp of one release to talk to the daemon",
    ))
}

pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

pub async fn write(
    writer: &mut (impl AsyncWrite + Unpin),
    message: &impl Serialize,
) -> io::Result<()> {
    writer.write_all(&encode(message)?).await
}

pub fn too_large(limit: usize) -> Failure {
    Failure::new(
        Code::TooLarge,
        format!("the message is larger than the limit of {limit} bytes"),
        "Send less at a time; a command can be at most 64 KB",
    )
}
