//! A tool's result, and the failures that the shim and the daemon both report.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Hosts show either the text or the structured part, so each is complete alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolReply {
    pub text: String,
    /// Further text blocks, kept apart because callers parse the first.
    pub notices: Vec<String>,
    pub structured: Value,
    pub is_error: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Done,
    Running,
    WaitingForInput,
    Pending,
    Refused,
    Denied,
    Expired,
    Cancelled,
    Interrupted,
}

/// What went wrong, and what to do about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}. {hint}.")]
pub struct Failure {
    pub code: Code,
    pub message: String,
    pub hint: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    InvalidArguments,
    UnknownTool,
    TooLarge,
    ToolDisabled,
    // The gate said no.
    Forbidden,
    NotShared,
    Busy,
    PasswordPrompt,
    Paused,
    ProtectedTerminal,
    TargetChanged,
    RateLimited,
    NotPermitted,
    CwdDenied,
    CommandDenied,
    ElevationRefused,
    BackgroundDisabled,
    BackgroundLimit,
    // How a request ended without acting, or without a known result.
    Denied,
    Expired,
    Cancelled,
    Interrupted,
    Timeout,
    // Faults.
    TerminalNotFound,
    RequestNotFound,
    RuleNotFound,
    CwdNotFound,
    ShellNotFound,
    ProcessNotFound,
    DuplicateRule,
    Unsupported,
    BackendFailed,
    InternalError,
    ConfigInvalid,
    PolicyInvalid,
    StorageFailed,
    DaemonUnavailable,
    VersionMismatch,
}

impl Code {
    pub fn status(self) -> Status {
        match self {
            Self::Denied => Status::Denied,
            Self::Expired => Status::Expired,
            Self::Cancelled => Status::Cancelled,
            Self::Interrupted | Self::Timeout => Status::Interrupted,
            _ => Status::Refused,
        }
    }

    /// Whether the gate declined a well-formed call, as opposed to something being broken.
    pub fn is_refusal(self) -> bool {
        use Code::*;
        matches!(
            self,
            ToolDisabled
                | Forbidden
                | NotShared
                | Busy
                | PasswordPrompt
                | Paused
                | ProtectedTerminal
                | TargetChanged
                | RateLimited
                | NotPermitted
                | CwdDenied
                | CommandDenied
                | ElevationRefused
                | BackgroundDisabled
                | BackgroundLimit
        )
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Failure {
    pub fn new(code: Code, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: hint.into() }
    }

    pub fn unknown_tool(name: &str) -> Self {
        let name: String = name.chars().take(100).collect();
        Self::new(
            Code::UnknownTool,
            format!("there is no tool named {name:?}"),
            "Use a name from tools/list",
        )
    }

    /// The openings are those of macos-terminal-mcp, whose callers match on them.
    pub fn reply(&self, tool: &str) -> ToolReply {
        let Self { code, message, hint } = self;
        let opening = match code {
            Code::InvalidArguments | Code::UnknownTool => "MCP error -32602: ".into(),
            Code::ToolDisabled => String::new(),
            _ if code.is_refusal() => "Refused: ".into(),
            _ => format!("{tool} failed: "),
        };
        ToolReply {
            text: format!("{opening}{message} [{code}]\nhint: {hint}"),
            notices: Vec::new(),
            structured: json!({"status": code.status(), "error": self}),
            is_error: true,
        }
    }
}
