//! The audit log's entries. They keep macos-terminal-mcp's fields, hence the camelCase ones.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use termgate_proto::reply::{Code, Failure};
use termgate_proto::values::{Level, RequestId, Tty};

use crate::action::Operation;
use crate::policy::{Edit, Verdict};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub timestamp: String,
    /// The tool called, or what the person or the daemon did, such as `share`.
    pub tool: String,
    pub outcome: Event,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tty: Option<Tty>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
    #[serde(rename = "matchedPattern", skip_serializing_if = "Option::is_none")]
    pub matched_pattern: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    #[serde(rename = "errorMessage", skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_code: Option<Code>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decided_by: Option<Decider>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<RequestId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    // Steps on a request's way.
    Pending,
    Joined,
    Approved,
    Started,
    // How a call or a request ended.
    #[default]
    Success,
    Refused,
    Denied,
    Cancelled,
    Interrupted,
    Error,
}

/// Who answered, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decider {
    Menu,
    Cli,
    Agent,
    Policy,
    Timeout,
}

/// [`Decider`] in macos-terminal-mcp's words.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Dialog,
    Queue,
    Auto,
    Expired,
}

impl Entry {
    pub fn new(tool: &str, outcome: Event) -> Self {
        let timestamp = format!("{:.3}", Timestamp::now());
        Self { timestamp, tool: tool.into(), outcome, ..Self::default() }
    }

    pub fn about(mut self, operation: &Operation) -> Self {
        self.tty = operation.tty().cloned();
        self.command = operation.command().map(String::from);
        if let Operation::EditPolicy(edit) = operation {
            self.pattern = Some(edit.pattern().into());
            if let Edit::Add { level, .. } | Edit::SetLevel { level, .. } = edit {
                self.level = Some(*level);
            }
        }
        self
    }

    pub fn judged(mut self, verdict: Option<&Verdict>) -> Self {
        if let Some(verdict) = verdict {
            self.level = Some(verdict.level);
            self.matched_pattern = verdict.rule.as_ref().map(|rule| rule.pattern.clone());
        }
        self
    }

    pub fn decided(mut self, decider: Option<Decider>) -> Self {
        self.decided_by = decider;
        self.source = decider.map(|decider| match decider {
            Decider::Menu => Source::Dialog,
            Decider::Cli | Decider::Agent => Source::Queue,
            Decider::Policy => Source::Auto,
            Decider::Timeout => Source::Expired,
        });
        self
    }

    pub fn failed(mut self, failure: &Failure) -> Self {
        self.outcome = match failure.code {
            Code::Denied | Code::Expired => Event::Denied,
            Code::Cancelled => Event::Cancelled,
            Code::Interrupted => Event::Interrupted,
            code if code.is_refusal() => Event::Refused,
            _ => Event::Error,
        };
        self.error_code = Some(failure.code);
        self.error_message = Some(failure.message.clone());
        self
    }
}
