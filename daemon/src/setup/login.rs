//! Starting the daemon at login, in whichever way suits the machine.

use std::env;
use std::path::PathBuf;

use anyhow::ensure;

use super::launchd::Job;
use super::machine::{Machine, text};
use super::{autostart, remove_if_present, systemd};
use crate::os::Platform;

#[derive(Clone, Copy)]
pub enum LoginItem {
    LaunchAgent,
    SystemdUnit,
    Autostart,
}

impl LoginItem {
    pub fn installed(machine: &Machine) -> Option<Self> {
        let possible = match machine.platform {
            Platform::MacOs => &[Self::LaunchAgent][..],
            Platform::Linux => &[Self::SystemdUnit, Self::Autostart],
        };
        possible.iter().copied().find(|item| item.file(machine).is_file())
    }

    /// On a desktop an autostart entry is better than a unit, since it gets the display.
    pub fn choose(machine: &Machine) -> Self {
        let has_display =
            ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| env::var_os(name).is_some());
        Self::installed(machine).unwrap_or_else(|| match machine.platform {
            Platform::MacOs => Self::LaunchAgent,
            Platform::Linux if !has_display && systemd::is_available(machine) => Self::SystemdUnit,
            Platform::Linux => Self::Autostart,
        })
    }

    pub fn file(self, machine: &Machine) -> PathBuf {
        match self {
            Self::LaunchAgent => Job::of(machine).login_file(),
            Self::SystemdUnit => systemd::file(machine),
            Self::Autostart => autostart::file(machine),
        }
    }

    /// Returns whether anything had to change.
    pub fn install(self, machine: &Machine) -> anyhow::Result<bool> {
        match self {
            Self::LaunchAgent => {
                // One made for an earlier TERMGATE_HOME would start a second daemon.
                for job in Job::installed(machine) {
                    if job.login_file() != self.file(machine) {
                        job.remove()?;
                    }
                }
                Job::of(machine).install()
            }
            Self::SystemdUnit => systemd::install(machine),
            Self::Autostart => autostart::install(machine),
        }
    }
}

/// Returns the files that were removed.
pub fn remove_all(machine: &Machine) -> anyhow::Result<Vec<PathBuf>> {
    let mut removed = Vec::new();
    match machine.platform {
        Platform::MacOs => {
            for job in Job::installed(machine).into_iter().chain([Job::of(machine)]) {
                removed.extend(job.remove()?.then(|| job.login_file()));
            }
        }
        Platform::Linux => {
            removed.extend(systemd::remove(machine)?.then(|| systemd::file(machine)));
            let entry = autostart::file(machine);
            removed.extend(remove_if_present(&entry)?.then_some(entry));
        }
    }
    Ok(removed)
}

/// The words that run `termgate` with the present values of `variables`.
pub(super) fn command(
    machine: &Machine,
    variables: &[&'static str],
) -> anyhow::Result<Vec<String>> {
    let program = text(&machine.program)?;
    ensure!(
        !program.contains('='),
        "a login item cannot run {program}, which has = in it; install termgate in another folder"
    );
    let settings =
        machine.variables(variables)?.into_iter().map(|(name, value)| format!("{name}={value}"));
    Ok(["/usr/bin/env".into()].into_iter().chain(settings).chain([program]).collect())
}
