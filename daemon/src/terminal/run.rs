//! Types one command and follows it to its end, on any back end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use termgate_proto::reply::{Code, Failure};
use tokio::time::{Instant, sleep, timeout};

use super::capture::Capture;
use super::poll::{self, Backoff};
use super::shell::{Channel, Hooks, MAX_TYPED_BYTES, Shell};
use super::tap::Tap;
use super::{Look, State, Terminal, order};
use crate::os::{self, ProcessId};
use crate::output::Output;

/// How often a running command's terminal is looked at. Its end is noticed without this.
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// A state that lasts this long is no passing moment between two programs.
const STEADY: Duration = Duration::from_secs(1);
/// How long a silent terminal gets to deliver output that has already been printed.
const STRAGGLERS: Duration = Duration::from_millis(500);

/// How a command ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ran {
    pub output: String,
    pub truncated: bool,
    /// `None` whenever the shell did not report one.
    pub exit_code: Option<i32>,
    pub duration_ms: u64,
    pub cwd: Option<String>,
    /// Why there is no exit code or no output.
    pub note: Option<String>,
}

pub struct Run {
    terminal: Terminal,
    /// The shell, or the program, that the line was typed into.
    reader: ProcessId,
    line: String,
    /// `None` for a line typed into a program other than a shell.
    channel: Option<Channel>,
    capture: Capture,
    typed_at: Instant,
    /// The shell's own line editor is waiting, yet the hook has reported no end.
    stalled: AtomicBool,
    superseded: AtomicBool,
    missed_output: AtomicBool,
}

/// Lines written together would outlive their reader and fall through to the shell.
pub fn check_forced_line(line: &str) -> Result<(), Failure> {
    if line.len() <= MAX_TYPED_BYTES && !line.contains(char::is_control) {
        return Ok(());
    }
    Err(Failure::new(
        Code::Unsupported,
        format!(
            "force types one line of at most {MAX_TYPED_BYTES} bytes, with no control characters"
        ),
        "Send one short line at a time, or wait for the prompt",
    ))
}

impl Run {
    /// Types `command` at the prompt, or into the running program if `look` shows one.
    pub(super) async fn start(
        hooks: &Hooks,
        order: order::Execute<'_>,
    ) -> Result<Arc<Self>, Failure> {
        let order::Execute { terminal, look, command, last_check } = &order;
        let reader = look.foreground.id;
        // Connecting can be slow, and must not come between asking about the line and typing.
        Capture::connect(terminal).await?;
        let (line, shown_lines, marks, channel) = match look.shell.filter(|_| !look.is_busy()) {
            Some(dialect) => {
                let shell = Shell { hooks, terminal, process: reader, dialect };
                let ready = shell.prepare(command, !terminal.capabilities().streams_output).await?;
                (ready.line, ready.shown_lines, Some(ready.marks), Some(ready.channel))
            }
            None => (check_forced_line(command).map(|()| command.into())?, 0, None, None),
        };
        let capture = Capture::start(terminal, &line, shown_lines, marks).await?;
        // Getting ready took a moment, in which the person may have acted.
        let now = terminal.look()?;
        let is_typing = channel.is_some() && os::has_unread_input(&terminal.id.tty);
        if is_typing || (now.foreground.id, &now.cwd) != (reader, &look.cwd) {
            return Err(Failure::new(
                Code::TargetChanged,
                format!("{} changed just before the command was to be typed", terminal.id.tty),
                "Look at the terminal, then call again",
            ));
        }
        last_check()?;
        terminal.send_line(&line).await.map_err(|failure| {
            let message =
                format!("it is not known whether the command was typed: {}", failure.message);
            Failure::new(Code::Interrupted, message, "Call terminal_read before you repeat it")
        })?;
        let run = Arc::new(Self {
            terminal: terminal.clone(),
            reader,
            line,
            channel,
            capture,
            typed_at: Instant::now(),
            stalled: AtomicBool::new(false),
            superseded: AtomicBool::new(false),
            missed_output: AtomicBool::new(false),
        });
        if run.channel.is_some()
            && let Some(earlier) = terminal.replace_run(&run)
        {
            earlier.superseded.store(true, SeqCst);
        }
        Ok(run)
    }

    pub fn typed_at(&self) -> Instant {
        self.typed_at
    }

    /// Whether `shell` is still at work on this command, however idle it looks.
    pub(super) fn occupies(&self, shell: ProcessId) -> bool {
        self.reader == shell && !self.stalled.load(SeqCst)
    }

    pub async fn output_so_far(&self) -> Output {
        let mut output = self.capture.output(&self.terminal).await;
        output.truncated |= self.missed_output.load(SeqCst);
        output
    }

