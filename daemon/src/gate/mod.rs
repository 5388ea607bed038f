//! The one path that every call takes: check the tier, check sharing, judge, ask if needed, check
//! the target again, record, act. Only this module can make a [`Permit`].

mod act;
mod attend;
mod case;
mod consent;
mod decide;
mod headless;
mod permit;
mod person;
mod presence;
mod query;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use parking_lot::Mutex;
use termgate_proto::catalogue::{Tier, Tool};
use termgate_proto::reply::{Code, Failure};
use termgate_proto::values::RequestId;
use termgate_proto::wire::CallId;
use tokio::sync::{broadcast, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::attend::Patience;
use self::case::Case;
pub use self::consent::Consent;
use self::decide::Access;
pub use self::headless::Shim;
pub use self::permit::Permit;
pub use self::presence::Visitor;
use crate::action::{Action, Effect, Operation, Outcome, Query, Standing};
use crate::approval::{self, Queue, Request, Ticket};
use crate::audit::{Entry, Event};
use crate::host::Host;
use crate::process::Processes;
use crate::settings::Settings;
use crate::store::Store;
use crate::terminal::{Idleness, Terminals, order};

/// Some hosts give up on a call after a minute. This leaves time to reply within 45 seconds.
const CALL_LIMIT: Duration = Duration::from_secs(44);
const DEFAULT_RUN_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Gate {
    settings: Arc<Settings>,
    store: Arc<Store>,
    queue: Queue,
    terminals: Terminals,
    processes: Processes,
    pub shims: headless::Shims,
    pub presence: presence::Presence,
    /// Fires when something that the menu shows may have changed.
    pub changed: watch::Sender<()>,
    /// Requests to put in front of the person again.
    pub reminders: broadcast::Sender<RequestId>,
    pub has_menu: AtomicBool,
    pub stopping: CancellationToken,
}

pub struct Call {
    pub id: CallId,
    pub tool: String,
    pub host: Host,
    pub host_tier: Tier,
    pub shim: Arc<Shim>,
    pub began: Instant,
    pub cancelled: CancellationToken,
    pub progress: Box<dyn Fn(&str) + Send + Sync>,
    /// Faults that did not stop the call, for the agent to pass on.
    pub warnings: Mutex<Vec<Failure>>,
}

impl Call {
    fn entry(&self) -> Entry {
        Entry { host: Some(self.host.to_string()), ..Entry::new(&self.tool, Event::Success) }
    }

    async fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        self.cancelled.run_until_cancelled(work).await.unwrap_or_else(|| Err(attend::cancelled()))
    }
}

impl Gate {
    /// Takes up the requests that the last daemon left.
    pub fn open(
        settings: Arc<Settings>,
        store: Store,
        terminals: Terminals,
    ) -> Result<Arc<Self>, Failure> {
        let (store, changed) = (Arc::new(store), watch::Sender::new(()));
        store.transact(|tx| tx.log(&Entry::new("daemon", Event::Started)))?;
        let gate = Arc::new(Self {
            queue: Queue::recover(store.clone(), changed.clone())?,
            processes: Processes::recover(store.clone())?,
            shims: headless::Shims::default(),
            settings,
            store,
            terminals,
            presence: presence::Presence::default(),
            changed,
            reminders: broadcast::Sender::new(32),
            has_menu: AtomicBool::new(false),
            stopping: CancellationToken::new(),
        });
        for ticket in gate.queue.open() {
            gate.see_through(ticket, None);
        }
        Ok(gate)
    }

