//! Gets a shell ready for a command: its hook loaded, and nothing half-typed on its line.

mod channel;
mod delivery;
mod dialect;

use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fs, io};

use termgate_proto::reply::{Code, Failure};

pub use self::channel::Channel;
use self::channel::{Asking, Event, Line};
pub use self::delivery::MAX_TYPED_BYTES;
pub use self::dialect::Dialect;
use super::backend::Screen;
use super::transcript::Marks;
use super::{Terminal, poll};
use crate::files;
use crate::os::{self, ProcessId, Signal};

/// The key that `hook.bash` and `hook.fish` bind.
const ASK_KEY: &str = "\x1b[y";
/// A hook answers within milliseconds. After this long it is taken to be gone, as after `exec`.
const ANSWER_PATIENCE: Duration = Duration::from_secs(2);
/// Some prompts run git and more.
const PROMPT_PATIENCE: Duration = Duration::from_secs(10);
/// zsh and fish miss an interrupt that comes while they are drawing.
const CANCEL_ATTEMPTS: u32 = 5;
const CANCEL_PATIENCE: Duration = Duration::from_millis(400);
/// A screen unchanged for this long has been drawn.
const STILL: Duration = Duration::from_millis(40);

/// The folder of hooks and side channels.
pub struct Hooks {
    dir: PathBuf,
}

impl Hooks {
    pub fn install(dir: PathBuf) -> io::Result<Self> {
        files::private_dir(&dir)?;
        let hooks = Self { dir };
        // An earlier daemon's exchanges are over, but the hooks it loaded are still in place.
        hooks.remove_files(|name| !name.ends_with(".hooked"));
        for dialect in [Dialect::Bash, Dialect::Zsh, Dialect::Fish, Dialect::Sh] {
            files::write_private(&hooks.dir.join(dialect.name()), &dialect.hook(&hooks.dir))?;
        }
        Ok(hooks)
    }

    pub fn forget_dead_shells(&self) {
        self.remove_files(|name| {
            let pid = name.split('.').next().and_then(|pid| pid.parse().ok());
            pid.is_some_and(|pid| os::process(pid).is_none())
        });
    }

