//! What is in the menu.

use muda::{CheckMenuItem, IsMenuItem, Menu, MenuId, MenuItem, PredefinedMenuItem, Submenu};
use serde::{Deserialize, Serialize};
use termgate_proto::control::{Overview, RequestView, TerminalView};
use termgate_proto::values::{RequestId, Tty};

use super::card::{Card, lay_out, short_id};
use crate::text::abridged;

/// What a click means. Each item carries its own as its id, so none can be taken for another's.
#[derive(Debug, Serialize, Deserialize)]
pub enum Click {
    Allow(RequestId),
    Deny(RequestId),
    SetShared { tty: Tty, pid: u32, shared: bool },
    LookForTerminals,
    Pause,
    Resume,
    Quit,
}

impl Click {
    pub fn of(id: &MenuId) -> Option<Self> {
        serde_json::from_str(id.as_ref()).ok()
    }

    fn id(&self) -> MenuId {
        serde_json::to_string(self).unwrap_or_default().into()
    }
}

type Items = Vec<Box<dyn IsMenuItem>>;

pub fn status_line(overview: &Overview) -> String {
    let waiting = match overview.pending.len() {
        0 => "No requests waiting".into(),
        1 => "1 request waiting".into(),
        count => format!("{count} requests waiting"),
    };
    if overview.paused { format!("Paused. {waiting}") } else { waiting }
}

pub fn build(overview: &Overview) -> muda::Result<Menu> {
    let mut items: Items = vec![note(&status_line(overview))];
    for view in &overview.pending {
        items.push(request(view, overview.paused)?);
    }
    items.extend(
        overview
            .faults
            .iter()
            .flat_map(|fault| lay_out(fault, "⚠ ", "   "))
            .map(|line| note(&line)),
    );
    items.push(separator());

    let (shared, private): (Vec<_>, Vec<_>) =
        overview.terminals.iter().partition(|terminal| terminal.shared);
    items.push(note(if shared.is_empty() { "No terminals shared" } else { "Shared with agents" }));
    items.extend(shared.into_iter().map(terminal));
    let mut others: Items = private.into_iter().map(terminal).collect();
    others.push(button("Look for terminals", Click::LookForTerminals, true));
    items.push(submenu("Share a terminal", &others)?);
    items.push(separator());

    let toggle = if overview.paused { Click::Resume } else { Click::Pause };
    items.push(Box::new(CheckMenuItem::with_id(toggle.id(), "Pause", true, overview.paused, None)));
    items.push(button("Quit", Click::Quit, true));
    Menu::with_items(&borrowed(&items))
}

fn request(view: &RequestView, paused: bool) -> muda::Result<Box<dyn IsMenuItem>> {
    let card = Card::of(view);
    let mut items: Items = vec![note(&card.title)];
    items.extend(card.warnings.iter().map(|line| emphasis(line)));
    // Allow is offered only beside the whole command.
    if card.fits_in_menu() {
        items.extend(card.subject.iter().map(|line| emphasis(line)));
        items.push(separator());
        items.extend(card.details.iter().map(|line| note(line)));
        items.push(separator());
        items.push(button("Allow", Click::Allow(view.id), !(paused && view.writes)));
    } else {
        items.push(note("Too long to show here. To read it and answer, run:"));
        items.push(emphasis(&format!("termgate approve {}", short_id(view))));
        items.push(separator());
    }
    items.push(button("Deny", Click::Deny(view.id), true));
    submenu(&card.headline, &items)
}

fn terminal(view: &TerminalView) -> Box<dyn IsMenuItem> {
    let click = Click::SetShared { tty: view.tty.clone(), pid: view.pid, shared: !view.shared };
    let text = label(&format!("{} ({})", abridged(&view.name, 50), view.tty));
    Box::new(CheckMenuItem::with_id(click.id(), text, true, view.shared, None))
}

fn button(text: &str, click: Click, enabled: bool) -> Box<dyn IsMenuItem> {
    Box::new(MenuItem::with_id(click.id(), text, enabled, None))
}

fn note(text: &str) -> Box<dyn IsMenuItem> {
    Box::new(MenuItem::new(label(text), false, None))
}

/// Enabled only so that it is not greyed out. A click does nothing.
fn emphasis(text: &str) -> Box<dyn IsMenuItem> {
    Box::new(MenuItem::new(label(text), true, None))
}

fn separator() -> Box<dyn IsMenuItem> {
    Box::new(PredefinedMenuItem::separator())
}

fn submenu(text: &str, items: &Items) -> muda::Result<Box<dyn IsMenuItem>> {
    Ok(Box::new(Submenu::with_items(label(text), true, &borrowed(items))?))
}

fn borrowed(items: &Items) -> Vec<&dyn IsMenuItem> {
    items.iter().map(AsRef::as_ref).collect()
}

/// A lone `&` marks a shortcut and disappears.
fn label(text: &str) -> String {
    text.replace('&', "&&")
}