    pub async fn handle(
        self: &Arc<Self>,
        call: &Call,
        tool: &Tool,
        action: Action,
    ) -> Result<Outcome, Failure> {
        call.warnings.lock().extend(self.settings.faults());
        let subject = match &action {
            Action::Operation(operation) => Entry::default().about(operation),
            Action::Query(Query::Judge { tty, command }) => Entry {
                tty: Some(tty.clone()),
                command: Some(command.clone()),
                dry_run: true,
                ..Entry::default()
            },
            Action::Collect { id, .. }
            | Action::Query(Query::Remind { id } | Query::Deny { id, .. }) => {
                Entry { request_id: Some(*id), ..Entry::default() }
            }
            Action::Query(_) => Entry::default(),
        };
        let is_operation = matches!(action, Action::Operation(_));
        let outcome = async {
            decide::check_tier(tool, call.host_tier, &self.settings.config())?;
            headless::check_reach(tool.name, &action, &call.shim.settings)?;
            match action {
                Action::Query(query) => self.answer(call, query).await,
                Action::Operation(operation) => self.operate(call, operation).await,
                Action::Collect { id, patience } => {
                    self.collect(call, id, call.began + patience).await
                }
            }
        };
        let outcome = outcome.await;
        // A request writes its own entries as it goes.
        if !(is_operation && matches!(outcome, Ok(Outcome::Request { .. }))) {
            self.record(call, subject, outcome.as_ref().err())?;
        }
        outcome
    }

    /// Logs a call that made no request. `subject` says what it was about.
    pub fn record(
        &self,
        call: &Call,
        subject: Entry,
        failure: Option<&Failure>,
    ) -> Result<(), Failure> {
        let Entry { timestamp, tool, host, .. } = call.entry();
        let verdict = subject.command.as_ref().map(|command| {
            let look = subject.tty.as_ref().and_then(|tty| self.terminals.glance(tty));
            self.judge(command, look.as_ref())
        });
        let entry = Entry { timestamp, tool, host, ..subject }.judged(verdict.as_ref());
        let entry = failure.into_iter().fold(entry, Entry::failed);
        self.store.transact(|tx| tx.log(&entry))
    }

    /// Forgets closed terminals and old results. Returns whether any terminal is still shared.
    pub fn tidy(&self) -> Result<bool, Failure> {
        self.terminals.tidy();
        self.processes.tidy();
        let open = self.queue.open();
        let pads = open.iter().filter_map(|ticket| ticket.request.launchpad.as_ref());
        self.shims.tidy(&pads.map(|pad| pad.shim).collect::<Vec<_>>());
        self.queue.forget_old()?;
        self.store.transact(|tx| {
            let (open, closed): (Vec<_>, _) =
                tx.decided_terminals()?.into_iter().partition(|id| id.shell.is_alive());
            closed.iter().try_for_each(|terminal| tx.forget_share(terminal))?;
            Ok(!open.is_empty())
        })
    }

    async fn operate(
        self: &Arc<Self>,
        call: &Call,
        operation: Operation,
    ) -> Result<Outcome, Failure> {
        let deadline = call.began + CALL_LIMIT;
        let examine = || call.unless_cancelled(self.examine(call, &operation, deadline));
        // Reading is harmless to repeat, so it needs a request only to get the terminal shared.
        let mut examined = None;
        if !operation.writes() {
            let case = match (examine().await, &operation) {
                // For a wait, macos-terminal-mcp counts this as an answer.
                (Err(failure), Operation::AwaitIdle { tty, .. })
                    if failure.code == Code::TerminalNotFound =>
                {
                    call.warnings.lock().push(failure);
                    return Ok(Outcome::Idle {
                        tty: tty.clone(),
                        idleness: Idleness::Missing,
                        waited: Duration::ZERO,
                    });
                }
                (case, _) => case?,
            };
            if case.reasons.is_empty() {
                return self.observe(call, operation, case, None).await;
            }
            examined = Some(case);
        }
        let fingerprint = approval::fingerprint(&call.host, &call.shim.digest, &operation, call.id);
        let admission = self.queue.admit(&fingerprint).await;
        let (ticket, joined) = match self.queue.joinable(&fingerprint, call.id)? {
            Some(ticket) => {
                self.queue.join(&ticket, call.id)?;
                (ticket, true)
            }
            None => {
                let case = match examined {
                    Some(case) => case,
                    None => examine().await?,
                };
                (self.file(call, operation.clone(), fingerprint, case)?, false)
            }
        };
        drop(admission);
        let patience =
            Patience::of_call(call, &operation, self.settings.config().approval.wait_seconds);
        let standing = self.attend(call, &ticket, patience).await;
        self.conclude(call, &ticket, standing, joined, None).await
    }

