//! Requests that have ended. Only memory holds what their commands printed.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use termgate_proto::values::RequestId;

use super::{Phase, Request, Ticket};
use crate::action::{Effect, Ending};
use crate::audit::{Entry, Event};

const MAX_TICKETS: usize = 500;
const MAX_BYTES: usize = 16 << 20;

/// Oldest first.
#[derive(Default)]
pub struct Ended(Mutex<VecDeque<Arc<Ticket>>>);

impl Ended {
    pub fn keep(&self, ticket: Arc<Ticket>) {
        let bytes = |ticket: &Arc<Ticket>| match &*ticket.phase.borrow() {
            Phase::Ended(Ok(effect)) => effect.output_bytes(),
            _ => 0,
        };
        let mut tickets = self.0.lock();
        tickets.extend(Some(ticket).filter(|ticket| bytes(ticket) > 0));
        while tickets.len() > MAX_TICKETS || tickets.iter().map(bytes).sum::<usize>() > MAX_BYTES {
            tickets.pop_front();
        }
    }

    pub fn find(&self, id: RequestId) -> Option<Arc<Ticket>> {
        self.0.lock().iter().rev().find(|ticket| ticket.request.id == id).cloned()
    }

    pub fn forget(&self, is_unwanted: impl Fn(&Request) -> bool) {
        self.0.lock().retain(|ticket| !is_unwanted(&ticket.request));
    }
}

/// `None` for a share, since the read that follows has an entry of its own.
pub fn entry(ticket: &Ticket, ending: &Ending) -> Option<Entry> {
    let entry = ticket.request.entry(Event::Success).decided(ticket.decider());
    let entry = Entry { evidence: ticket.evidence.lock().clone(), ..entry };
    Some(match ending {
        Err(failure) => entry.failed(failure),
        Ok(Effect::Ran(ran)) => {
            Entry { exit_code: ran.exit_code, duration_ms: Some(ran.duration_ms), ..entry }
        }
        Ok(Effect::Finished(finished)) => Entry {
            exit_code: finished.exit_code,
            duration_ms: Some(finished.duration_ms),
            ..finished.cut_short.iter().fold(entry, Entry::failed)
        },
        Ok(Effect::Started { process_id, .. }) => {
            Entry { process_id: Some(process_id.clone()), ..entry }
        }
        Ok(Effect::Stopped { exit_code, .. }) => Entry { exit_code: *exit_code, ..entry },
        Ok(Effect::Opened { tty, .. }) => Entry { tty: Some(tty.clone()), ..entry },
        Ok(Effect::Shared) => return None,
        Ok(_) => entry,
    })
}
