//! Finding, reading and driving terminals, written once over [`Backend`].
//!
//! Nothing here decides whether a thing may be done: that is what a [`Permit`] proves.

mod backend;
pub mod builtin;
mod capture;
#[cfg(test)]
mod contract;
mod handle;
mod look;
mod poll;
mod read;
mod run;
mod shell;
mod survey;
mod tap;
pub mod tmux;
mod transcript;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use termgate_proto::reply::{Code, Failure};
use termgate_proto::values::{BackendKind, Tty};

pub use self::backend::Backend;
use self::backend::Tab;
pub use self::handle::{Terminal, TerminalId};
pub use self::look::{Look, State};
pub use self::read::{Range, Reading};
pub use self::run::{Ran, Run, check_forced_line};
pub use self::shell::Dialect;
use self::shell::{Hooks, Shell};
pub use self::survey::Survey;
use crate::gate::Permit;
use crate::keyed_lock::KeyedLock;
use crate::os;
pub use crate::output::Output;

/// How long a new shell gets to read its start-up files.
const START_PATIENCE: Duration = Duration::from_secs(10);
const CLOSE_PATIENCE: Duration = Duration::from_secs(3);

/// What a [`Permit`] can be for. Each holds its own target and text, so a permit for one thing
/// cannot be used for another.
pub mod order {
    use super::*;

    pub struct Read(pub Terminal, pub Range);
    pub struct AwaitIdle(pub Terminal, pub Duration);
    pub struct Clear(pub Terminal);
    pub struct Close(pub Terminal);

