//! Gathers the facts about one operation and has them decided, before asking and again after.

use std::path::Path;

use futures_util::FutureExt;
use termgate_proto::catalogue::{self, Tier};
use termgate_proto::reply::{Code, Failure};
use tokio::time::{Instant, timeout_at};

use super::decide::{self, Access, TerminalFacts};
use super::headless::Setup;
use super::{Call, Gate};
use crate::action::Operation;
use crate::approval::{Reason, Request, Target};
use crate::policy::{Change, Syntax, Verdict};
use crate::terminal::{Look, Terminal, TerminalId, Turn};

/// An operation that was not refused. With no `reasons`, it is cleared to go ahead.
pub struct Case {
    pub scene: Option<Scene>,
    pub verdict: Option<Verdict>,
    pub change: Option<Change>,
    pub setup: Option<Setup>,
    pub reasons: Vec<Reason>,
}

pub struct Scene {
    pub terminal: Terminal,
    pub look: Look,
    /// Held for a command, so that no other call changes what was looked at.
    pub turn: Option<Turn>,
}

impl Scene {
    pub fn target(&self) -> Target {
        Target {
            terminal: self.terminal.id.clone(),
            name: self.terminal.tab.name.clone(),
            cwd: self.look.cwd.clone(),
            foreground: self.look.foreground.id,
            program: self.look.work().unwrap_or(&self.look.foreground.name).into(),
        }
    }
}

impl Gate {
    pub(super) async fn examine(
        &self,
        call: &Call,
        operation: &Operation,
        deadline: Instant,
    ) -> Result<Case, Failure> {
        self.check_pause(operation)?;
        if let Operation::Launch(launch) = operation {
            return self.examine_launch(launch, &call.host, &call.shim);
        }
        match self.scene(operation, deadline).await {
            Ok(scene) => self.decide(operation, scene),
            // That it is forbidden is the more useful thing to hear.
            Err(failure) => {
                decide::check_verdict(self.judge_now(operation).as_ref()).and(Err(failure))
            }
        }
    }

    /// An approval holds only for what the person was shown, and only if it is still permitted.
    pub(super) async fn examine_again(
        &self,
        request: &Request,
        deadline: Instant,
    ) -> Result<Case, Failure> {
        if let (Operation::Launch(launch), Some(pad)) = (&request.operation, &request.launchpad) {
            return self.examine_launch_again(request, launch, pad).await;
        }
        let scene = match self.scene(&request.operation, deadline).await {
            Err(failure) if failure.code == Code::TerminalNotFound => {
                return Err(changed(&format!("the terminal has closed ({})", failure.message)));
            }
            scene => scene?,
        };
        if let (Some(shown), Some(now)) = (&request.target, scene.as_ref().map(Scene::target)) {
            let types = request.operation.command().is_some();
            let ends_program = request.reasons.contains(&Reason::CloseBusy)
                && scene.as_ref().is_some_and(|scene| scene.look.is_busy());
            if shown.terminal != now.terminal {
                return Err(changed("the terminal has closed"));
            } else if (types || ends_program) && shown.foreground != now.foreground {
                return Err(changed(&format!(
                    "{} has taken the place of {}",
                    now.program, shown.program
                )));
            } else if types && shown.cwd != now.cwd {
                return Err(changed("the terminal's folder has changed"));
            }
        }
        self.check_ceiling(request)?;
        let case = self.decide(&request.operation, scene)?;
        match case
            .reasons
            .iter()
            .find(|reason| **reason == Reason::Share || !request.reasons.contains(reason))
        {
            None => Ok(Case { reasons: Vec::new(), ..case }),
            Some(Reason::Share) => Err(changed("the person has unshared the terminal")),
            Some(Reason::Command | Reason::Policy(_)) => Err(changed("the policy has changed")),
            Some(_) => Err(changed("the terminal has become busy")),
        }
    }

    pub(super) fn access(&self, terminal: &TerminalId) -> Result<Access, Failure> {
        Ok(decide::access(
            self.settings.config().sharing,
            self.store.transact(|tx| tx.share(terminal))?,
        ))
    }

