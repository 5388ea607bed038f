//! What is in the menu.

use serde::{Deserialize, Serialize};
use termgate_proto::control::{Overview, ProcessView, RequestView, TerminalView};
use termgate_proto::values::{RequestId, Tty};

use super::card::{Card, lay_out, short_id};
use crate::os::{Clicked, Item, TrayState};
use crate::text::abridged;

/// What a click means. Each item carries its own as its id, so none can be taken for another's.
#[derive(Debug, Serialize, Deserialize)]
pub enum Click {
    Allow(RequestId),
    Deny(RequestId),
    SetShared { tty: Tty, pid: u32, shared: bool },
    LookForTerminals,
    StopProcess(String),
    ForgetHostSettings,
    Pause,
    Resume,
    Quit,
}

impl Click {
    pub fn of(clicked: &Clicked) -> Option<Self> {
        serde_json::from_str(clicked.id()).ok()
    }

    fn entry(&self, label: &str, enabled: bool, checked: Option<bool>) -> Item {
        Item::Entry {
            label: label.into(),
            id: serde_json::to_string(self).unwrap_or_default(),
            enabled,
            checked,
        }
    }
}

pub fn build(overview: &Overview) -> TrayState {
    let Overview { paused, pending, terminals, processes, faults, .. } = overview;
    let waiting = match pending.len() {
        0 => "No requests waiting".into(),
        1 => "1 request waiting".into(),
        count => format!("{count} requests waiting"),
    };
    let status = if *paused { format!("Paused. {waiting}") } else { waiting };
    let mut menu = vec![note(&status)];
    menu.extend(pending.iter().map(|view| request(view, *paused)));
    menu.extend(
        faults.iter().flat_map(|fault| lay_out(fault, "⚠ ", "   ")).map(|line| emphasis(&line)),
    );

    let (shared, private): (Vec<_>, Vec<_>) =
        terminals.iter().partition(|terminal| terminal.shared);
    menu.extend([
        Item::Separator,
        note(if shared.is_empty() { "No terminals shared" } else { "Shared with agents" }),
    ]);
    menu.extend(shared.into_iter().map(terminal));
    let others = private.into_iter().map(terminal).chain([Click::LookForTerminals.entry(
        "Look for terminals",
        true,
        None,
    )]);
    menu.push(Item::Submenu { label: "Share a terminal".into(), items: others.collect() });

    if !processes.is_empty() {
        menu.extend([Item::Separator, note("Running for agents")]);
        menu.extend(processes.iter().map(process));
    }
    if overview.approved_settings > 0 {
        let label = format!("Forget approved host settings ({})", overview.approved_settings);
        menu.extend([Item::Separator, Click::ForgetHostSettings.entry(&label, true, None)]);
    }

    let toggle = if *paused { Click::Resume } else { Click::Pause };
    menu.extend([
        Item::Separator,
        toggle.entry("Pause", true, Some(*paused)),
        Click::Quit.entry("Quit", true, None),
    ]);
    TrayState {
        waiting: pending.len(),
        paused: *paused,
        tooltip: format!("termgate: {status}"),
        menu,
    }
}

fn request(view: &RequestView, paused: bool) -> Item {
    let card = Card::of(view);
    let mut items = vec![note(&card.title)];
    items.extend(card.warnings.iter().map(|line| emphasis(line)));
    // Allow is offered only beside the whole command.
    if card.fits_in_menu() {
        items.extend(card.subject.iter().map(|line| emphasis(line)));
        items.push(Item::Separator);
        items.extend(card.details.iter().map(|line| note(line)));
        items.push(Item::Separator);
        items.push(Click::Allow(view.id).entry("Allow", !(paused && view.writes), None));
    } else {
        items.push(note("Too long to show here. To read it and answer, run:"));
        items.push(emphasis(&format!("termgate approve {}", short_id(view))));
        items.push(Item::Separator);
    }
    items.push(Click::Deny(view.id).entry("Deny", true, None));
    Item::Submenu { label: card.headline, items }
}

fn terminal(view: &TerminalView) -> Item {
    let click = Click::SetShared { tty: view.tty.clone(), pid: view.pid, shared: !view.shared };
    click.entry(&format!("{} ({})", abridged(&view.name, 50), view.tty), true, Some(view.shared))
}

fn process(view: &ProcessView) -> Item {
    let exited = if view.orphaned { ", which has exited" } else { "" };
    let facts = [
        Some(format!("$ {}", abridged(&view.command, 250))),
        view.label.as_ref().map(|label| format!("Label: {label}")),
        Some(format!("Folder: {}", view.cwd)),
        Some(format!("From: {}{exited}", view.host)),
    ];
    let lines = facts.iter().flatten().flat_map(|fact| lay_out(fact, "", "   "));
    let stop = Click::StopProcess(view.id.clone()).entry("Stop", true, None);
    Item::Submenu {
        label: format!("{} (pid {})", abridged(&view.command, 40), view.pid),
        items: lines.map(|line| note(&line)).chain([Item::Separator, stop]).collect(),
    }
}

fn note(text: &str) -> Item {
    Item::Entry { label: text.into(), id: String::new(), enabled: false, checked: None }
}

/// Enabled only so that it is not greyed out. A click does nothing.
fn emphasis(text: &str) -> Item {
    Item::Entry { label: text.into(), id: String::new(), enabled: true, checked: None }
}