    pub struct Execute<'a> {
        pub terminal: Terminal,
        /// The terminal as it was judged.
        pub look: Look,
        pub command: String,
        /// Called just before the command is typed, which it can still prevent.
        pub last_check: &'a (dyn Fn() -> Result<(), Failure> + Sync),
    }

    pub struct Open {
        pub backend: Option<BackendKind>,
        pub cwd: PathBuf,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Idleness {
    Idle,
    TimedOut,
    Missing,
}

/// The sole right to type into one terminal. Calls get it in the order they asked.
pub type Turn = tokio::sync::OwnedMutexGuard<()>;

pub struct Terminals {
    /// In order of preference for a new terminal.
    backends: Vec<Arc<dyn Backend>>,
    hooks: Hooks,
    /// The latest terminal seen at each tty. A closed one stays, to explain what became of it.
    known: Mutex<HashMap<Tty, Terminal>>,
    turns: KeyedLock,
}

impl Terminals {
    pub fn new(backends: Vec<Arc<dyn Backend>>, hook_dir: PathBuf) -> io::Result<Self> {
        Ok(Self {
            backends,
            hooks: Hooks::install(hook_dir)?,
            known: Mutex::default(),
            turns: KeyedLock::default(),
        })
    }

    /// The terminals there are, and the reasons why some may be missing.
    pub async fn list(&self) -> (Vec<Terminal>, Vec<Failure>) {
        let listings = join_all(self.backends.iter().map(|backend| backend.list())).await;
        let (mut terminals, mut faults) = (Vec::new(), Vec::new());
        for (backend, listing) in self.backends.iter().zip(listings) {
            terminals
                .extend(listing.tabs.into_iter().filter_map(|tab| self.remember(backend, tab)));
            faults.extend(listing.faults);
        }
        (terminals, faults)
    }

    /// The open terminals among those last seen, without asking any back end.
    pub fn last_seen(&self) -> Vec<Terminal> {
        let mut terminals: Vec<_> = self.known.lock().values().cloned().collect();
        terminals.retain(|terminal| terminal.id.shell.is_alive());
        terminals.sort_by(|a, b| a.tab.name.cmp(&b.tab.name));
        terminals
    }

    pub async fn find(&self, tty: &Tty) -> Result<Terminal, Failure> {
        let known = self.known.lock().get(tty).cloned();
        let mut explanation = None;
        if let Some(known) = known {
            match known.refreshed().await {
                Err(failure) if !known.id.shell.is_alive() => explanation = Some(failure),
                answer => return answer,
            }
        }
        let (terminals, faults) = self.list().await;
        let found = terminals.into_iter().find(|terminal| terminal.id.tty == *tty);
        found.ok_or_else(|| {
            explanation.unwrap_or_else(|| {
                let causes: String =
                    faults.iter().map(|fault| format!("; {}", fault.message)).collect();
                backend::no_terminal(format!("there is no terminal at {tty}{causes}"))
            })
        })
    }

    /// The terminal last seen at `tty`, as the kernel sees it now.
    pub fn glance(&self, tty: &Tty) -> Option<Look> {
        self.known.lock().get(tty).cloned()?.look().ok()
    }

    pub async fn turn(&self, tty: &Tty) -> Turn {
        self.turns.lock(tty.as_str()).await
    }

    pub fn tidy(&self) {
        self.hooks.forget_dead_shells();
    }

    pub async fn read(&self, permit: Permit<order::Read>) -> Result<Reading, Failure> {
        let order::Read(terminal, range) = permit.redeem();
        read::read(&terminal, &range).await
    }

    pub async fn await_idle(&self, permit: Permit<order::AwaitIdle>) -> Idleness {
        let order::AwaitIdle(terminal, patience) = permit.redeem();
        let outcome = || match terminal.look() {
            Ok(look) => (!look.is_busy()).then_some(Idleness::Idle),
            Err(_) => Some(Idleness::Missing),
        };
        poll::until(patience, outcome).await.unwrap_or(Idleness::TimedOut)
    }

    /// Returns once the command is typed. The caller holds the terminal's [`Turn`].
    pub async fn execute(&self, permit: Permit<order::Execute<'_>>) -> Result<Arc<Run>, Failure> {
        Run::start(&self.hooks, permit.redeem()).await
    }

    pub async fn clear(&self, permit: Permit<order::Clear>) -> Result<(), Failure> {
        wipe(&permit.redeem().0).await
    }

    pub async fn open(&self, permit: Permit<order::Open>) -> Result<Terminal, Failure> {
        let order::Open { backend, cwd } = permit.redeem();
        let backend = self.choose_backend(backend).await?;
        let tab = backend.open(&cwd).await?;
        let exited = || {
            let hint = "Check the person's login shell and its start-up files";
            Failure::new(Code::BackendFailed, "the new terminal's shell exited at once", hint)
        };
        let terminal = self.remember(backend, tab).ok_or_else(exited)?;
        let _turn = self.turn(&terminal.id.tty).await;
        let ready = || Some(terminal.look()).filter(|look| !look.as_ref().is_ok_and(Look::is_busy));
        let look = poll::until(START_PATIENCE, ready).await.transpose().map_err(|_| exited())?;
        // Loading the hook now, and wiping its line, leaves the person a clean terminal.
        if let Some(Look { shell: Some(dialect), foreground, .. }) = look {
            let shell =
                Shell { hooks: &self.hooks, terminal: &terminal, process: foreground.id, dialect };
            match shell.load_hook().await {
                Ok(()) => wipe(&terminal).await?,
                Err(failure) => tracing::warn!("{}", failure.message),
            }
        }
        Ok(terminal)
    }

    pub async fn close(&self, permit: Permit<order::Close>) -> Result<(), Failure> {
        let order::Close(terminal) = permit.redeem();
        // Closing a tmux server's last pane ends the connection before its answer comes.
        let answer = terminal.backend.close(&terminal.tab).await;
        let gone =
            poll::until(CLOSE_PATIENCE, || (!terminal.id.shell.is_alive()).then_some(())).await;
        if gone.is_some() { Ok(()) } else { answer }
    }

    async fn choose_backend(
        &self,
        wanted: Option<BackendKind>,
    ) -> Result<&Arc<dyn Backend>, Failure> {
        for (position, backend) in self.backends.iter().enumerate() {
            let chosen = match wanted {
                Some(kind) => backend.kind() == kind,
                None => {
                    position + 1 == self.backends.len() || !backend.list().await.tabs.is_empty()
                }
            };
            if chosen {
                return Ok(backend);
            }
        }
        let name = wanted.map_or("any terminal".into(), |kind| kind.to_string());
        let hint = "Use backend \"tmux\" or \"builtin\", or leave it out";
        Err(Failure::new(Code::Unsupported, format!("this version cannot drive {name}"), hint))
    }

    /// `None` if the terminal's process has already exited.
    fn remember(&self, backend: &Arc<dyn Backend>, tab: Tab) -> Option<Terminal> {
        let id = TerminalId { tty: tab.tty.clone(), shell: os::process(tab.pid)?.id };
        let mut known = self.known.lock();
        let same = known.get(&id.tty).filter(|earlier| earlier.id == id);
        let run = same.map(|earlier| earlier.run.clone()).unwrap_or_default();
        let terminal = Terminal { id, tab, backend: backend.clone(), run };
        known.insert(terminal.id.tty.clone(), terminal.clone());
        Some(terminal)
    }
}

async fn wipe(terminal: &Terminal) -> Result<(), Failure> {
    /// Makes a line editor draw its prompt again, with anything typed there.
    const CTRL_L: &str = "\x0c";
    terminal.backend.clear(&terminal.tab).await?;
    let look = terminal.look()?;
    if terminal.capabilities().sends_keys && !look.is_busy() && look.shell != Some(Dialect::Sh) {
        terminal.backend.send_keys(&terminal.tab, CTRL_L).await?;
        terminal.screen_becomes(Duration::from_millis(200), |now| !now.lines.is_empty()).await?;
    }
    Ok(())
}
