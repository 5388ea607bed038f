//! One command line's connection: a question, an answer, and so on.

use std::sync::Arc;

use termgate_proto::client::Connection;
use termgate_proto::control::{Answer, Control, RequestView};
use termgate_proto::frame::{self, MAX_TO_DAEMON, ReadError};
use termgate_proto::reply::{Code, Failure};
use termgate_proto::wire::ToCli;

use crate::audit::Decider;
use crate::gate::{Consent, Gate, Visitor};
use crate::os;
use crate::ui::Card;

pub async fn serve(Connection { mut reader, mut writer }: Connection, pid: u32, gate: Arc<Gate>) {
    let terminal = os::process(pid).and_then(|process| process.terminal);
    let _visit = gate.presence.enter(Visitor { host: None, terminal });
    while let Some(message) =
        gate.stopping.run_until_cancelled(frame::read(&mut reader, MAX_TO_DAEMON)).await
    {
        let answer = match message {
            Ok(control) => answer(&gate, pid, control).await,
            Err(ReadError::Unreadable(failure)) => Err(failure),
            Err(ReadError::Closed) => return,
        };
        if frame::write(&mut writer, &answer).await.is_err() {
            return;
        }
    }
}

async fn answer(gate: &Gate, pid: u32, control: Control) -> ToCli {
    match control {
        Control::Status => {
            let faults = gate.look_for_terminals().await;
            let mut overview = gate.overview()?;
            overview.faults.extend(faults.iter().map(ToString::to_string));
            return Ok(Answer::Status { overview, desktop: gate.menu_is_visible().await });
        }
        Control::Examine => return Ok(Answer::Checks(crate::doctor::inside::examine(gate).await)),
        Control::Pending => return Ok(Answer::Pending(gate.pending())),
        Control::Review { id } => {
            return review(gate, pid, &id).await.map(|(view, _)| Answer::Review(view));
        }
        Control::Approve { id } => gate.approve(id, review(gate, pid, &id.to_string()).await?.1)?,
        Control::Deny { id, reason } => {
            gate.deny(named(gate.deniable(), &id)?.id, Decider::Cli, reason)?
        }
        Control::Share { tty } => {
            let consent = gate.consent_from_cli(pid, "share", true).await?;
            gate.share(&gate.identify(&tty).await?, consent)?;
        }
        Control::Unshare { tty } => gate.unshare(&gate.identify(&tty).await?, Decider::Cli)?,
        Control::Purge { before } => {
            let consent = gate.consent_from_cli(pid, "purge", false).await?;
            return Ok(Answer::Purged { entries: gate.purge_log(before, consent).await? });
        }
        Control::Pause => gate.pause(Decider::Cli)?,
        Control::Resume => gate.resume(gate.consent_from_cli(pid, "resume", true).await?)?,
    }
    Ok(Answer::Done)
}

async fn review(gate: &Gate, pid: u32, id: &str) -> Result<(RequestView, Consent), Failure> {
    let view = named(gate.pending(), id)?;
    gate.check_answerable(view.id)?;
    let consent = gate.consent_from_cli(pid, "approve", Card::of(&view).fits_in_menu()).await?;
    Ok((view, consent))
}

/// The one request whose id starts with `start`.
fn named(mut views: Vec<RequestView>, start: &str) -> Result<RequestView, Failure> {
    views
        .retain(|view| !start.is_empty() && view.id.to_string().starts_with(&start.to_lowercase()));
    let message = match (views.pop(), views.is_empty()) {
        (Some(view), true) => return Ok(view),
        (Some(_), false) => format!("more than one request starts with {start:?}"),
        (None, _) => {
            format!("no request {start:?} is waiting; it may have been answered, or have expired")
        }
    };
    Err(Failure::new(
        Code::RequestNotFound,
        message,
        "Run `termgate pending` to see those that wait",
    ))
}
