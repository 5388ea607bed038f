//! One daemon for each state folder. A file lock decides, since the kernel frees it on any exit.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, bail};
use termgate_proto::paths::Paths;
use tokio::net::UnixListener;

use crate::files;

pub struct Instance {
    socket: PathBuf,
    _lock: File,
}

impl Instance {
    pub fn claim(paths: &Paths) -> anyhow::Result<Self> {
        let socket = paths.socket()?;
        let mut lock = open_lock(paths, "termgate.lock")?;
        // `holder` takes the lock too, but only for an instant.
        for retries_left in (0..10).rev() {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) if retries_left > 0 => {
                    std::thread::sleep(Duration::from_millis(10))
                }
                Err(TryLockError::WouldBlock) => {
                    bail!("a daemon is already running; `termgate stop` ends it")
                }
                Err(TryLockError::Error(error)) => {
                    return Err(error).context("cannot lock termgate.lock");
                }
            }
        }
        lock.set_len(0)
            .and_then(|()| write!(lock, "{}", std::process::id()))
            .with_context(|| format!("cannot write in {}", paths.state_dir.display()))?;
        Ok(Self { socket, _lock: lock })
    }

    pub fn listen(&self) -> anyhow::Result<UnixListener> {
        // We hold the lock, so whatever is there was left by a crash.
        let _ = fs::remove_file(&self.socket);
        let listener = UnixListener::bind(&self.socket)
            .with_context(|| format!("cannot listen at {}", self.socket.display()))?;
        fs::set_permissions(&self.socket, Permissions::from_mode(0o600))?;
        Ok(listener)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.socket);
    }
}

/// The pid of the running daemon, whatever its version and whether or not it answers.
pub fn holder(paths: &Paths) -> Option<u32> {
    let lock = File::open(paths.state_dir.join("termgate.lock")).ok()?;
    let held = matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock));
    held.then(|| std::io::read_to_string(lock).ok()?.parse().ok())?
}

pub fn open_lock(paths: &Paths, name: &str) -> anyhow::Result<File> {
    let dir = &paths.state_dir;
    let open = files::private_dir(dir).and_then(|()| files::open_private(&dir.join(name)));
    open.with_context(|| {
        format!("cannot use the folder {}; TERMGATE_HOME can name another", dir.display())
    })
}
