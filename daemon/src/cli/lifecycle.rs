//! `termgate start` and `termgate stop`.

use std::io::{Write, stdout};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use termgate_proto::paths::Paths;

use crate::os::{self, Signal};
use crate::service::instance;

const PATIENCE: Duration = Duration::from_secs(15);
const CHECK_EVERY: Duration = Duration::from_millis(5);

pub fn start(paths: &Paths) -> anyhow::Result<()> {
    ensure_started(paths)?;
    Ok(writeln!(stdout(), "termgate is running.")?)
}

pub fn ensure_started(paths: &Paths) -> anyhow::Result<()> {
    let socket = paths.socket()?;
    // Of many starters at once, the first starts the daemon and the rest find it there.
    let starters = instance::open_lock(paths, "termgate.start.lock")?;
    starters.lock()?;
    let began = Instant::now();
    let mut spawned = None;
    while UnixStream::connect(&socket).is_err() {
        if began.elapsed() > PATIENCE {
            bail!(
                "the daemon is not listening at {}; run `termgate stop`, then try again",
                socket.display()
            );
        }
        match &mut spawned {
            // A daemon that is on its way in or out is waited for.
            None if instance::holder(paths).is_some() => {}
            None => {
                let mut daemon = Command::new(std::env::current_exe()?);
                // It keeps no folder in use, so a relative TERMGATE_HOME has to be resolved.
                if std::env::var_os("TERMGATE_HOME").is_some_and(|dir| !dir.is_empty()) {
                    daemon.env("TERMGATE_HOME", &paths.state_dir);
                }
                daemon
                    .arg("daemon")
                    .current_dir("/")
                    .stdin(Stdio::null())
                    .stdout(Stdio::null())
                    .stderr(Stdio::piped());
                os::detach(&mut daemon);
                spawned = Some(daemon.spawn().context("cannot start the daemon")?);
            }
            Some(daemon) => {
                if let Some(status) = daemon.try_wait()? {
                    let said = daemon
                        .stderr
                        .take()
                        .map(std::io::read_to_string)
                        .transpose()?
                        .unwrap_or_default();
                    let said = said.trim().trim_start_matches("termgate: ");
                    bail!("the daemon did not start ({status}): {said}");
                }
            }
        }
        sleep(CHECK_EVERY);
    }
    Ok(())
}

/// Uses a signal rather than the socket, so that it works on a daemon of any version.
pub fn stop(paths: &Paths) -> anyhow::Result<()> {
    let Some(pid) = instance::holder(paths) else {
        return Ok(writeln!(stdout(), "termgate is not running.")?);
    };
    os::signal(pid, Signal::TERM)
        .with_context(|| format!("cannot signal the daemon (pid {pid})"))?;
    let began = Instant::now();
    while instance::holder(paths) == Some(pid) {
        if began.elapsed() > PATIENCE {
            bail!(
                "the daemon has not stopped; `kill -9 {pid}` ends it, and waiting requests are kept"
            );
        }
        sleep(CHECK_EVERY);
    }
    Ok(writeln!(
        stdout(),
        "Stopped. An agent's next call starts it again; `termgate pause` holds agents back."
    )?)
}
