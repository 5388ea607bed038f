//! What differs between macOS and Linux, behind one set of names, and the only `unsafe`.

#![allow(unsafe_code)]

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;
mod unix;

use serde::{Deserialize, Serialize};

pub use system::{
    EventLoop, Notifier, UTF8_LOCALE, arguments, children, cwd, has_desktop, menu_bar_is_visible,
    process, show_icon,
};
pub use unix::{Signal, TtyMode, detach, discard_input, signal, tty_mode, write_to_screen};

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

fn decode_icon(png: &[u8]) -> anyhow::Result<tray_icon::Icon> {
    let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info()?;
    let mut rgba = vec![0; reader.output_buffer_size().unwrap_or_default()];
    let frame = reader.next_frame(&mut rgba)?;
    Ok(tray_icon::Icon::from_rgba(rgba, frame.width, frame.height)?)
}
