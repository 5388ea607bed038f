//! One operation waiting for the person, or on its way. Stored as JSON, so this is a file format.

use serde::{Deserialize, Serialize};
use termgate_proto::values::{RequestId, Tty};
use termgate_proto::wire::CallId;

use crate::action::Operation;
use crate::audit::{Entry, Event};
use crate::host::Host;
use crate::os::ProcessId;
use crate::policy::{Change, Verdict};
use crate::terminal::TerminalId;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    /// The same for calls that are to count as one.
    pub fingerprint: String,
    pub tool: String,
    pub host: Host,
    pub operation: Operation,
    pub target: Option<Target>,
    pub verdict: Option<Verdict>,
    /// Everything that the person is asked to agree to, in one prompt.
    pub reasons: Vec<Reason>,
    /// In milliseconds since 1970, like `expires_at`.
    pub created_at: i64,
    pub expires_at: i64,
}

/// The terminal as the person was shown it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Target {
    pub terminal: TerminalId,
    pub name: String,
    pub cwd: Option<String>,
    pub foreground: ProcessId,
    pub program: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Share,
    Command,
    TypeIntoProgram,
    Clear,
    CloseBusy,
    Policy(Change),
}

impl Request {
    /// A clock that was set back counts too, since it would otherwise extend the request.
    pub fn has_expired(&self) -> bool {
        const DRIFT_MS: i64 = 5_000;
        !(self.created_at - DRIFT_MS..self.expires_at).contains(&now_ms())
    }

    pub fn place(&self) -> String {
        place(&self.host, self.operation.tty())
    }

    pub fn entry(&self, event: Event) -> Entry {
        Entry {
            request_id: Some(self.id),
            host: Some(self.host.to_string()),
            cwd: self.target.as_ref().and_then(|target| target.cwd.clone()),
            ..Entry::new(&self.tool, event).about(&self.operation).judged(self.verdict.as_ref())
        }
    }
}

pub fn fingerprint(host: &Host, operation: &Operation, call: CallId) -> String {
    let what = match operation {
        // A retry may well name another time-out.
        Operation::Execute { command, force, .. } => {
            format!("execute {force} {command}")
        }
        // Three calls at once for a new tab mean three tabs. Only the shim's own resend is a repeat.
        Operation::Open { .. } => format!("open {call}"),
        other => format!("{other:?}"),
    };
    format!("{} {what}", place(host, operation.tty()))
}

/// One host's dealings with one terminal.
pub fn place(host: &Host, tty: Option<&Tty>) -> String {
    format!("{} {} {}", host.process.pid, host.process.started, tty.map_or("", Tty::as_str))
}

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
