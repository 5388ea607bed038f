//! The little that each kind of terminal must provide. The rest is written once, above it.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use termgate_proto::reply::{Code, Failure};
use termgate_proto::values::{BackendKind, Tty};

use super::tap::Tap;

/// What a back end can do beyond the minimum, which is Terminal.app's: text fetched on request,
/// and input that always ends with Return.
#[derive(Clone, Copy, Debug, Default)]
pub struct Capabilities {
    /// [`Backend::watch`] works.
    pub streams_output: bool,
    /// [`Backend::send_keys`] works.
    pub sends_keys: bool,
}

/// A terminal as its back end describes it.
#[derive(Clone, Debug)]
pub struct Tab {
    /// Whatever the back end needs to find it again.
    pub handle: String,
    pub tty: Tty,
    /// The process that the terminal started, usually a shell.
    pub pid: u32,
    /// How the person would find it, such as `tmux work:1.0`.
    pub name: String,
    pub window_id: u64,
    pub window_name: String,
    /// Counts from 1.
    pub index: u32,
    pub title: String,
    pub selected: bool,
    /// The person is scrolling or selecting, so the terminal is showing them something else.
    pub in_copy_mode: bool,
    pub on_alternate_screen: bool,
}

#[derive(Default)]
pub struct Listing {
    pub tabs: Vec<Tab>,
    /// Why some terminals may be missing.
    pub faults: Vec<Failure>,
}

/// Plain text, with wrapped rows joined and no blank lines at the end.
#[derive(PartialEq)]
pub struct Screen {
    pub lines: Vec<String>,
    /// How many rows of scrollback above `lines` were not fetched.
    pub rows_above: usize,
}

impl Screen {
    pub fn new(mut lines: Vec<String>, rows_above: usize) -> Self {
        for line in &mut lines {
            line.truncate(line.trim_end_matches(' ').len());
        }
        while lines.last().is_some_and(String::is_empty) {
            lines.pop();
        }
        Self { lines, rows_above }
    }
}

/// A failed write may have happened, so no back end ever repeats one.
#[async_trait]
pub trait Backend: Send + Sync {
    fn kind(&self) -> BackendKind;

    fn capabilities(&self) -> Capabilities;

    async fn list(&self) -> Listing;

    /// The same terminal, as it is now.
    async fn describe(&self, tab: &Tab) -> Result<Tab, Failure>;

    /// The screen and at least `scrollback` rows above it, or all of them for `None`.
    async fn read(&self, tab: &Tab, scrollback: Option<usize>) -> Result<Screen, Failure>;

    /// Types `line` and Return into this terminal and no other.
    async fn send_line(&self, tab: &Tab, line: &str) -> Result<(), Failure>;

    /// Types `keys`, with nothing after them.
    async fn send_keys(&self, _tab: &Tab, _keys: &str) -> Result<(), Failure> {
        Err(unsupported(self.kind(), "type without pressing Return"))
    }

    /// Feeds `tap` everything the terminal prints from now until the tap is dropped.
    async fn watch(&self, _tab: &Tab, _tap: &Arc<Tap>) -> Result<(), Failure> {
        Err(unsupported(self.kind(), "stream its output"))
    }

    /// Wipes the screen and the scrollback.
    async fn clear(&self, tab: &Tab) -> Result<(), Failure>;

    /// Starts the person's shell without taking their focus.
    async fn open(&self, cwd: &Path) -> Result<Tab, Failure>;

    async fn close(&self, tab: &Tab) -> Result<(), Failure>;
}

/// Moves the cursor home, then erases the screen and the scrollback.
pub const ERASE_ALL: &str = "\x1b[H\x1b[2J\x1b[3J";

fn unsupported(kind: BackendKind, what: &str) -> Failure {
    let hint = "Use a tmux or built-in terminal";
    Failure::new(Code::Unsupported, format!("{kind} cannot {what}"), hint)
}

pub fn no_terminal(message: String) -> Failure {
    let hint = "Call terminal_list, or run `termgate status`, to see the terminals there are";
    Failure::new(Code::TerminalNotFound, message, hint)
}

pub fn closed(tty: &Tty) -> Failure {
    no_terminal(format!("the terminal at {tty} has closed"))
}
