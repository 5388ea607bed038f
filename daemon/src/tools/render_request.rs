//! The result of a call that became a request. `pending_wait` returns the same.

use serde_json::{Value, json};
use termgate_proto::reply::{Status, ToolReply};

use super::render::{object, success};
use super::render_process;
use crate::action::{Effect, Operation, Standing};
use crate::approval::Request;
use crate::policy::Change;
use crate::terminal::{Output, Ran};
use crate::text;

pub fn render(request: &Request, standing: Standing, joined: bool) -> ToolReply {
    let id = request.id;
    let mut reply = match standing {
        Standing::Waiting => {
            let next = "The person has not answered yet. Call pending_wait with this id";
            let text = format!("pending: request {id} ({}). {next}.", request.title());
            success(text, json!({"status": Status::Pending, "note": next}))
        }
        Standing::Working(output) => render_process::working(request, &output),
        Standing::Running { output, wants_input } => running(request, output, wants_input),
        Standing::Ended(Ok(effect)) => done(request, effect),
        Standing::Ended(Err(failure)) => render_process::failure(&request.tool, &failure),
    };
    reply.structured["id"] = json!(id);
    if let Operation::Execute { .. } = request.operation {
        let absent = [
            ("output", json!("")),
            ("exit_code", Value::Null),
            ("truncated", json!(false)),
            ("evidence", Value::Null),
        ];
        for (key, value) in absent {
            if reply.structured.get(key).is_none() {
                reply.structured[key] = value;
            }
        }
    }
    if joined {
        reply.structured["joined"] = json!(true);
        reply
            .notices
            .push(format!("This call joined the identical request {id}, which acts only once."));
    }
    render_process::completed(&request.tool, reply)
}

fn running(
    request: &Request,
    Output { text, truncated, .. }: Output,
    wants_input: bool,
) -> ToolReply {
    let (status, next) = match wants_input {
        true => (
            Status::WaitingForInput,
            "Call terminal_read to see what it wants, then pending_wait with this id. `git --no-pager` avoids a pager",
        ),
        false => (Status::Running, "Call pending_wait with this id for the result"),
    };
    let summary = format!("{status}: request {}. {next}.", request.id);
    let fields = json!({"status": status, "output": text, "truncated": truncated, "note": next});
    success(with_output(summary, &text, truncated), fields)
}

fn done(request: &Request, effect: Effect) -> ToolReply {
    let tty = request.operation.tty().map(ToString::to_string).unwrap_or_default();
    let (text, mut fields) = match effect {
        Effect::Ran(ran) => return command(request, &tty, ran),
        Effect::Finished(finished) => return render_process::finished(request, finished),
        Effect::Started { process_id, pid, started_at, label } => {
            return render_process::started(process_id, pid, started_at, label);
        }
        Effect::Stopped { process_id, exit_code, felled } => {
            return render_process::stopped(process_id, exit_code, felled);
        }
        Effect::Opened { tty, backend, window_id, name } => {
            return object(
                json!({"status": Status::Done, "tty": tty, "windowId": window_id, "backend": backend, "name": name}),
            );
        }
        Effect::Shared => (format!("Shared {tty}."), json!({"tty": tty})),
        Effect::Cleared => (format!("Cleared {tty}."), json!({"tty": tty})),
        Effect::Closed { killed } => {
            let ending = killed
                .as_ref()
                .map(|program| format!(", and killed {program}"))
                .unwrap_or_default();
            (format!("Closed {tty}{ending}."), json!({"tty": tty, "killed": killed}))
        }
        Effect::PolicyEdited { change: Change { pattern, from, to, .. }, rules } => {
            let what = match (from, to) {
                (Some(from), Some(to)) if from == to => {
                    format!("The rule {pattern} is already {to}")
                }
                (Some(from), Some(to)) => format!("Changed the rule {pattern} from {from} to {to}"),
                (None, Some(to)) => format!("Added the {to} rule {pattern}"),
                (_, None) => format!("Removed the rule {pattern}"),
            };
            (
                format!("{what}. There are {rules} rules."),
                json!({"pattern": pattern, "previous_level": from, "level": to, "rules": rules}),
            )
        }
    };
    fields["status"] = json!(Status::Done);
    success(text, fields)
}

fn command(request: &Request, tty: &str, ran: Ran) -> ToolReply {
    let Ran { output, truncated, exit_code, duration_ms, cwd, note } = ran;
    let authority =
        if request.reasons.is_empty() { "safe, ran unasked" } else { "allowed by the person" };
    let command = text::abridged(request.operation.command().unwrap_or_default(), 200);
    let exit = exit_code.map_or("exit code unknown".into(), |code| format!("exit {code}"));
    let remark = note.as_ref().map(|note| format!(". {note}.")).unwrap_or_default();
    let summary = format!("{tty} ({authority}): {command}\n{exit} in {duration_ms} ms{remark}");
    let mut fields = json!({
        "status": Status::Done,
        "output": output,
        "exit_code": exit_code,
        "truncated": truncated,
        "duration_ms": duration_ms,
        "cwd": cwd,
    });
    if let Some(note) = note {
        fields["note"] = note.into();
    }
    success(with_output(summary, &output, truncated), fields)
}

fn with_output(summary: String, output: &str, truncated: bool) -> String {
    let notice = if truncated { "\n[some output is left out]" } else { "" };
    format!("{summary}{notice}\n{output}").trim_end().into()
}
