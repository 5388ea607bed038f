//! Crashes, bad disks, wrong clocks, hung programs, rude clients and long use.
//!
//! `TERMGATE_TEST_SEED` gives the random tests another run, and `TERMGATE_TEST_BINARIES` names a
//! folder with another build for them to drive.

#[cfg(target_os = "linux")]
mod clients;
#[cfg(target_os = "linux")]
mod clock;
mod crashes;
#[cfg(target_os = "linux")]
mod database;
#[cfg(target_os = "linux")]
mod disk;
#[cfg(target_os = "linux")]
mod hangs;
mod limits;
mod random_crashes;
#[cfg(target_os = "linux")]
mod soak;

use rusqlite::Connection;

use crate::support::*;

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|value| value.parse().expect(name))
}

fn seed() -> u64 {
    setting("TERMGATE_TEST_SEED").unwrap_or(1)
}

impl Agent<'_> {
    fn wait_briefly(&self, id: &str) -> Reply {
        self.call("pending_wait", json!({"id": id, "timeout_seconds": 0}))
    }
}

impl World {
    /// With the binaries in `TERMGATE_TEST_BINARIES`, if that is set.
    fn of_chosen_build(config: &str) -> Self {
        let world = Self::new(config);
        if let Some(folder) = std::env::var_os("TERMGATE_TEST_BINARIES") {
            let folder = std::path::Path::new(&folder);
            let has_both = ["termgate", "termgate-mcp"].iter().all(|it| folder.join(it).is_file());
            assert!(folder.is_absolute() && has_both, "no absolute path of a build: {folder:?}");
            world.put_on_path(folder);
            let path = world.variable("PATH");
            world.write(".bash_profile", &format!("PS1='ready> '\nPATH='{path}'\n"));
        }
        world
    }

    fn database(&self) -> Connection {
        Connection::open(self.state.join("termgate.db")).unwrap()
    }

    /// Answers `termgate approve` with y, if it gets as far as asking. Returns what it showed.
    fn try_to_approve(&self, id: &str) -> String {
        let pane = self.person_runs(&format!("termgate approve {id}"));
        let has_ended = || pane.screen().lines().any(|line| line.starts_with("exit="));
        until("it asks or fails", || pane.screen().contains("[y/N]") || has_ended());
        pane.types("y\n");
        until("it has ended", has_ended);
        let screen = pane.screen();
        pane.on("kill-pane", &[]);
        screen
    }
}
