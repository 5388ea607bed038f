//! One control-mode client, attached to one session of one tmux server.

use std::os::fd::AsFd;
use std::process::Stdio;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::door::Door;
use super::listener::{Heard, Listener};
use super::protocol;
use crate::terminal::tap::Tap;

pub const DEADLINE: Duration = Duration::from_secs(5);
pub const ATTACH_DEADLINE: Duration = DEADLINE.saturating_mul(2);
/// An attached client affects the person's tmux a little, so an unused one leaves.
const IDLE_LIMIT: Duration = Duration::from_secs(300);

#[derive(Debug)]
pub enum Error {
    /// tmux refused the command, in these words.
    Refused(String),
    Disconnected,
    TimedOut,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Receives no pane output, so a flood in one pane delays no command.
    Commands,
    Output,
}

#[derive(Clone)]
pub struct Control {
    requests: mpsc::UnboundedSender<Request>,
    taps: Arc<Taps>,
}

/// Each with the id of the pane it wants.
type Taps = Mutex<Vec<(String, Weak<Tap>)>>;
type Answer = Result<Vec<String>, String>;

struct Request {
    command: String,
    reply: oneshot::Sender<Answer>,
}

impl Control {
    /// `tmux` is the command up to its verb.
    pub async fn attach(
        mut tmux: Command,
        session: &str,
        purpose: Purpose,
        door: &Door,
    ) -> Result<Self, Error> {
        let entering = door.enter().await?;
        let flags = match purpose {
            Purpose::Commands => "ignore-size,no-output",
            Purpose::Output => "ignore-size",
        };
        // Without -E, attaching would replace the session's SSH_AUTH_SOCK and more with ours.
        let mut client = (tmux.args(["-C", "attach-session", "-E", "-f", flags, "-t", session]))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| Error::Refused(error.to_string()))?;
        let (mut stdin, stdout) =
            client.stdin.take().zip(client.stdout.take()).ok_or(Error::Disconnected)?;
        let inside = door.admit(stdin.as_fd(), stdout.as_fd());
        let (mut stdout, door) = (BufReader::with_capacity(64 << 10, stdout), door.clone());
        let (requests, inbox) = mpsc::unbounded_channel();
        let control = Self { requests, taps: Arc::default() };
        let (taps, session) =
            (control.taps.clone(), (purpose == Purpose::Output).then(|| session.to_owned()));
        tokio::spawn(async move {
            // Some versions would run a command ahead of the attach, and then exit.
            let is_attached =
                timeout(ATTACH_DEADLINE, await_session(&mut stdout)).await == Ok(true);
            entering.finish().await;
            match is_attached {
                true => converse(&mut stdin, &mut stdout, inbox, &taps, session.as_deref()).await,
                false => drop(inbox),
            }
            taps.lock().iter().filter_map(|(_, tap)| tap.upgrade()).for_each(|tap| tap.detach());
            let _shut = door.keep_shut().await;
            drop((stdin, stdout, inside));
            // With its input closed the client detaches by itself, unless the server hangs.
            if timeout(DEADLINE, client.wait()).await.is_err() {
                let _ = client.kill().await;
            }
        });
        control.ping().await?;
        Ok(control)
    }

    pub fn is_open(&self) -> bool {
        !self.requests.is_closed()
    }

    /// `command` is one line, with its arguments quoted.
    pub async fn run(&self, command: &str) -> Result<Vec<String>, Error> {
        let (reply, answer) = oneshot::channel();
        let request = Request { command: command.into(), reply };
        self.requests.send(request).map_err(|_| Error::Disconnected)?;
        let answer = timeout(DEADLINE, answer).await.map_err(|_| Error::TimedOut)?;
        if answer.is_err() {
            // So that whoever tries again does not find it still open.
            self.requests.closed().await;
        }
        answer.map_err(|_| Error::Disconnected)?.map_err(Error::Refused)
    }

    pub async fn watch(&self, pane: &str, tap: &Arc<Tap>) -> Result<(), Error> {
        // tmux sends earlier output before it answers, so none of that reaches the tap.
        self.ping().await?;
        let mut taps = self.taps.lock();
        taps.retain(|(_, tap)| tap.strong_count() > 0);
        taps.push((pane.into(), Arc::downgrade(tap)));
        Ok(())
    }

    async fn ping(&self) -> Result<(), Error> {
        self.run("display-message -p ready").await.map(drop)
    }
}

async fn await_session(stdout: &mut BufReader<ChildStdout>) -> bool {
    let mut line = Vec::new();
    while let Ok(1..) = stdout.read_until(b'\n', &mut line).await {
        if std::mem::take(&mut line).starts_with(b"%session-changed ") {
            return true;
        }
    }
    false
}

async fn converse(
    stdin: &mut ChildStdin,
    stdout: &mut BufReader<ChildStdout>,
    mut inbox: mpsc::UnboundedReceiver<Request>,
    taps: &Taps,
    streamed_session: Option<&str>,
) {
    let listener = Mutex::new(Listener::new(streamed_session.is_some()));
    let write = async {
        loop {
            let request = tokio::select! {
                request = inbox.recv() => request,
                () = sleep(IDLE_LIMIT) => {
                    if taps.lock().iter().any(|(_, tap)| tap.strong_count() > 0) { continue }
                    None
                }
            };
            let Some(Request { command, reply }) = request else { return };
            let word = listener.lock().expect(reply);
            let lines = format!("{command}\ndisplay-message -p {word}\n");
            if stdin.write_all(lines.as_bytes()).await.is_err() {
                return;
            }
        }
    };
    let read = async {
        let mut is_of_use = true;
        while is_of_use && let Ok(bytes @ [_, ..]) = stdout.fill_buf().await {
            listener.lock().hear(bytes, |heard| match (heard, streamed_session) {
                (Heard::Answer(reply, answer), _) if is_of_use => drop(reply.send(answer)),
                (Heard::Notification(line), Some(session)) if is_of_use => {
                    is_of_use = dispatch(line, taps, session)
                }
                _ => {}
            });
            let length = bytes.len();
            stdout.consume(length);
        }
    };
    tokio::select! {
        () = write => {}
        () = read => {}
    }
}

/// Passes on the output of watched panes and drops the rest. False if the stream is of no more use.
fn dispatch(line: &[u8], taps: &Taps, session: &str) -> bool {
    if let Some((pane, escaped)) = protocol::output(line) {
        let taps = taps.lock();
        let watchers = taps.iter().filter(|(watched, _)| watched.as_bytes() == pane);
        for tap in watchers.filter_map(|(_, tap)| tap.upgrade()) {
            tap.feed(&protocol::unescape(escaped));
        }
    }
    // When its session ends, tmux may move a client to another.
    let moved_to = line.strip_prefix(b"%session-changed ");
    moved_to.is_none_or(|rest| rest.split(|&byte| byte == b' ').next() == Some(session.as_bytes()))
}
