//! One terminal.

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use termgate_proto::reply::Failure;
use termgate_proto::values::{BackendKind, Tty};
use tokio::time::Instant;

use super::backend::{self, Backend, Capabilities, Screen, Tab};
use super::poll::{self, Backoff};
use super::{Look, Run, State};
use crate::os::ProcessId;

/// How long a shell that is starting, or drawing its prompt, gets before it counts as busy.
const SETTLE_PATIENCE: Duration = Duration::from_secs(2);

/// A tty is given to a new terminal as soon as an old one closes, so it names none for long.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TerminalId {
    pub tty: Tty,
    pub shell: ProcessId,
}

/// Having one reveals only what `terminal_list` does. Its text and its keyboard need a permit.
#[derive(Clone)]
pub struct Terminal {
    pub id: TerminalId,
    pub tab: Tab,
    pub(super) backend: Arc<dyn Backend>,
    /// The agent's command that it is running.
    pub(super) run: Arc<Mutex<Weak<Run>>>,
}

impl Terminal {
    pub fn kind(&self) -> BackendKind {
        self.backend.kind()
    }

    pub fn look(&self) -> Result<Look, Failure> {
        let look = Look::at(&self.id, self.tab.on_alternate_screen);
        let mut look = look.ok_or_else(|| backend::closed(&self.id.tty))?;
        let run = self.run.lock().upgrade();
        if run.is_some_and(|run| look.activity == State::Prompt && run.occupies(look.foreground.id))
        {
            look.activity = State::Running;
        }
        Ok(look)
    }

    /// Like [`Terminal::look`], but gives a shell that is on its way to a prompt time to get there.
    pub async fn settled_look(&self) -> Result<Look, Failure> {
        let unsettled = |look: &Look| look.shell.is_some() && look.activity == State::Running;
        let settled = || Some(self.look()).filter(|look| !look.as_ref().is_ok_and(unsettled));
        poll::until(SETTLE_PATIENCE, settled).await.unwrap_or_else(|| self.look())
    }

    pub fn state(&self, look: &Look) -> State {
        if self.tab.in_copy_mode { State::CopyMode } else { look.activity }
    }

    pub fn is_running_agent_command(&self) -> bool {
        self.run.lock().strong_count() > 0
    }

    /// With what the back end says about it now.
    pub async fn refreshed(&self) -> Result<Self, Failure> {
        let tab = self.backend.describe(&self.tab).await?;
        if (&tab.tty, tab.pid) != (&self.id.tty, self.id.shell.pid) || !self.id.shell.is_alive() {
            return Err(backend::closed(&self.id.tty));
        }
        Ok(Self { tab, ..self.clone() })
    }

    pub(super) fn capabilities(&self) -> Capabilities {
        self.backend.capabilities()
    }

    pub(super) async fn screen(&self, scrollback: Option<usize>) -> Result<Screen, Failure> {
        self.backend.read(&self.tab, scrollback).await
    }

    /// Whether the screen comes to be as wanted within `patience`.
    pub(super) async fn screen_becomes(
        &self,
        patience: Duration,
        is_wanted: impl Fn(&Screen) -> bool,
    ) -> Result<bool, Failure> {
        let (deadline, backoff) = (Instant::now() + patience, Backoff::new());
        while Instant::now() < deadline {
            backoff.pause().await;
            if is_wanted(&self.screen(Some(0)).await?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Waits until the screen stays the same for `interval`, but not for ever.
    pub(super) async fn await_still_screen(&self, interval: Duration) {
        let began = Instant::now();
        while began.elapsed() < SETTLE_PATIENCE
            && let Ok(before) = self.screen(Some(0)).await
            && let Ok(true) = self.screen_becomes(interval, |now| *now != before).await
        {}
    }

    pub(super) async fn send_line(&self, line: &str) -> Result<(), Failure> {
        self.backend.send_line(&self.tab, line).await
    }

    /// Returns the run that this one takes over from, if that has not ended.
    pub(super) fn replace_run(&self, run: &Arc<Run>) -> Option<Arc<Run>> {
        std::mem::replace(&mut *self.run.lock(), Arc::downgrade(run)).upgrade()
    }

    pub(super) fn end_run(&self, run: &Run) {
        let mut current = self.run.lock();
        if std::ptr::eq(current.as_ptr(), run) {
            *current = Weak::new();
        }
    }
}
