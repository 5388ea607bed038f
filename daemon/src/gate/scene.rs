//! Finds an operation's terminal and looks at it, in its turn if it is to be typed into.

use futures_util::FutureExt;
use termgate_proto::reply::{Code, Failure};
use termgate_proto::values::Tty;
use tokio::time::{Instant, timeout_at};

use super::decide::{self, Access};
use super::{Gate, Permit};
use crate::action::Operation;
use crate::approval::Target;
use crate::terminal::{Draft, Look, State, Terminal, Turn, order};

pub struct Scene {
    pub terminal: Terminal,
    pub look: Look,
    /// What an agent has left at the prompt, for keys that add to it.
    pub draft: Draft,
    /// Held for typing, so that no other call changes what was looked at.
    pub turns: Vec<Turn>,
}

impl Scene {
    pub fn target(&self) -> Target {
        let look = &self.look;
        Target {
            terminal: self.terminal.id.clone(),
            name: self.terminal.tab.name.clone(),
            cwd: look.cwd.clone(),
            foreground: look.foreground.id,
            program: look.work().unwrap_or(&look.foreground.name).into(),
            prompt: look.shell.filter(|_| !look.is_busy()),
            draft: self.draft.clone(),
            is_repl: look.is_repl(),
        }
    }
}

impl Gate {
    pub(super) async fn scene(
        &self,
        operation: &Operation,
        deadline: Instant,
    ) -> Result<Option<Scene>, Failure> {
        let Some(tty) = operation.tty() else { return Ok(None) };
        // The place in line comes before anything is awaited, so that calls keep their order.
        let mut turns = match operation {
            Operation::Execute { .. } => {
                vec![self.wait_in_line(operation, tty, self.terminals.turn(tty), deadline).await?]
            }
            Operation::Keys { .. } => vec![
                self.wait_in_line(operation, tty, self.terminals.keys_turn(tty), deadline).await?,
            ],
            _ => Vec::new(),
        };
        let mut terminal = self.terminals.find(tty).await?;
        let mut look =
            if operation.writes() { terminal.settled_look().await? } else { terminal.look()? };
        let mut draft = Draft::default();
        // Keys for a program must not wait behind the command that started it. At a prompt they do.
        if matches!(operation, Operation::Keys { .. }) && !look.is_busy() {
            turns
                .push(self.wait_in_line(operation, tty, self.terminals.turn(tty), deadline).await?);
            terminal = terminal.refreshed().await?;
            look = terminal.settled_look().await?;
            if terminal.state(&look) == State::Prompt
                && self.access(&terminal.id)? == Access::Shared
            {
                let check = order::CheckDraft(terminal.clone(), look.clone());
                draft = self.terminals.check_draft(Permit::issue(check)).await?;
            }
        }
        Ok(Some(Scene { terminal, look, draft, turns }))
    }

    async fn wait_in_line(
        &self,
        operation: &Operation,
        tty: &Tty,
        line: impl Future<Output = Turn>,
        deadline: Instant,
    ) -> Result<Turn, Failure> {
        let mut line = std::pin::pin!(line);
        if let Some(turn) = (&mut line).now_or_never() {
            return Ok(turn);
        }
        decide::check_verdict(self.judge_now(operation).as_ref())?;
        timeout_at(deadline, line).await.map_err(|_| {
            let hint = "Call terminal_wait_for_idle, or use another terminal";
            Failure::new(Code::Busy, format!("{tty} is busy with other calls' commands"), hint)
        })
    }
}
