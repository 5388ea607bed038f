//! Sees a request through, whether or not any call is still waiting for it.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use termgate_proto::reply::{Code, Failure};
use tokio::time::{Instant, sleep, timeout};

use super::case::{Case, Scene};
use super::decide::{self, Access};
use super::{DEFAULT_RUN_TIMEOUT, Gate, Permit};
use crate::action::{Effect, Ending, Operation};
use crate::approval::{self, Phase, Ticket};
use crate::audit::Decider;
use crate::store::Share;
use crate::terminal::{Ran, order};

/// Expiry goes by the wall clock, which timers do not follow across a laptop's sleep.
const CHECK_EVERY: Duration = Duration::from_millis(500);
/// How long an approved command waits for its terminal's turn.
const TURN_PATIENCE: Duration = Duration::from_secs(60);

impl Gate {
    /// `cleared` is the case of a request that has just been found to need nobody's consent.
    pub(super) fn see_through(self: &Arc<Self>, ticket: Arc<Ticket>, cleared: Option<Case>) {
        let gate = self.clone();
        tokio::spawn(async move {
            if !gate.await_approval(&ticket).await {
                return;
            }
            let work = async {
                let case = match cleared {
                    Some(case) => case,
                    None => tokio::select! {
                        case = gate.examine_again(&ticket.request, Instant::now() + TURN_PATIENCE) => case?,
                        () = ticket.ended() => return Err(approval::too_late(ticket.request.id)),
                    },
                };
                gate.act(&ticket, case).await
            };
            let ending = AssertUnwindSafe(work).catch_unwind().await;
            gate.queue.end(&ticket, ending.unwrap_or_else(|_| Err(approval::interrupted())));
        });
    }

    async fn await_approval(&self, ticket: &Ticket) -> bool {
        let mut phases = ticket.phases();
        let request = &ticket.request;
        while ticket.is_waiting() {
            if request.has_expired() {
                let _ = self.queue.decline(ticket, Some(Decider::Timeout), approval::expired());
            } else if request
                .target
                .as_ref()
                .is_some_and(|target| !target.terminal.shell.is_alive())
            {
                let message = "the terminal closed while the request waited, so nothing was done";
                let closed =
                    Failure::new(Code::TargetChanged, message, "Pick another from terminal_list");
                let _ = self.queue.decline(ticket, None, closed);
            } else {
                let _ = timeout(CHECK_EVERY, phases.changed()).await;
            }
        }
        matches!(*phases.borrow(), Phase::Approved)
    }

    async fn act(&self, ticket: &Ticket, Case { scene, change, setup, .. }: Case) -> Ending {
        // A command is started at the last moment, since getting its shell ready can take a while.
        if ticket.request.operation.command().is_none() {
            self.queue.start(ticket)?;
        }
        match (ticket.request.operation.clone(), scene, change) {
            (Operation::Launch(launch), ..) if let Some(setup) = setup => {
                self.launch(ticket, launch, setup).await
            }
            (Operation::Stop { id, grace }, ..) => self.stop(&ticket.request.host, id, grace).await,
            (Operation::Read { .. } | Operation::AwaitIdle { .. }, ..) => Ok(Effect::Shared),
            (Operation::Execute { command, timeout, .. }, Some(scene), _) => {
                self.execute(ticket, scene, command, timeout.unwrap_or(DEFAULT_RUN_TIMEOUT)).await
            }
            (Operation::Clear { .. }, Some(scene), _) => {
                self.terminals.clear(Permit::issue(order::Clear(scene.terminal))).await?;
                Ok(Effect::Cleared)
            }
            (Operation::Close { .. }, Some(Scene { terminal, look, .. }), _) => {
                self.terminals.close(Permit::issue(order::Close(terminal))).await?;
                self.changed.send_replace(());
                Ok(Effect::Closed { killed: look.work().map(String::from) })
            }
            (Operation::Open { backend, cwd }, ..) => {
                let terminal =
                    self.terminals.open(Permit::issue(order::Open { backend, cwd })).await?;
                let share = Share { shared: true, opened_by_agent: true };
                self.store.transact(|tx| tx.set_share(&terminal.id, share))?;
                self.changed.send_replace(());
                let (backend, tab) = (terminal.kind(), terminal.tab);
                Ok(Effect::Opened {
                    tty: tab.tty,
                    backend,
                    window_id: tab.window_id,
                    name: tab.name,
                })
            }
            (Operation::EditPolicy(_), _, Some(change)) => {
                let rules = match change.from == change.to {
                    true => self.settings.safety.current().policy.rules().count(),
                    false => self.settings.safety.apply(Permit::issue(change.clone()))?,
                };
                Ok(Effect::PolicyEdited { change, rules })
            }
            _ => unreachable!("an examined operation comes with all that it needs"),
        }
    }

    async fn execute(
        &self,
        ticket: &Ticket,
        scene: Scene,
        command: String,
        timeout: Duration,
    ) -> Ending {
        let Scene { terminal, look, turn } = scene;
        let id = terminal.id.clone();
        let last_check = || {
            self.check_pause(&ticket.request.operation)?;
            if self.access(&id)? != Access::Shared {
                return Err(decide::not_shared(&id.tty));
            }
            self.queue.start(ticket)
        };
        let order = order::Execute { terminal, look, command, last_check: &last_check };
        let run = self.terminals.execute(Permit::issue(order)).await?;
        ticket.report_run(&run, false);
        // Calls queue behind a command while its caller waits for it. After that they are told
        // that the terminal is busy.
        let give_way = async {
            let mut phases = ticket.phases();
            let wants_input =
                phases.wait_for(|phase| matches!(phase, Phase::Typed { wants_input: true, .. }));
            tokio::select! {
                () = sleep(timeout) => {}
                _ = wants_input.map(drop) => {}
            }
            drop(turn);
            std::future::pending().await
        };
        let ran = tokio::select! {
            ran = run.follow(|wants_input| ticket.report_run(&run, wants_input)) => ran,
            never = give_way => never,
        };
        if id.shell.is_alive() && self.access(&id) != Ok(Access::Shared) {
            let note = Some("The person unshared the terminal, so the output was not kept".into());
            return Ok(Effect::Ran(Ran { output: String::new(), truncated: true, note, ..ran }));
        }
        Ok(Effect::Ran(ran))
    }
}
