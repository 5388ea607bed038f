//! macOS: libproc for processes, AppKit through tao for the menu bar.
//!
//! This file is type-checked on Linux by `scripts/check-macos`. It has not run on a Mac.

use std::ffi::{OsStr, c_char, c_int};
use std::mem::{self, MaybeUninit};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Once;

use tao::event::Event;
use tao::event_loop::{ControlFlow, EventLoopBuilder};
use tao::platform::macos::{ActivationPolicy, EventLoopExtMacOS};
use tao::platform::run_return::EventLoopExtRunReturn;
use termgate_proto::values::RequestId;
use tray_icon::TrayIcon;

use super::{Device, Process, ProcessId};

pub const UTF8_LOCALE: &str = "en_US.UTF-8";

/// A plain C struct, valid for any bytes, that `proc_pidinfo` fills for `FLAVOR`.
trait PidInfo: Sized {
    const FLAVOR: c_int;

    fn of(pid: u32) -> Option<Self> {
        let mut info = MaybeUninit::<Self>::zeroed();
        let size = mem::size_of::<Self>() as c_int;
        // SAFETY: the buffer is `size` bytes long, and any bytes are a valid `Self`.
        unsafe {
            let buffer = info.as_mut_ptr().cast();
            let filled = libc::proc_pidinfo(pid as c_int, Self::FLAVOR, 0, buffer, size);
            (filled == size).then(|| info.assume_init())
        }
    }
}

impl PidInfo for libc::proc_bsdinfo {
    const FLAVOR: c_int = libc::PROC_PIDTBSDINFO;
}

impl PidInfo for libc::proc_bsdshortinfo {
    const FLAVOR: c_int = libc::PROC_PIDT_SHORTBSDINFO;
}

impl PidInfo for libc::proc_vnodepathinfo {
    const FLAVOR: c_int = libc::PROC_PIDVNODEPATHINFO;
}

/// `None` once the process has exited, even if nobody has reaped it.
pub fn process(pid: u32) -> Option<Process> {
    let brief = libc::proc_bsdshortinfo::of(pid).filter(|info| info.pbsi_status != libc::SZOMB)?;
    // Only the brief form is given for another user's process, such as `login` or `sudo`.
    let full = libc::proc_bsdinfo::of(pid);
    let started = full.map_or(0, |info| info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec);
    let on_terminal = full.filter(|info| info.e_tdev != u32::MAX);
    Some(Process {
        id: ProcessId { pid, started },
        name: String::from_utf8_lossy(&until_nul(&brief.pbsi_comm)).into(),
        parent: brief.pbsi_ppid,
        group: brief.pbsi_pgid,
        terminal: on_terminal.map(|info| Device(info.e_tdev.into())),
        foreground_group: on_terminal.map(|info| info.e_tpgid),
    })
}

pub fn children(pid: u32) -> Vec<u32> {
    let mut pids = vec![0_u32; 1024];
    let size = mem::size_of_val(pids.as_slice()) as c_int;
    // SAFETY: the buffer is `size` bytes long, and a pid is 32 bits.
    unsafe { libc::proc_listchildpids(pid as c_int, pids.as_mut_ptr().cast(), size) };
    pids.retain(|&child| child != 0);
    pids
}

pub fn arguments(pid: u32) -> Vec<String> {
    // ARG_MAX. A smaller buffer would be filled with the end of the block, not its start.
    let mut block = vec![0_u8; 1 << 20];
    let mut size = block.len();
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid as c_int];
    // SAFETY: `name` has three parts, the buffer is `size` bytes long, and nothing is set.
    let failed = unsafe {
        let buffer = block.as_mut_ptr().cast();
        libc::sysctl(name.as_mut_ptr(), 3, buffer, &mut size, std::ptr::null_mut(), 0) != 0
    };
    block.truncate(if failed { 0 } else { size });
    // The count, the program's path, padding, the arguments, then the environment.
    let Some((count, strings)) = block.split_first_chunk() else {
        return Vec::new();
    };
    strings
        .split(|&byte| byte == 0)
        .skip(1)
        .skip_while(|padding| padding.is_empty())
        .take(u32::from_ne_bytes(*count) as usize)
        .map(|argument| String::from_utf8_lossy(argument).into())
        .collect()
}

/// `None` for another user's process.
pub fn cwd(pid: u32) -> Option<PathBuf> {
    let path = libc::proc_vnodepathinfo::of(pid)?.pvi_cdir.vip_path;
    Some(OsStr::from_bytes(&until_nul(path.as_flattened())).into())
}

fn until_nul(text: &[c_char]) -> Vec<u8> {
    text.iter().map(|&c| c as u8).take_while(|&byte| byte != 0).collect()
}

/// AppKit must not be started outside a graphical login, as over ssh.
pub fn has_desktop() -> bool {
    let manager = Command::new("/bin/launchctl").arg("managername").output();
    manager.is_ok_and(|output| output.stdout.trim_ascii() == b"Aqua")
}

/// A graphical login always has a menu bar.
pub async fn menu_bar_is_visible() -> bool {
    true
}

pub fn show_icon(tray: &TrayIcon, waiting: usize, paused: bool) -> anyhow::Result<()> {
    let png: &[u8] = if paused {
        include_bytes!("../../assets/template-paused.png")
    } else {
        include_bytes!("../../assets/template.png")
    };
    tray.set_title(Some(if waiting == 0 { String::new() } else { waiting.to_string() }));
    Ok(tray.set_icon_templated(Some(super::decode_icon(png)?))?)
}

/// Must be made and run on the main thread.
pub struct EventLoop<T: 'static>(tao::event_loop::EventLoop<T>);

impl<T: Send + 'static> EventLoop<T> {
    pub fn new() -> Self {
        let mut events = EventLoopBuilder::with_user_event().build();
        // No Dock icon, and no taking the keyboard at launch.
        events.set_activation_policy(ActivationPolicy::Accessory);
        events.set_activate_ignoring_other_apps(false);
        Self(events)
    }

    pub fn sender(&self) -> impl Fn(T) + Send + Sync + use<T> {
        let proxy = parking_lot::Mutex::new(self.0.create_proxy());
        move |event| drop(proxy.lock().send_event(event))
    }

    /// Runs until `handle` returns false.
    pub fn run(mut self, mut handle: impl FnMut(T) -> bool) {
        self.0.run_return(|event, _, flow| {
            // Once set to exit, tao ignores this.
            *flow = ControlFlow::Wait;
            if let Event::UserEvent(event) = event
                && !handle(event)
            {
                *flow = ControlFlow::Exit;
            }
        });
    }
}

#[derive(Default)]
pub struct Notifier {}

impl Notifier {
    pub fn show(&mut self, _: RequestId, summary: &str, body: &str) -> anyhow::Result<()> {
        // A program outside an app bundle has to post under an installed app's identity.
        static IDENTITY: Once = Once::new();
        IDENTITY.call_once(|| drop(notify_rust::set_application("com.apple.Terminal")));
        notify_rust::Notification::new().summary(summary).body(body).show()?;
        Ok(())
    }

    /// notify-rust cannot take a notification back outside an app bundle.
    pub fn withdraw(&mut self, _: RequestId) {}
}