    /// Tells `wants_input` each time the command starts or stops waiting for someone to type.
    pub async fn follow(&self, wants_input: impl Fn(bool)) -> Ran {
        let Some(channel) = &self.channel else {
            self.terminal.await_still_screen(STRAGGLERS).await;
            let note = "The line was typed into the running program, so it has no exit code";
            let mut output = self.output_so_far().await;
            // Most programs leave the terminal to echo the line, and some echo it themselves.
            let text = output.text.trim_start_matches('\n');
            let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
            if self.tap().is_some() && first.ends_with(self.line.trim_end()) {
                output.text = rest.into();
            }
            return self.result(output, None, Some(note));
        };
        let note = tokio::select! {
            biased;
            code = self.exit_code(channel) => return self.finish(channel, code).await,
            note = self.watch_for_other_endings(wants_input) => note,
        };
        self.terminal.end_run(self);
        self.result(self.output_so_far().await, channel.exit_code(), Some(note))
    }

    async fn exit_code(&self, channel: &Channel) -> i32 {
        let mut backoff = Backoff::new();
        loop {
            if let Some(code) = channel.exit_code() {
                return code;
            }
            match self.tap().filter(|tap| !tap.transcript().has_ended()) {
                Some(tap) => {
                    let _ = timeout(LOOK_EVERY, tap.ended()).await;
                    backoff = Backoff::new();
                }
                None => backoff.pause().await,
            }
        }
    }

    /// Returns if the command ends in a way that the hook cannot report.
    async fn watch_for_other_endings(&self, wants_input: impl Fn(bool)) -> &'static str {
        let (mut scene, mut since, mut waiting) = (None, Instant::now(), false);
        loop {
            sleep(LOOK_EVERY).await;
            if self.superseded.load(SeqCst) {
                return "The shell came back to its prompt without reporting an exit code";
            }
            let terminal =
                self.terminal.refreshed().await.unwrap_or_else(|_| self.terminal.clone());
            let Some(look) = Look::at(&terminal.id, terminal.tab.on_alternate_screen) else {
                return "The terminal closed";
            };
            if let Some(tap) = self.tap().filter(|tap| tap.take_detached()) {
                self.missed_output.store(true, SeqCst);
                if terminal.backend.watch(&terminal.tab, tap).await.is_err() {
                    tap.detach();
                }
            }
            if scene.replace((look.activity, look.foreground.id)) != scene {
                since = Instant::now();
            }
            let steady = since.elapsed() >= STEADY;
            let at_prompt = steady && look.activity == State::Prompt;
            if at_prompt && look.foreground.id != self.reader {
                return "Another shell is now at its prompt in this terminal";
            }
            // Plain sh looks the same at its prompt as in a builtin.
            let stalled = at_prompt && look.shell != Some(super::Dialect::Sh);
            self.stalled.store(stalled, SeqCst);
            // A pager shows only part of what it is given, and a full screen is not recorded.
            self.missed_output.fetch_or(look.activity == State::FullScreen, SeqCst);
            let blocked = steady && matches!(look.activity, State::FullScreen | State::Password);
            if std::mem::replace(&mut waiting, stalled || blocked) != waiting {
                wants_input(waiting);
            }
        }
    }

    async fn finish(&self, channel: &Channel, code: i32) -> Ran {
        let duration_ms = self.typed_at.elapsed().as_millis() as u64;
        match self.tap() {
            Some(tap) => {
                let reported = Instant::now();
                let is_late = || tap.transcript().quiet_for().min(reported.elapsed()) > STRAGGLERS;
                while !tap.transcript().has_ended() && !is_late() {
                    let _ = timeout(STRAGGLERS, tap.ended()).await;
                }
                let incomplete = !tap.transcript().has_ended() || tap.take_detached();
                self.missed_output.fetch_or(incomplete, SeqCst);
            }
            None => self.terminal.await_still_screen(Duration::from_millis(20)).await,
        }
        let output = self.output_so_far().await;
        channel.release();
        self.terminal.end_run(self);
        // Otherwise the next call could find the shell busy drawing its prompt.
        let done = || self.terminal.look().map_or(Some(()), |look| (!look.is_busy()).then_some(()));
        poll::until(STEADY, done).await;
        Ran { duration_ms, ..self.result(output, Some(code), None) }
    }

    fn tap(&self) -> Option<&Arc<Tap>> {
        match &self.capture {
            Capture::Stream(tap) => Some(tap),
            Capture::Compare(_) => None,
        }
    }

    fn result(&self, output: Output, exit_code: Option<i32>, note: Option<&str>) -> Ran {
        Ran {
            output: output.text,
            truncated: output.truncated,
            exit_code,
            duration_ms: self.typed_at.elapsed().as_millis() as u64,
            cwd: self.terminal.look().ok().and_then(|look| look.cwd),
            note: note.map(String::from),
        }
    }
}
