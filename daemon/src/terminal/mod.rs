//! Finding, reading and driving terminals, written once over [`Backend`].
//!
//! Nothing here decides whether a thing may be done: that is what a [`Permit`] proves.

mod backend;
pub mod builtin;
mod capture;
pub mod contract;
mod cue;
mod handle;
mod input;
pub mod iterm2;
mod key;
mod kind;
pub mod layout;
mod look;
mod open;
mod poll;
mod program;
mod read;
mod run;
mod shell;
mod spool;
mod survey;
mod tap;
pub mod terminal_app;
pub mod tmux;
mod transcript;
mod typist;
mod wait;

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use termgate_proto::reply::Failure;
use termgate_proto::values::{BackendKind, Tty};

pub use self::backend::Backend;
use self::backend::Tab;
pub use self::builtin::Attachment;
pub use self::handle::{Terminal, TerminalId};
pub use self::input::{Draft, Input, Plan};
pub use self::look::{Look, State};
pub use self::read::{Cursor, Range, Reading};
pub use self::run::{Ran, Run};
use self::shell::Shell;
pub use self::shell::{Dialect, Hooks};
use self::spool::Spool;
pub use self::survey::Survey;
pub use self::typist::{Typed, Typing};
pub use self::wait::{WaitEnd, Waited, line_pattern};
use crate::gate::{Permit, Rehearsal};
use crate::keyed_lock::KeyedLock;
use crate::mask::Masker;
use crate::os;

const CLOSE_PATIENCE: Duration = Duration::from_secs(3);

/// What a [`Permit`] can be for. Each holds its own target and text, so a permit for one thing
/// cannot be used for another.
pub mod order {
    use super::*;

    pub struct Read(pub Terminal, pub Range);
    pub struct AwaitIdle(pub Terminal, pub Duration);
    pub struct Clear(pub Terminal);
    pub struct Close(pub Terminal);

    /// What is on its screen, for evidence.
    pub struct Glimpse(pub Terminal);
    pub struct CheckDraft(pub Terminal, pub Look);
    pub struct Attach(pub Terminal);
    pub struct Reveal(pub Terminal);

    pub struct WaitFor {
        pub terminal: Terminal,
        pub pattern: regex::Regex,
        pub since: Option<Cursor>,
        pub patience: Duration,
        /// The caller takes a command to be running, so a prompt means that it has ended.
        pub is_over_if_idle: bool,
    }

    /// Called just before typing, which it can still prevent. It is given any command that is about
    /// to be entered and was not known when the order was judged.
    pub type LastCheck<'a> = &'a (dyn Fn(Option<&str>) -> Result<(), Failure> + Sync);