    async fn collect(
        &self,
        call: &Call,
        id: RequestId,
        deadline: Instant,
    ) -> Result<Outcome, Failure> {
        let ticket = self.queue.find(id)?;
        headless::check_collector(&ticket.request, &call.host, &call.shim.settings)?;
        let standing = self.attend(call, &ticket, Patience::until(deadline)).await;
        // Another host may fetch a command's output only while it could read the terminal anyway.
        if let (Standing::Ended(Ok(Effect::Ran(_))), Some(target)) =
            (&standing, &ticket.request.target)
            && ticket.request.host.process != call.host.process
            && self.access(&target.terminal)? != Access::Shared
        {
            return Err(decide::not_shared(&target.terminal.tty));
        }
        self.conclude(call, &ticket, standing, false, Some(deadline)).await
    }

    fn file(
        self: &Arc<Self>,
        call: &Call,
        operation: Operation,
        fingerprint: String,
        case: Case,
    ) -> Result<Arc<Ticket>, Failure> {
        let created_at = approval::now_ms();
        let ticket = self.queue.add(
            call.id,
            Request {
                id: RequestId::random(),
                fingerprint,
                tool: call.tool.clone(),
                host: call.host.clone(),
                operation,
                target: case.scene.as_ref().map(case::Scene::target),
                launchpad: case.setup.as_ref().map(headless::Setup::launchpad),
                verdict: case.verdict.clone(),
                reasons: case.reasons.clone(),
                created_at,
                expires_at: created_at
                    + 1000 * i64::from(self.settings.config().approval.expire_seconds.get()),
            },
        )?;
        self.see_through(ticket.clone(), case.reasons.is_empty().then_some(case));
        Ok(ticket)
    }

    /// A request to share stands in for a read, which is made now.
    async fn conclude(
        &self,
        call: &Call,
        ticket: &Ticket,
        standing: Standing,
        joined: bool,
        deadline: Option<Instant>,
    ) -> Result<Outcome, Failure> {
        let request = &ticket.request;
        if let Standing::Ended(Ok(Effect::Shared)) = standing {
            let case = self.examine_again(request, call.began + CALL_LIMIT).await?;
            return self.observe(call, request.operation.clone(), case, deadline).await;
        }
        Ok(Outcome::Request { request: Box::new(request.clone()), standing, joined })
    }

    async fn observe(
        &self,
        call: &Call,
        operation: Operation,
        case: Case,
        deadline: Option<Instant>,
    ) -> Result<Outcome, Failure> {
        if let Some(tty) = operation.tty() {
            self.queue.move_on(&call.host, tty)?;
        }
        match (operation, case.scene.map(|scene| scene.terminal)) {
            (Operation::Read { range, .. }, Some(terminal)) => self
                .terminals
                .read(Permit::issue(order::Read(terminal, range)))
                .await
                .map(Outcome::Text),
            (Operation::AwaitIdle { tty, patience }, Some(terminal)) => {
                let began = Instant::now();
                let patience =
                    deadline.unwrap_or(call.began + patience).saturating_duration_since(began);
                let wait =
                    self.terminals.await_idle(Permit::issue(order::AwaitIdle(terminal, patience)));
                let idleness = call.unless_cancelled(async { Ok(wait.await) }).await?;
                Ok(Outcome::Idle { tty, idleness, waited: began.elapsed() })
            }
            _ => unreachable!("only reads are observed, and each comes with its terminal"),
        }
    }
}
