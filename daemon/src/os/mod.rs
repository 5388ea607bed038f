//! What differs between macOS and Linux, behind one set of names, and the only `unsafe`.

#![allow(unsafe_code)]

mod platform;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
mod system;
mod tray;
mod unix;

use serde::{Deserialize, Serialize};

pub use platform::Platform;
pub use system::UTF8_LOCALE;
pub use system::census::{has_variable, pids, session};
pub use system::desktop::{EventLoop, Notifier, Tray, has_desktop, menu_bar_is_visible};
pub use system::permissions;
pub use system::process::{arguments, children, cwd, process};
pub use system::responsibility::{disclaimed, exec_disclaimed};
pub use tray::{Clicked, Item, TrayState};
pub use unix::{
    Signal, TtyMode, detach, discard_input, has_unread_input, pollable, signal, tty_mode,
    write_to_screen,
};

/// Names one process for good, where a pid alone would be reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessId {
    pub pid: u32,
    /// Stands for the start time. Only equality means anything.
    pub started: u64,
}

impl ProcessId {
    pub fn find(self) -> Option<Process> {
        process(self.pid).filter(|process| process.id == self)
    }

    pub fn is_alive(self) -> bool {
        self.find().is_some()
    }
}

/// A terminal as the kernel numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Device(u64);

#[derive(Clone, Debug)]
pub struct Process {
    pub id: ProcessId,
    pub name: String,
    pub parent: u32,
    pub group: u32,
    /// Its controlling terminal.
    pub terminal: Option<Device>,
    /// The process group in the foreground of that terminal.
    pub foreground_group: Option<u32>,
}

/// The process, then its parent, and so on up.
pub fn lineage(pid: u32) -> impl Iterator<Item = Process> {
    std::iter::successors(process(pid), |child| {
        (child.parent != child.id.pid && child.parent != 0).then(|| process(child.parent))?
    })
}
