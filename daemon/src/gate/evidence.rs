//! Gathers the evidence of each write: what was there before, and what is there after.

use super::decide::Access;
use super::{Gate, Permit};
use crate::action::{Effect, Ending, Operation};
use crate::approval::{self, Ticket};
use crate::audit::{Event, Scene};
use crate::terminal::{Terminal, order};

impl Gate {
    pub(super) async fn note_before(&self, ticket: &Ticket, examined: Option<&Terminal>) {
        *ticket.before.lock() = self.glimpse(ticket, examined, None).await;
    }

    /// With no `ending`, for a command that is still running. The path is left in the ticket.
    pub(super) async fn write_evidence(&self, ticket: &Ticket, ending: Option<&Ending>) {
        if !ticket.request.operation.writes() || !ticket.has_begun() {
            return;
        }
        let running = || ticket.request.entry(Event::Started).decided(ticket.decider());
        let entry =
            ending.and_then(|ending| approval::final_entry(ticket, ending)).unwrap_or_else(running);
        let entry = crate::audit::Entry { evidence: None, ..entry };
        let effect = ending.and_then(|ending| ending.as_ref().ok());
        let before = ticket.before.lock().clone();
        let after = self.glimpse(ticket, None, effect).await;
        let stdin = ticket.request.operation.stdin();
        let scene = match effect {
            Some(Effect::Finished(it)) => Scene::Streams {
                stdin,
                stdout: &it.output.stdout.text,
                stderr: &it.output.stderr.text,
            },
            Some(Effect::Ran(ran)) => {
                Scene::Command { before: &before, output: &ran.output, after: &after }
            }
            _ if ticket.request.operation.is_headless() => {
                Scene::Streams { stdin, stdout: "", stderr: "" }
            }
            _ => Scene::Terminal { before: &before, after: &after },
        };
        let mut path = ticket.evidence.lock();
        // It may have ended meanwhile, and then its last evidence stands.
        if ending.is_some() || path.is_none() {
            *path = self.evidence.write(&entry, scene);
        }
    }

    /// Empty if the terminal has closed, or is no longer shared.
    async fn glimpse(
        &self,
        ticket: &Ticket,
        examined: Option<&Terminal>,
        effect: Option<&Effect>,
    ) -> String {
        let config = self.settings.config().audit;
        let tty = match (&ticket.request.operation, effect) {
            (operation, _) if !operation.writes() || !(config.evidence || config.pictures) => None,
            (Operation::EditPolicy(_), _) => return self.settings.text("safety.json"),
            (Operation::Layout(deed), _) => return self.glimpse_all(deed, effect).await,
            (_, Some(Effect::Opened { tty, .. })) => Some(tty),
            (operation, _) => operation.tty(),
        };
        let is_target = |id: &_| ticket.request.target.as_ref().is_none_or(|it| it.terminal == *id);
        let terminal = tty.and_then(|tty| self.terminals.last_at(tty));
        match terminal.filter(|it| is_target(&it.id) && self.access(&it.id) == Ok(Access::Shared)) {
            Some(terminal) => {
                let order = match examined.filter(|it| it.id == terminal.id) {
                    Some(fresh) => order::Glimpse::Fresh(fresh.clone()),
                    None => order::Glimpse::Stale(terminal),
                };
                self.terminals.glimpse(Permit::issue(order)).await.unwrap_or_default()
            }
            None => String::new(),
        }
    }
}