    pub struct Type<'a> {
        pub terminal: Terminal,
        /// The terminal as it was judged.
        pub look: Look,
        pub typing: Typing,
        /// The host that asked.
        pub owner: os::ProcessId,
        /// How long a program gets to respond to its input.
        pub patience: Duration,
        pub last_check: LastCheck<'a>,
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

/// The person's masking settings as they are now.
pub type Masking = Arc<dyn Fn() -> Masker + Send + Sync>;

pub struct Terminals {
    /// In order of preference for a new terminal.
    backends: Vec<Arc<dyn Backend>>,
    hooks: Hooks,
    spool: Arc<Spool>,
    masking: Masking,
    /// The latest terminal seen at each tty. A closed one stays, to explain what became of it.
    known: Mutex<HashMap<Tty, Terminal>>,
    turns: KeyedLock,
}

impl Terminals {
    pub fn new(
        backends: Vec<Arc<dyn Backend>>,
        hook_dir: PathBuf,
        masking: Masking,
    ) -> io::Result<Self> {
        Ok(Self {
            backends,
            hooks: Hooks::install(hook_dir)?,
            spool: Arc::default(),
            masking,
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
        self.last_at(tty)?.look().ok()
    }

    pub async fn turn(&self, tty: &Tty) -> Turn {
        self.turns.lock(tty.as_str()).await
    }

    /// Keys take turns among themselves, since they must get past the command that they are for.
    pub async fn keys_turn(&self, tty: &Tty) -> Turn {
        self.turns.lock(&format!("keys {tty}")).await
    }

    /// The terminal last seen at `tty`, open or not.
    pub fn last_at(&self, tty: &Tty) -> Option<Terminal> {
        self.known.lock().get(tty).cloned()
    }

    pub fn backend(&self, _: &Rehearsal, kind: BackendKind) -> Option<Arc<dyn Backend>> {
        self.backends.iter().find(|backend| backend.kind() == kind).cloned()
    }

    pub async fn reveal(&self, permit: Permit<order::Reveal>) -> Result<(), Failure> {
        let order::Reveal(terminal) = permit.redeem();
        terminal.backend.reveal(&terminal.tab).await
    }

    pub fn tidy(&self) {
        self.hooks.forget_dead_shells();
        self.spool.forget(|terminal| !terminal.shell.is_alive());
    }

    /// Drops what is remembered of a terminal's text, once it is no longer shared.
    pub fn forget_output(&self, terminal: &TerminalId) {
        self.spool.forget(|kept| kept == terminal);
    }

    pub async fn read(&self, permit: Permit<order::Read>) -> Result<Reading, Failure> {
        let order::Read(terminal, range) = permit.redeem();
        read::read(&terminal, &self.spool, &range).await
    }

    pub async fn glimpse(&self, permit: Permit<order::Glimpse>) -> Result<String, Failure> {
        Ok(read::visible(&permit.redeem().0.refreshed().await?).await?.text)
    }

    pub async fn wait_for(&self, permit: Permit<order::WaitFor>) -> Result<Waited, Failure> {
        wait::wait_for(&self.spool, permit.redeem()).await
    }

    /// What an agent has left at the prompt, if it is still there untouched.
    pub async fn check_draft(&self, permit: Permit<order::CheckDraft>) -> Result<Draft, Failure> {
        let order::CheckDraft(terminal, look) = permit.redeem();
        let Some(shell) = self.shell(&terminal, &look) else { return Ok(Draft::default()) };
        Ok(shell.check_draft().await?.unwrap_or_default())
    }

    pub fn attach(&self, permit: Permit<order::Attach>) -> Result<Attachment, Failure> {
        let order::Attach(terminal) = permit.redeem();
        terminal.backend.attach(&terminal.tab)
    }

    pub async fn await_idle(&self, permit: Permit<order::AwaitIdle>) -> Idleness {
        let order::AwaitIdle(terminal, patience) = permit.redeem();
        let outcome = || match terminal.look() {
            Ok(look) => (!look.is_busy()).then_some(Idleness::Idle),
            Err(_) => Some(Idleness::Missing),
        };
        poll::until(patience, outcome).await.unwrap_or(Idleness::TimedOut)
    }

    /// Returns once a command is typed, or a program has responded. For a prompt, the caller holds
    /// the terminal's [`Turn`].
    pub async fn type_in(&self, permit: Permit<order::Type<'_>>) -> Result<Typed, Failure> {
        typist::carry_out(&self.hooks, &self.spool, permit.redeem()).await
    }

    pub async fn clear(&self, permit: Permit<order::Clear>) -> Result<(), Failure> {
        let order::Clear(terminal) = permit.redeem();
        self.forget_output(&terminal.id);
        wipe(&terminal).await
    }

    /// Returns what is left of it, if anything is.
    pub async fn close(&self, permit: Permit<order::Close>) -> Result<Option<String>, Failure> {
        let order::Close(terminal) = permit.redeem();
        // Closing a tmux server's last pane ends the connection before its answer comes.
        let answer = terminal.backend.close(&terminal.tab).await;
        let gone =
            poll::until(CLOSE_PATIENCE, || (!terminal.id.shell.is_alive()).then_some(())).await;
        if gone.is_some() { Ok(answer.unwrap_or_default()) } else { answer }
    }

    /// `None` unless one is at its prompt.
    fn shell<'a>(&'a self, terminal: &'a Terminal, look: &Look) -> Option<Shell<'a>> {
        let dialect = look.shell.filter(|_| !look.is_busy())?;
        Some(Shell { hooks: &self.hooks, terminal, process: look.foreground.id, dialect })
    }

    /// `None` if the terminal's process has already exited.
    fn remember(&self, backend: &Arc<dyn Backend>, tab: Tab) -> Option<Terminal> {
        let id = TerminalId { tty: tab.tty.clone(), shell: os::process(tab.pid)?.id };
        let mut known = self.known.lock();
        let same = known.get(&id.tty).filter(|earlier| earlier.id == id);
        let memory = same.map(|earlier| earlier.memory.clone()).unwrap_or_default();
        let terminal =
            Terminal { id, tab, backend: backend.clone(), memory, masking: self.masking.clone() };
        terminal.memory.lock().tagged = terminal.tab.tagged;
        known.insert(terminal.id.tty.clone(), terminal.clone());
        Some(terminal)
    }
}

async fn wipe(terminal: &Terminal) -> Result<(), Failure> {
    /// Makes a line editor draw its prompt again, with anything typed there.
    const CTRL_L: &str = "\x0c";
    let (before, look) = (terminal.screen(Some(0)).await?, terminal.look()?);
    terminal.backend.clear(&terminal.tab).await?;
    if look.is_busy() {
        return Ok(());
    }
    if terminal.capabilities().sends_keys && look.shell != Some(Dialect::Sh) {
        terminal.send_keys(CTRL_L).await?;
    } else {
        let line = before.left_of_last_line().replace(char::is_control, "");
        backend::print(&terminal.id.tty, &format!("{}{line} ", backend::ERASE_ALL)).await?;
    }
    terminal.screen_becomes(Duration::from_millis(200), |now| !now.lines.is_empty()).await.map(drop)
}
