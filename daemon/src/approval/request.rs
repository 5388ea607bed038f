//! One operation waiting for the person, or on its way. Stored as JSON, so this is a file format.

use serde::{Deserialize, Serialize};
use termgate_proto::profile::HostSettings;
use termgate_proto::values::{RequestId, Tty};
use termgate_proto::wire::CallId;

use crate::action::{Launch, Mode, Operation};
use crate::audit::{Entry, Event};
use crate::host::Host;
use crate::os::ProcessId;
use crate::policy::{Change, Verdict};
use crate::process::Site;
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub launchpad: Option<Launchpad>,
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

/// Where a headless command is to run, as the person was shown it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launchpad {
    /// Whose environment it gets. The environment itself is never stored.
    pub shim: ProcessId,
    /// Of that shim's settings.
    pub digest: String,
    pub site: Site,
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
    HostSettings(Box<HostSettings>),
}

impl Request {
    /// A clock that was set back counts too, since it would otherwise extend the request.
    pub fn has_expired(&self) -> bool {
        const DRIFT_MS: i64 = 5_000;
        !(self.created_at - DRIFT_MS..self.expires_at).contains(&now_ms())
    }

    pub fn place(&self) -> String {
        place_of(&self.host, &self.operation)
    }

    pub fn cwd(&self) -> Option<String> {
        let headless = self.launchpad.as_ref().map(|pad| pad.site.cwd.clone());
        headless.or_else(|| self.target.as_ref()?.cwd.clone())
    }

    /// The digest of the host's settings, if allowing the request approves them too.
    pub fn settings_to_approve(&self) -> Option<&str> {
        let asks = self.reasons.iter().any(|reason| matches!(reason, Reason::HostSettings(_)));
        self.launchpad.as_ref().filter(|_| asks).map(|pad| &*pad.digest)
    }

    pub fn entry(&self, event: Event) -> Entry {
        Entry {
            request_id: Some(self.id),
            host: Some(self.host.to_string()),
            cwd: self.cwd(),
            ..Entry::new(&self.tool, event).about(&self.operation).judged(self.verdict.as_ref())
        }
    }
}

/// `digest` is that of the calling shim's settings, which give a headless command its meaning.
pub fn fingerprint(host: &Host, digest: &str, operation: &Operation, call: CallId) -> String {
    let what = match operation {
        // A retry may well name another time-out.
        Operation::Execute { command, force, .. } => {
            format!("execute {force} {command}")
        }
        Operation::Launch(Launch { command, shell, cwd, stdin, mode }) => {
            let label = match mode {
                Mode::Foreground { .. } => None,
                Mode::Background { label } => Some(label),
            };
            format!("launch {digest} {:?}", (command, shell, cwd, stdin, label))
        }
        // Three calls at once for a new tab mean three tabs. Only the shim's own resend is a repeat.
        Operation::Open { .. } => format!("open {call}"),
        other => format!("{other:?}"),
    };
    format!("{} {what}", place_of(host, operation))
}

fn place_of(host: &Host, operation: &Operation) -> String {
    let place = place(host, operation.tty());
    if operation.is_headless() { place + "headless" } else { place }
}

/// One host's dealings with one terminal.
pub fn place(host: &Host, tty: Option<&Tty>) -> String {
    format!("{} {} {}", host.process.pid, host.process.started, tty.map_or("", Tty::as_str))
}

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
