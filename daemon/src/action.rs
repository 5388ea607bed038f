//! What a call asks for, and what comes of it, apart from any tool's names and shapes.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use termgate_proto::control::RequestView;
use termgate_proto::reply::Failure;
use termgate_proto::values::{BackendKind, ReadMode, RequestId, Shell, Tty};

use crate::approval::Request;
use crate::audit::Entry;
use crate::policy::{Change, Edit, Rule, Verdict};
use crate::process::{Both, Felled, Finished, Pages, Printed, Summary};
use crate::terminal::{Idleness, Look, Output, Ran, Range, Reading, Terminal};

pub enum Action {
    Query(Query),
    Operation(Operation),
    /// Waits for an earlier operation.
    Collect {
        id: RequestId,
        patience: Duration,
    },
}

/// Answered without a terminal's text or the person.
pub enum Query {
    Terminals,
    Judge { tty: Tty, command: String },
    Rules,
    Pending,
    Remind { id: RequestId },
    Deny { id: RequestId, reason: Option<String> },
    Log { count: u32 },
    Processes,
    ProcessOutput { id: String, mode: ReadMode, max_bytes: usize, wait: Duration },
}

/// May have to wait for the person. Requests are stored with it, so its JSON is a file format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Read { tty: Tty, range: Range },
    AwaitIdle { tty: Tty, patience: Duration },
    Execute { tty: Tty, command: String, force: bool, timeout: Option<Duration> },
    Clear { tty: Tty },
    Open { backend: Option<BackendKind>, cwd: PathBuf },
    Close { tty: Tty, force: bool },
    EditPolicy(Edit),
    Launch(Launch),
    Stop { id: String, grace: Duration },
}

/// A headless command, as the agent asked for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Launch {
    pub command: String,
    pub shell: Shell,
    pub cwd: Option<String>,
    pub stdin: Option<String>,
    pub mode: Mode,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Foreground { timeout: Duration, max_bytes: Option<u32> },
    Background { label: Option<String> },
}

impl Operation {
    pub fn tty(&self) -> Option<&Tty> {
        match self {
            Self::Read { tty, .. }
            | Self::AwaitIdle { tty, .. }
            | Self::Execute { tty, .. }
            | Self::Clear { tty }
            | Self::Close { tty, .. } => Some(tty),
            Self::Open { .. } | Self::EditPolicy(_) | Self::Launch(_) | Self::Stop { .. } => None,
        }
    }

    pub fn command(&self) -> Option<&str> {
        match self {
            Self::Execute { command, .. } | Self::Launch(Launch { command, .. }) => Some(command),
            _ => None,
        }
    }

    pub fn is_headless(&self) -> bool {
        matches!(self, Self::Launch(_) | Self::Stop { .. })
    }

    pub fn writes(&self) -> bool {
        !matches!(self, Self::Read { .. } | Self::AwaitIdle { .. })
    }
}

/// What a request did. Stored, like [`Operation`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// The terminal may now be read. The text is fetched on collection, so it is never stored.
    Shared,
    Ran(Ran),
    Cleared,
    Opened {
        tty: Tty,
        backend: BackendKind,
        window_id: u64,
        name: String,
    },
    Closed {
        killed: Option<String>,
    },
    PolicyEdited {
        change: Change,
        rules: usize,
    },
    Finished(Finished),
    Started {
        process_id: String,
        pid: u32,
        started_at: String,
        label: Option<String>,
    },
    Stopped {
        process_id: String,
        exit_code: Option<i32>,
        felled: Felled,
    },
}

pub type Ending = Result<Effect, Failure>;

pub enum Outcome {
    Terminals(Vec<Listed>),
    Verdict(Verdict),
    Rules(Vec<Rule>),
    Pending(Vec<RequestView>),
    Reminded(RequestId),
    Denied(RequestId),
    Log(Vec<Entry>),
    Text(Reading),
    Processes(Vec<Summary>),
    ProcessOutput(Pages),
    Idle {
        tty: Tty,
        idleness: Idleness,
        waited: Duration,
    },
    /// `joined` is set when an identical call had already made the request.
    Request {
        request: Box<Request>,
        standing: Standing,
        joined: bool,
    },
}

pub struct Listed {
    pub terminal: Terminal,
    pub look: Look,
    pub shared: bool,
}

/// Where a request stood when the call had to return.
pub enum Standing {
    Waiting,
    Running {
        output: Output,
        wants_input: bool,
    },
    /// A headless command is running, and has printed this.
    Working(Both<Printed>),
    Ended(Ending),
}
