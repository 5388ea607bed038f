//! `termgate attach`: watch and type in a built-in terminal.

use std::io::{Read, Write};

use termgate_proto::client::Connection;
use termgate_proto::control::{Attached, Control};
use termgate_proto::frame;
use termgate_proto::paths::Paths;
use termgate_proto::values::Tty;
use tokio::io::AsyncReadExt;
use tokio::signal::unix::{SignalKind, signal};

use super::keyboard::Keyboard;
use super::remote::Daemon;

/// Ctrl-].
const DETACH: u8 = 0x1d;
/// Undoes what a full-screen program may have set: its screen, mouse, paste and cursor modes.
const RESET: &str = "\x1b[?1047l\x1b[?1000l\x1b[?1002l\x1b[?1006l\x1b[?2004l\x1b[?1l\x1b[?25h\x1b[0m\x1b[r\x1b[999H";

pub fn run(paths: &Paths, tty: Tty) -> anyhow::Result<()> {
    let (keyboard, mut daemon) = (Keyboard::open()?, Daemon::connect(paths)?);
    let (columns, rows) = keyboard.size();
    daemon.ask(&Control::Attach { tty: tty.clone(), columns, rows })?;
    keyboard.say(&format!("Attached to {tty}. Ctrl-] detaches.{}", "\n".repeat(rows.into())))?;
    keyboard.pass_every_key()?;
    let (sender, mut typed) = tokio::sync::mpsc::channel(16);
    let mut keys = keyboard.file.try_clone()?;
    // macOS cannot poll /dev/tty, so a thread blocks on it.
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = keys.read(&mut buffer)
            && sender.blocking_send(buffer[..length].to_vec()).is_ok()
        {}
    });
    let Daemon { connection: Connection { reader, writer }, runtime } = &mut daemon;
    let ending = runtime.block_on(async {
        let (mut resizes, mut shown) = (signal(SignalKind::window_change())?, vec![0; 16 * 1024]);
        loop {
            let message = tokio::select! {
                read = reader.read(&mut shown) => match read {
                    Ok(length @ 1..) => {
                        (&keyboard.file).write_all(&shown[..length])?;
                        continue;
                    }
                    _ => return anyhow::Ok("has closed"),
                },
                keys = typed.recv() => match keys.filter(|keys| !keys.contains(&DETACH)) {
                    Some(keys) => Attached::Keys(keys),
                    None => return Ok("is detached, and still running"),
                },
                _ = resizes.recv() => {
                    let (columns, rows) = keyboard.size();
                    Attached::Size { columns, rows }
                }
            };
            let _ = frame::write(writer, &message).await;
        }
    })?;
    keyboard.say(&format!("{RESET}\r\n{tty} {ending}.\r\n"))
}
