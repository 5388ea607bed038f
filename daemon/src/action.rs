//! What a call asks for, and what comes of it, apart from any tool's names and shapes.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use termgate_proto::control::RequestView;
use termgate_proto::reply::Failure;
use termgate_proto::values::{BackendKind, RequestId, Tty};

use crate::approval::Request;
use crate::audit::Entry;
use crate::policy::{Change, Edit, Rule, Verdict};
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

/// Answered at once, without a terminal's text or the person.
pub enum Query {
    Terminals,
    Judge { tty: Tty, command: String },
    Rules,
    Pending,
    Remind { id: RequestId },
    Deny { id: RequestId, reason: Option<String> },
    Log { count: u32 },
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
}

impl Operation {
    pub fn tty(&self) -> Option<&Tty> {
        match self {
            Self::Read { tty, .. }
            | Self::AwaitIdle { tty, .. }
            | Self::Execute { tty, .. }
            | Self::Clear { tty }
            | Self::Close { tty, .. } => Some(tty),
            Self::Open { .. } | Self::EditPolicy(_) => None,
        }
    }

    pub fn command(&self) -> Option<&str> {
        match self {
            Self::Execute { command, .. } => Some(command),
            _ => None,
        }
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
    Running { output: Output, wants_input: bool },
    Ended(Ending),
}
