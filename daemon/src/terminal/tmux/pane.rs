//! A pane, as `list-panes` and its kin describe it.

use std::path::Path;

use termgate_proto::values::Tty;

use crate::terminal::backend::Tab;

const FIELDS: [&str; 19] = [
    "pane_id",
    "pane_tty",
    "pane_pid",
    "pane_dead",
    "pane_index",
    "pane_active",
    "pane_in_mode",
    "alternate_on",
    "keypad_cursor_flag",
    "cursor_x",
    "session_id",
    "session_name",
    "session_activity",
    "window_id",
    "window_index",
    "window_active",
    "window_name",
    "@mcp_enabled",
    "pane_title",
];

/// What [`Tab::handle`] holds for tmux.
pub struct Address<'a> {
    pub pane: &'a str,
    pub session: &'a str,
    pub socket: &'a Path,
}

impl<'a> Address<'a> {
    pub fn of(tab: &'a Tab) -> Self {
        let mut parts = tab.handle.splitn(3, ' ');
        let mut next = || parts.next().unwrap_or_default();
        Self { pane: next(), session: next(), socket: Path::new(next()) }
    }
}

/// A `-F` format. Names and titles can hold anything, so a random word separates the fields.
pub struct Format {
    separator: String,
}

impl Default for Format {
    fn default() -> Self {
        Self::new()
    }
}

impl Format {
    pub fn new() -> Self {
        Self { separator: format!("z{:08x}", uuid::Uuid::new_v4().as_fields().0) }
    }

    pub fn argument(&self) -> String {
        let fields: String =
            FIELDS.iter().map(|field| format!("{}#{{{field}}}", self.separator)).collect();
        format!("-F '{fields}'")
    }

    /// The live panes in `lines`, each with the time its session was last used.
    pub fn parse(&self, socket: &Path, lines: &[String]) -> Vec<(Tab, u64)> {
        let text = lines.join("\n");
        let values: Vec<&str> = text.split(&self.separator).skip(1).collect();
        values.as_chunks().0.iter().filter_map(|values| pane(socket, values)).collect()
    }
}

fn pane(socket: &Path, values: &[&str; FIELDS.len()]) -> Option<(Tab, u64)> {
    let [
        id,
        tty,
        pid,
        dead,
        index,
        active,
        in_mode,
        alternate,
        arrows,
        column,
        session,
        session_name,
        used,
        window,
        window_index,
        window_active,
        window_name,
        tag,
        title,
    ] = *values;
    let server = socket.file_name()?.to_string_lossy();
    let server = if server == "default" { String::new() } else { format!(" on {server}") };
    let tab = Tab {
        handle: format!("{id} {session} {}", socket.to_str()?),
        tty: Tty::try_from(tty.to_owned()).ok()?,
        pid: pid.parse().ok()?,
        name: format!("tmux {session_name}:{window_index}.{index}{server}"),
        window_id: window.strip_prefix('@')?.parse().ok()?,
        window_name: window_name.into(),
        index: index.parse::<u32>().ok()? + 1,
        title: title.trim_end_matches('\n').into(),
        selected: active == "1" && window_active == "1",
        in_copy_mode: in_mode != "0",
        on_alternate_screen: alternate == "1",
        application_arrows: arrows == "1",
        cursor_column: column.parse().ok(),
        tagged: crate::terminal::layout::is_yes(tag),
    };
    (dead == "0").then_some((tab, used.parse().unwrap_or(0)))
}
