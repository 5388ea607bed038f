//! MCP's stdio transport.
//!
//! rmcp's own leaves a malformed line unanswered and an oversized one unexplained, and cannot
//! tell a cancelled call from a host that went away.

use std::io::{self, BufRead, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use rmcp::model::{ErrorCode, RequestId};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use termgate_proto::frame;
use tokio::sync::mpsc;

/// Above the daemon's limit, so that a call somewhat too large fails as a tool result, which the
/// agent gets to read.
const MAX_LINE: usize = 8 << 20;

pub struct Stdio {
    incoming: mpsc::Receiver<RxJsonRpcMessage<RoleServer>>,
}

/// The program at the other end.
#[derive(Clone, Default)]
pub struct Host(Arc<AtomicBool>);

impl Host {
    pub fn has_left(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}

pub fn open() -> (Stdio, Host) {
    let (sender, incoming) = mpsc::channel(16);
    let host = Host::default();
    let left = host.0.clone();
    thread::spawn(move || {
        let _ = read_messages(&mut io::stdin().lock(), &sender);
        left.store(true, Ordering::SeqCst);
    });
    (Stdio { incoming }, host)
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        // Blocking is right here: while the host does not read, there is nothing else to do.
        std::future::ready(write(&message))
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        self.incoming.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write(message: &TxJsonRpcMessage<RoleServer>) -> io::Result<()> {
    io::stdout().lock().write_all(&frame::encode(message)?)
}

/// All that is needed to answer a message that cannot be understood.
#[derive(Deserialize)]
struct Envelope {
    id: Option<RequestId>,
    method: Option<String>,
}

fn read_messages(
    input: &mut impl BufRead,
    sender: &mpsc::Sender<RxJsonRpcMessage<RoleServer>>,
) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        if input.take(MAX_LINE as u64).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        if line.len() == MAX_LINE && !line.ends_with(b"\n") {
            // The id may come last, so parse the whole line, but without keeping it.
            let mut rest = RestOfLine { input, ended: false };
            let envelope = serde_json::from_reader(io::BufReader::new(line.chain(&mut rest)));
            io::copy(&mut rest, &mut io::sink())?;
            reject(envelope, frame::too_large(frame::MAX_TO_DAEMON).to_string())?;
            continue;
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        match serde_json::from_slice(line) {
            Ok(message) => sender.blocking_send(message).map_err(io::Error::other)?,
            Err(_) if line.is_empty() => {}
            Err(error) => reject(
                serde_json::from_slice(line),
                format!("not a valid MCP message: {error}. Send one JSON-RPC message a line."),
            )?,
        }
    }
}

fn reject(envelope: serde_json::Result<Envelope>, message: String) -> io::Result<()> {
    let (code, id) = match envelope {
        Ok(Envelope { id: id @ Some(_), method: Some(_) }) => (ErrorCode::INVALID_REQUEST, id),
        // Notifications and responses are never answered, or two peers could trade errors for ever.
        Ok(_) => return Ok(()),
        Err(error) if error.is_data() => (ErrorCode::INVALID_REQUEST, None),
        Err(_) => (ErrorCode::PARSE_ERROR, None),
    };
    write(&TxJsonRpcMessage::<RoleServer>::error(ErrorData::new(code, message, None), id))
}

/// Reads up to and including the next newline, then reports the end of input.
struct RestOfLine<'a, R> {
    input: &'a mut R,
    ended: bool,
}

impl<R: BufRead> Read for RestOfLine<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ended {
            return Ok(0);
        }
        let mut piece = Vec::new();
        self.input.take(buffer.len() as u64).read_until(b'\n', &mut piece)?;
        self.ended = piece.ends_with(b"\n");
        buffer[..piece.len()].copy_from_slice(&piece);
        Ok(piece.len())
    }
}