    /// With no `look`, or none at a shell's prompt, it is read as bash.
    pub(super) fn judge(&self, command: &str, look: Option<&Look>) -> Verdict {
        let syntax = look.and_then(|look| look.shell).map_or(Syntax::Bash, Into::into);
        let cwd = look.and_then(|look| look.cwd.as_deref()).map(Path::new);
        self.settings.safety.current().judge(command, syntax, cwd)
    }

    /// In the terminal as it was last seen, without waiting for it.
    pub(super) fn judge_now(&self, operation: &Operation) -> Option<Verdict> {
        let look = self.terminals.glance(operation.tty()?);
        Some(self.judge(operation.command()?, look.as_ref()))
    }

    /// The person may have lowered `max_tier` while the request waited.
    pub(super) fn check_ceiling(&self, request: &Request) -> Result<(), Failure> {
        catalogue::find(&request.tool).map_or(Ok(()), |tool| {
            decide::check_tier(tool, Tier::Destructive, &self.settings.config())
        })
    }

    pub(super) fn check_pause(&self, operation: &Operation) -> Result<(), Failure> {
        decide::check_pause(operation, self.store.transact(|tx| tx.is_paused())?)
    }

    async fn scene(
        &self,
        operation: &Operation,
        deadline: Instant,
    ) -> Result<Option<Scene>, Failure> {
        let Some(tty) = operation.tty() else { return Ok(None) };
        // The place in line comes before anything is awaited, so that calls keep their order.
        let mut turn = None;
        if operation.command().is_some() {
            let mut line = std::pin::pin!(self.terminals.turn(tty));
            turn = (&mut line).now_or_never();
            if turn.is_none() {
                decide::check_verdict(self.judge_now(operation).as_ref())?;
                turn = Some(timeout_at(deadline, line).await.map_err(|_| {
                    let message = format!("{tty} is busy with other calls' commands");
                    Failure::new(
                        Code::Busy,
                        message,
                        "Call terminal_wait_for_idle, or use another terminal",
                    )
                })?);
            }
        }
        let terminal = self.terminals.find(tty).await?;
        let look =
            if operation.writes() { terminal.settled_look().await? } else { terminal.look()? };
        Ok(Some(Scene { terminal, look, turn }))
    }

    fn decide(&self, operation: &Operation, scene: Option<Scene>) -> Result<Case, Failure> {
        // The wait for a turn can be long.
        self.check_pause(operation)?;
        let verdict = operation
            .command()
            .map(|command| self.judge(command, scene.as_ref().map(|scene| &scene.look)));
        let change = match (operation, self.settings.safety.current()) {
            (Operation::EditPolicy(edit), safety) => {
                Some(safety.fault.map_or_else(|| safety.policy.plan(edit), Err)?)
            }
            _ => None,
        };
        let facts = scene.as_ref().map(|scene| self.facts(scene)).transpose()?;
        let reasons =
            decide::reasons(operation, facts.as_ref(), verdict.as_ref(), change.as_ref())?;
        Ok(Case { scene, verdict, change, setup: None, reasons })
    }

    fn facts<'a>(
        &self,
        Scene { terminal, look, .. }: &'a Scene,
    ) -> Result<TerminalFacts<'a>, Failure> {
        let (config, share) =
            (self.settings.config(), self.store.transact(|tx| tx.share(&terminal.id))?);
        let access = decide::access(config.sharing, share);
        if let Some(fault) = config.fault.filter(|_| access != Access::Shared) {
            return Err(fault);
        }
        Ok(TerminalFacts {
            tty: &terminal.id.tty,
            access,
            opened_by_agent: share.is_some_and(|share| share.opened_by_agent),
            state: terminal.state(look),
            busy: look.is_busy(),
            program: &look.foreground.name,
            work: look.work(),
            protected: look.device.is_some_and(|device| self.presence.is_on(device)),
        })
    }
}

pub fn changed(what: &str) -> Failure {
    let message = format!("{what} since the request was made, so nothing was done");
    let hint = "Look again, and make a new request if it is still needed";
    Failure::new(Code::TargetChanged, message, hint)
}
