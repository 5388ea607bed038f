//! The side channel from a shell's hook to the daemon: files in a private folder.
//!
//! | File | Written by | Holds |
//! |---|---|---|
//! | `PID` | the daemon, to arm the hook | `NONCE MODE` |
//! | `PID.NONCE` | the hook | one event a line |
//! | `PID.NONCE.run` | the daemon | a command that cannot be typed |
//!
//! Files, unlike a pipe, can never block the person's shell when the daemon is gone.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::files;
use crate::terminal::poll;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Loaded(Asking),
    Line(Line),
    /// A prompt is about to be drawn, after a command that ended with this code.
    Exit(i32),
}

/// How a hook can be asked about the line being edited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Asking {
    ByKey,
    BySignal,
    Never,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Line {
    Empty,
    Typed,
    /// A command is reading the keys, not the shell's prompt.
    Busy,
    /// The prompt is not finished, so keys that were typed ahead have not been read.
    Drawing,
    Unsure,
}

/// One exchange with one shell. Dropping it disarms the hook and removes its files.
pub struct Channel {
    pointer: PathBuf,
    events: PathBuf,
    pub nonce: String,
}

impl Channel {
    /// With `hold`, the hook keeps the next prompt back until [`Channel::release`].
    pub fn arm(dir: &Path, pid: u32, hold: bool) -> io::Result<Self> {
        let nonce = format!("{:08x}", uuid::Uuid::new_v4().as_fields().0);
        let channel = Self {
            pointer: dir.join(pid.to_string()),
            events: dir.join(format!("{pid}.{nonce}")),
            nonce,
        };
        files::write_private(&channel.events, "")?;
        let mode = if hold { "hold" } else { "go" };
        files::write_private(&channel.pointer, &format!("{} {mode}\n", channel.nonce))?;
        Ok(channel)
    }

    pub fn script_path(&self) -> PathBuf {
        self.events.with_added_extension("run")
    }

    pub fn find<T>(&self, pick: impl FnMut(Event) -> Option<T>) -> Option<T> {
        let events = fs::read_to_string(&self.events).ok()?;
        let whole_lines = events.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n'));
        whole_lines.filter_map(parse).find_map(pick)
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.find(|event| match event {
            Event::Exit(code) => Some(code),
            _ => None,
        })
    }

    pub async fn wait<T>(&self, patience: Duration, pick: fn(Event) -> Option<T>) -> Option<T> {
        poll::until(patience, || self.find(pick)).await
    }

    pub fn release(&self) {
        if fs::read_to_string(&self.pointer).is_ok_and(|armed| armed.starts_with(&self.nonce)) {
            let _ = fs::remove_file(&self.pointer);
        }
        let _ = fs::remove_file(&self.events);
        let _ = fs::remove_file(self.script_path());
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.release();
    }
}

fn parse(line: &str) -> Option<Event> {
    Some(match line {
        "key" => Event::Loaded(Asking::ByKey),
        "signal" => Event::Loaded(Asking::BySignal),
        "blind" => Event::Loaded(Asking::Never),
        "empty" => Event::Line(Line::Empty),
        "typed" => Event::Line(Line::Typed),
        "busy" => Event::Line(Line::Busy),
        "drawing" => Event::Line(Line::Drawing),
        "unsure" => Event::Line(Line::Unsure),
        _ => Event::Exit(line.strip_prefix("exit ")?.parse().ok()?),
    })
}
