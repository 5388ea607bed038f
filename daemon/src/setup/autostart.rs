//! An autostart entry, which a Linux desktop runs at login.

use std::path::PathBuf;

use super::machine::Machine;
use super::{login, write_if_different};

pub fn file(machine: &Machine) -> PathBuf {
    machine.settings_folder().join("autostart/termgate.desktop")
}

pub fn install(machine: &Machine) -> anyhow::Result<bool> {
    let words = login::command(machine, &["TMUX_TMPDIR"])?;
    let termgate = words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ");
    let entry = format!(
        "# Written by `termgate setup`.\n\
         [Desktop Entry]\nType=Application\nName=termgate\n\
         Comment=Lets AI agents use your terminals while you stay in charge\n\
         Icon=utilities-terminal\nExec={termgate} start\n"
    );
    write_if_different(&file(machine), entry.as_bytes())
}

/// A backslash is read twice: once as a value of the file, and once as part of a command.
fn quote(word: &str) -> String {
    let escape = |c| match c {
        '\\' => r"\\\\".into(),
        '"' | '`' | '$' => format!(r"\\{c}"),
        '%' => "%%".into(),
        _ => c.to_string(),
    };
    format!("\"{}\"", word.chars().map(escape).collect::<String>())
}