    fn remove_files(&self, is_stale: impl Fn(&str) -> bool) {
        for entry in fs::read_dir(&self.dir).into_iter().flatten().flatten() {
            if is_stale(&entry.file_name().to_string_lossy()) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

/// The shell in the foreground of a terminal, at its prompt.
pub struct Shell<'a> {
    pub hooks: &'a Hooks,
    pub terminal: &'a Terminal,
    pub process: ProcessId,
    pub dialect: Dialect,
}

/// A line to type, and the channel on which its end will be reported.
pub struct Prepared {
    pub line: String,
    /// How many lines of the command are shown between that line and the output.
    pub shown_lines: usize,
    pub marks: Marks,
    pub channel: Channel,
}

impl Shell<'_> {
    pub async fn prepare(&self, command: &str, hold_prompt: bool) -> Result<Prepared, Failure> {
        let is_empty = self.make_ready().await?;
        let channel = self.arm(hold_prompt)?;
        let marks = Marks {
            nonce: channel.nonce.clone(),
            begin: self.asking().is_some_and(|how| how != Asking::Never),
        };
        if delivery::can_be_typed(command, self.dialect) {
            let line = if is_empty { command.into() } else { self.dialect.block(command) };
            return Ok(Prepared { line, shown_lines: 0, marks, channel });
        }
        let script = delivery::script(command, self.dialect, &channel.nonce);
        files::write_private(&channel.script_path(), &script).map_err(|e| self.unwritable(e))?;
        Ok(Prepared {
            line: self.dialect.source_line(&channel.script_path()),
            shown_lines: command.split('\n').count(),
            marks,
            channel,
        })
    }

    /// The line must be empty.
    pub async fn load_hook(&self) -> Result<(), Failure> {
        let channel = self.arm(false)?;
        let hook = self.hooks.dir.join(self.dialect.name());
        self.terminal.send_line(&self.dialect.source_line(&hook)).await?;
        poll::until(PROMPT_PATIENCE, || channel.exit_code()).await;
        let asking = channel.find(|event| match event {
            Event::Loaded(asking) => Some(asking),
            _ => None,
        });
        let Some(asking) = asking.filter(|_| channel.exit_code().is_some()) else {
            return Err(self.unresponsive("did not load termgate's hook"));
        };
        files::write_private(&self.record(), &serde_json::json!(asking).to_string())
            .map_err(|e| self.unwritable(e))?;
        self.await_prompt().await
    }

    /// Returns whether the shell itself has just said that its line is empty.
    async fn make_ready(&self) -> Result<bool, Failure> {
        let mut line = self.ask_about_line().await?;
        if matches!(line, None | Some(Line::Unsure)) {
            if line.is_some() && self.dialect == Dialect::Fish {
                // Its hook hears nothing of a cancelled line.
                self.cancel_line_without_hook().await?;
            } else if line.is_some() && self.cancel_line_with_hook().await? {
                self.await_prompt().await?;
            } else {
                self.cancel_line_without_hook().await?;
                self.load_hook().await?;
            }
            // The person may have typed while the new prompt was being drawn.
            line = self.ask_about_line().await?;
        }
        let tty = &self.terminal.id.tty;
        match line {
            Some(Line::Typed) => Err(Failure::new(
                Code::Busy,
                format!(
                    "the person has typed something at the prompt of {tty}, and it was left alone"
                ),
                "Try again when they have finished, or use terminal_new_tab",
            )),
            Some(Line::Busy | Line::Drawing) => Err(Failure::new(
                Code::Busy,
                format!("the shell in {tty} is busy, or a command there is waiting for input"),
                "Call terminal_read to see it, or use terminal_new_tab",
            )),
            _ => Ok(line == Some(Line::Empty)),
        }
    }

    /// `None` if there is no hook, and `Unsure` if it cannot be asked.
    async fn ask_about_line(&self) -> Result<Option<Line>, Failure> {
        let by_key = match self.asking() {
            Some(Asking::BySignal) => false,
            Some(Asking::ByKey) if self.terminal.capabilities().sends_keys => true,
            other => return Ok(other.map(|_| Line::Unsure)),
        };
        let (deadline, backoff) = (Instant::now() + PROMPT_PATIENCE, poll::Backoff::new());
        // fish looks ready while it draws its prompt, so the first question may be answered late,
        // and ahead of what the person typed in the meantime.
        let mut needs_confirming = self.dialect == Dialect::Fish;
        loop {
            let channel = self.arm(false)?;
            // A key waits its turn behind the person's. A signal does not.
            let has_keys_to_read = || !by_key && os::has_unread_input(&self.terminal.id.tty);
            let asked_early = has_keys_to_read();
            match by_key {
                true => self.terminal.backend.send_keys(&self.terminal.tab, ASK_KEY).await?,
                false => self.signal(Signal::URG)?,
            }
            // A shell that is waiting for a program in its prompt answers only afterwards.
            let in_prompt = self.terminal.look().is_ok_and(|look| !look.is_alone);
            let patience = if in_prompt { PROMPT_PATIENCE } else { ANSWER_PATIENCE };
            let answer = channel.wait(patience, |event| match event {
                Event::Line(line) => Some(line),
                _ => None,
            });
            let answer = match answer.await {
                Some(Line::Empty | Line::Typed) if asked_early || has_keys_to_read() => {
                    Some(Line::Drawing)
                }
                Some(Line::Empty) if std::mem::take(&mut needs_confirming) => continue,
                answer => answer,
            };
            if answer != Some(Line::Drawing) || Instant::now() > deadline {
                // bash leaves its line editor to run a binding.
                self.await_prompt().await?;
                return Ok(answer);
            }
            backoff.pause().await;
        }
    }

    /// Whether the hook saw the new prompt.
    async fn cancel_line_with_hook(&self) -> Result<bool, Failure> {
        let channel = self.arm(false)?;
        for attempt in 0..CANCEL_ATTEMPTS {
            self.interrupt().await?;
            if poll::until(CANCEL_PATIENCE, || channel.exit_code()).await.is_some() {
                if attempt > 0 {
                    // The earlier interrupt may only have been slow, and another prompt may follow.
                    self.terminal.await_still_screen(CANCEL_PATIENCE).await;
                }
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The only proof is a new prompt on the screen. A shell can be set to ignore the interrupt.
    async fn cancel_line_without_hook(&self) -> Result<(), Failure> {
        // fish shows no sign of cancelling an empty line, and nothing makes it ignore the interrupt.
        let fish = self.dialect == Dialect::Fish;
        let patience = if fish { STILL } else { CANCEL_PATIENCE };
        if fish {
            // It is in raw mode even while its prompt runs programs, which the interrupt would hit.
            poll::until(ANSWER_PATIENCE, || self.terminal.look().ok().filter(|look| look.is_alone))
                .await;
        }
        self.terminal.await_still_screen(STILL).await;
        let before = self.terminal.screen(Some(0)).await?;
        // A change in the last line alone could be the person typing on.
        let above_last = |screen: &Screen| {
            (screen.rows_above, screen.lines.split_last().map(|(_, above)| above.to_vec()))
        };
        let mut cancelled = false;
        for _ in 0..CANCEL_ATTEMPTS {
            self.interrupt().await?;
            cancelled = self
                .terminal
                .screen_becomes(patience, |now| above_last(now) != above_last(&before))
                .await?;
            if cancelled {
                break;
            }
        }
        if !cancelled && !fish {
            return Err(self.unresponsive("ignored Ctrl-C, so its line may not be empty"));
        }
        // Keys that arrive while the shell is still cancelling are thrown away with the line.
        self.terminal.await_still_screen(STILL).await;
        self.await_prompt().await
    }

    /// Does what Ctrl-C does, on any back end. Half-typed text stays on the screen.
    async fn interrupt(&self) -> Result<(), Failure> {
        // The person may have started something since the gate looked.
        self.await_prompt().await?;
        let _ = os::discard_input(&self.terminal.id.tty);
        self.signal(Signal::INT)
    }

    async fn await_prompt(&self) -> Result<(), Failure> {
        let at_prompt = || self.terminal.look().ok().filter(|look| look.is_prompt_of(self.process));
        let found = poll::until(PROMPT_PATIENCE, at_prompt).await;
        found.ok_or_else(|| self.unresponsive("did not come back to its prompt"))?;
        if self.dialect == Dialect::Sh {
            // With no line editor, keys that come before the prompt are echoed before it.
            self.terminal.await_still_screen(STILL).await;
        }
        Ok(())
    }

    fn signal(&self, signal: Signal) -> Result<(), Failure> {
        os::signal(self.process.pid, signal)
            .map_err(|error| self.unresponsive(&format!("cannot be signalled ({error})")))
    }

    fn arm(&self, hold: bool) -> Result<Channel, Failure> {
        Channel::arm(&self.hooks.dir, self.process.pid, hold).map_err(|e| self.unwritable(e))
    }

    /// `None` if this shell has no hook yet.
    fn asking(&self) -> Option<Asking> {
        serde_json::from_slice(&fs::read(self.record()).ok()?).ok()
    }

    /// Exists once this shell has the hook, so that a restarted daemon need not load it again.
    fn record(&self) -> PathBuf {
        let ProcessId { pid, started } = self.process;
        self.hooks.dir.join(format!("{pid}.{started:x}.{}.hooked", self.dialect.name()))
    }

    fn unresponsive(&self, what: &str) -> Failure {
        Failure::new(
            Code::Busy,
            format!("the shell in {} {what}; the command was not typed", self.terminal.id.tty),
            "Call terminal_read to see the terminal, or use terminal_new_tab",
        )
    }

    fn unwritable(&self, error: io::Error) -> Failure {
        Failure::new(
            Code::StorageFailed,
            format!("cannot write in {}: {error}", self.hooks.dir.display()),
            "Free some disk space, or restart termgate if the folder was removed",
        )
    }
}
