//! Input to a running program. It goes a line at a time, each once the program has asked for more,
//! because lines written together outlive their reader and fall through to the shell.

use std::time::Duration;

use termgate_proto::reply::{Code, Failure};
use tokio::time::{Instant, sleep};

use super::input::{Input, is_text};
use super::key::{self, ENTER, INTERRUPT};
use super::typist::Typist;
use super::{State, Terminal, poll};
use crate::os::{self, Signal};

/// Where macOS cuts a line that a program reads whole, less its Return.
const MAX_LINE_BYTES: usize = 1000;
/// A program that is reading takes its input well within this.
const READ_PATIENCE: Duration = Duration::from_millis(400);
/// Keys that change nothing on the screen for this long have had their effect.
const SILENCE: Duration = Duration::from_millis(400);
const CHECK_EVERY: Duration = Duration::from_millis(25);

/// Returns a note if not all of it was typed.
pub(super) async fn feed(typist: &Typist<'_>, input: &Input) -> Result<Option<String>, Failure> {
    let terminal = typist.terminal;
    terminal.check_can_type(input, None)?;
    if input.is_interrupt() {
        typist.begin(interrupt(terminal)).await?;
        await_response(terminal, None, typist.patience).await;
        return Ok(None);
    }
    let strokes: Vec<&str> = input.strokes().collect();
    let lines: Vec<&[&str]> = strokes.split_inclusive(|stroke| *stroke == ENTER).collect();
    let tty = &terminal.id.tty;
    let is_raw = terminal.capabilities().sends_keys && os::tty_mode(tty).is_ok_and(|mode| mode.raw);
    if !is_raw && lines.iter().any(|line| line.concat().len() > MAX_LINE_BYTES) {
        let message = format!("this terminal would cut a line of more than {MAX_LINE_BYTES} bytes");
        return Err(Failure::new(Code::Unsupported, message, "Send shorter lines, or use a file"));
    }
    if os::has_unread_input(tty) {
        let message = format!("the program in {tty} has not read what was typed there before");
        return Err(Failure::new(Code::Busy, message, "Wait for it, or interrupt it with C-c"));
    }
    typist.begin(async { Ok(()) }).await?;
    let deadline = Instant::now() + typist.patience;
    for (done, line) in lines.iter().enumerate() {
        let before = terminal.screen(Some(0)).await?.lines;
        let stopped =
            |why: &str| Ok(Some(format!("Only {done} of {} lines were typed: {why}", lines.len())));
        if !is_still_there(typist) {
            return stopped("the program has ended, or is asking for a password");
        }
        if let Some(why) = write(typist, line).await.map_err(outcome_unknown)? {
            return stopped(why);
        }
        let patience = deadline.saturating_duration_since(Instant::now()).max(2 * SILENCE);
        let wants_more = await_response(terminal, Some(before), patience).await;
        if done + 1 < lines.len()
            && is_still_there(typist)
            && (!wants_more || Instant::now() > deadline)
        {
            let note = "the time-out came before the program asked for the next";
            return Ok(Some(format!(
                "Only {} of {} lines were typed: {note}",
                done + 1,
                lines.len()
            )));
        }
    }
    Ok(None)
}

/// Terminal.app would follow the key with a Return, which could confirm something.
async fn interrupt(terminal: &Terminal) -> Result<(), Failure> {
    if terminal.capabilities().sends_keys {
        return terminal.send_keys(INTERRUPT).await;
    }
    os::signal_group(terminal.look()?.foreground.group, Signal::INT).map_err(|error| {
        let message = format!("the program cannot be interrupted: {error}");
        Failure::new(Code::BackendFailed, message, "Ask the person to press Ctrl-C")
    })
}

/// Returns why the line was not entered, if it was not.
async fn write(typist: &Typist<'_>, line: &[&str]) -> Result<Option<&'static str>, Failure> {
    let (terminal, tty) = (typist.terminal, &typist.terminal.id.tty);
    let is_read = || poll::until(READ_PATIENCE, || (!os::has_unread_input(tty)).then_some(()));
    let whole = [line.concat()];
    let pieces: Vec<&str> = match terminal.capabilities().sends_keys {
        true => line.to_vec(),
        false => whole.iter().map(String::as_str).collect(),
    };
    for piece in pieces {
        if !is_still_there(typist) {
            return Ok(Some("the program has ended, or is asking for a password"));
        }
        match piece.strip_suffix(ENTER) {
            Some(text) => terminal.send_line(text).await?,
            None => {
                terminal.send_keys(&key::encode(piece, terminal.tab.application_arrows)).await?
            }
        }
        // A key needs a moment to take effect, and Escape one so as not to start a sequence.
        sleep(if is_text(piece) { CHECK_EVERY / 5 } else { CHECK_EVERY }).await;
        if is_read().await.is_none() {
            let _ = os::discard_input(tty);
            return Ok(Some("the program is not reading its input, so the rest was taken back"));
        }
    }
    Ok(None)
}

fn is_still_there(typist: &Typist<'_>) -> bool {
    typist.terminal.look().is_ok_and(|now| {
        now.foreground.id == typist.look.foreground.id
            && now.is_busy()
            && now.activity != State::Password
    })
}

/// Waits until the screen has settled and something wants input. False if that is not in time.
async fn await_response(
    terminal: &Terminal,
    before: Option<Vec<String>>,
    patience: Duration,
) -> bool {
    let (began, mut changed_at, mut shown) = (Instant::now(), None, before);
    while began.elapsed() < patience {
        sleep(CHECK_EVERY).await;
        let Ok(terminal) = terminal.refreshed().await else { return false };
        let (Ok(screen), Ok(look)) = (terminal.screen(Some(0)).await, terminal.close_look().await)
        else {
            return false;
        };
        if shown.as_ref() != Some(&screen.lines) {
            (shown, changed_at) = (Some(screen.lines), Some(Instant::now()));
        }
        let quiet = changed_at.unwrap_or(began).elapsed();
        let is_raw = || os::tty_mode(&terminal.id.tty).is_ok_and(|mode| mode.raw);
        let is_ready = match look.activity {
            // Taking keys one by one, with a prompt that is not recognised.
            State::Running => quiet >= 2 * SILENCE && is_raw() && look.shell.is_none(),
            // Some redraw all the time.
            State::FullScreen if began.elapsed() >= 2 * SILENCE => true,
            _ => quiet >= if changed_at.is_some() { 3 * CHECK_EVERY } else { SILENCE },
        };
        if is_ready {
            return look.activity != State::Password;
        }
    }
    false
}

fn outcome_unknown(failure: Failure) -> Failure {
    let message = format!("it is not known how much was typed: {}", failure.message);
    Failure::new(Code::Interrupted, message, "Call terminal_read before you repeat it")
}
