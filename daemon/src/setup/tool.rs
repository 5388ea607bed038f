//! Finding and running other programs.

use std::env;
use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, bail};

use super::environment;
use crate::os::{self, Platform, Signal};

pub const PATIENCE: Duration = Duration::from_secs(12);

/// Runs one of the system's programs, which a host's PATH may lack. Returns its output.
pub fn run(name: &str, arguments: &[&str]) -> anyhow::Result<String> {
    run_within(PATIENCE, name, arguments)
}

pub fn run_within(
    patience: Duration,
    name: &str,
    arguments: &[impl AsRef<OsStr>],
) -> anyhow::Result<String> {
    let path = environment::full_path(Platform::current(), env::var_os("PATH"));
    let child = Command::new(name)
        .args(arguments)
        .env("PATH", path)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot run {name}"))?;
    let (pid, (sender, receiver)) = (child.id(), mpsc::channel());
    std::thread::spawn(move || sender.send(child.wait_with_output()));
    let Ok(output) = receiver.recv_timeout(patience) else {
        let _ = os::signal(pid, Signal::KILL);
        bail!("{name} did not finish within {} seconds", patience.as_secs());
    };
    let output = output?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        bail!("{name} failed ({}): {}", output.status, said.lines().next().unwrap_or_default());
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

/// Every program of that name on PATH.
pub fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let programs = folders.into_iter().map(move |folder| folder.join(name));
    programs.filter(|program| program.is_absolute() && is_executable(program))
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_hangs_is_given_up_on() {
        let error = run_within(Duration::ZERO, "sleep", &["600"]).unwrap_err();
        assert!(error.to_string().contains("did not finish"), "{error}");
    }
}
