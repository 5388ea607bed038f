//! Linux: `/proc` for processes, D-Bus for the desktop.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use notify_rust::{Notification, NotificationHandle};
use termgate_proto::values::RequestId;
use tray_icon::TrayIcon;

use super::{Device, Process, ProcessId};

pub const UTF8_LOCALE: &str = "C.UTF-8";

/// Start times count from boot. Mixing this in keeps a stored one from matching after a reboot.
static BOOT: LazyLock<u64> = LazyLock::new(|| {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    uuid::Uuid::parse_str(id.trim()).map_or(0, |id| id.as_u64_pair().0)
});

/// `None` once the process has exited, even if nobody has reaped it.
pub fn process(pid: u32) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name may itself hold spaces and parentheses.
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    let fields: Vec<&str> = rest.split_whitespace().collect();
    let [state, parent, group, _session, terminal, foreground, ..] = fields[..] else {
        return None;
    };
    if matches!(state, "Z" | "X") {
        return None;
    }
    let started: u64 = fields.get(19)?.parse().ok()?;
    Some(Process {
        id: ProcessId { pid, started: started ^ *BOOT },
        name: name.into(),
        parent: parent.parse().ok()?,
        group: group.parse().ok()?,
        terminal: terminal.parse().ok().filter(|&device| device != 0).map(Device),
        foreground_group: foreground.parse().ok(),
    })
}

pub fn children(pid: u32) -> Vec<u32> {
    // Not every kernel is built with these lists.
    static LISTED: LazyLock<bool> =
        LazyLock::new(|| Path::new("/proc/thread-self/children").exists());
    let entries = |dir: String| fs::read_dir(dir).into_iter().flatten().flatten();
    if !*LISTED {
        return entries("/proc".into())
            .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
            .filter(|&other| process(other).is_some_and(|other| other.parent == pid))
            .collect();
    }
    let lists: String = entries(format!("/proc/{pid}/task"))
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    lists.split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

pub fn arguments(pid: u32) -> Vec<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&line).split_terminator('\0').map(String::from).collect()
}

/// `None` for another user's process.
pub fn cwd(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

/// Without a session bus, building the tray fails cleanly, so it is always worth a try.
pub fn has_desktop() -> bool {
    true
}

/// With a bus but no panel, as over ssh, the tray exists and nobody can see it.
pub async fn menu_bar_is_visible() -> bool {
    const WATCHER: &str = "org.kde.StatusNotifierWatcher";
    let ask = async {
        let bus = zbus::Connection::session().await?;
        let watcher = zbus::Proxy::new(&bus, WATCHER, "/StatusNotifierWatcher", WATCHER).await?;
        watcher.get_property::<bool>("IsStatusNotifierHostRegistered").await
    };
    matches!(tokio::time::timeout(Duration::from_secs(2), ask).await, Ok(Ok(true)))
}

/// Panels show no text beside an icon, so the count is drawn on it.
pub fn show_icon(tray: &TrayIcon, waiting: usize, paused: bool) -> anyhow::Result<()> {
    const BY_COUNT: [&[u8]; 11] = [
        include_bytes!("../../assets/tray-0.png"),
        include_bytes!("../../assets/tray-1.png"),
        include_bytes!("../../assets/tray-2.png"),
        include_bytes!("../../assets/tray-3.png"),
        include_bytes!("../../assets/tray-4.png"),
        include_bytes!("../../assets/tray-5.png"),
        include_bytes!("../../assets/tray-6.png"),
        include_bytes!("../../assets/tray-7.png"),
        include_bytes!("../../assets/tray-8.png"),
        include_bytes!("../../assets/tray-9.png"),
        include_bytes!("../../assets/tray-many.png"),
    ];
    let png = match waiting {
        0 if paused => include_bytes!("../../assets/tray-paused.png"),
        _ => BY_COUNT[waiting.min(BY_COUNT.len() - 1)],
    };
    Ok(tray.set_icon(Some(super::decode_icon(png)?))?)
}

/// The tray serves D-Bus from its own threads, so a channel is all the main thread needs.
pub struct EventLoop<T> {
    sender: mpsc::Sender<T>,
    receiver: mpsc::Receiver<T>,
}

impl<T: Send + 'static> EventLoop<T> {
    pub fn new() -> Self {
        let (sender, receiver) = mpsc::channel();
        Self { sender, receiver }
    }

    pub fn sender(&self) -> impl Fn(T) + Send + Sync + use<T> {
        let sender = self.sender.clone();
        move |event| drop(sender.send(event))
    }

    /// Runs until `handle` returns false.
    pub fn run(self, mut handle: impl FnMut(T) -> bool) {
        while self.receiver.recv().is_ok_and(&mut handle) {}
    }
}

#[derive(Default)]
pub struct Notifier {
    shown: HashMap<RequestId, NotificationHandle>,
}

impl Notifier {
    pub fn show(&mut self, request: RequestId, summary: &str, body: &str) -> anyhow::Result<()> {
        self.withdraw(request);
        let reads_markup = notify_rust::get_capabilities()?.iter().any(|has| has == "body-markup");
        let escaped = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        let handle = Notification::new()
            .appname("termgate")
            .icon("utilities-terminal")
            .summary(summary)
            .body(if reads_markup { &escaped } else { body })
            .show()?;
        self.shown.insert(request, handle);
        Ok(())
    }

    pub fn withdraw(&mut self, request: RequestId) {
        if let Some(handle) = self.shown.remove(&request) {
            handle.close();
        }
    }
}
