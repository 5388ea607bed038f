//! A request laid out as lines that are safe to show, for the menu, a notification or a terminal.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use termgate_proto::control::RequestView;

use crate::text::{abridged, visible, wrap};

const COLUMNS: usize = 64;
/// A longer menu would scroll on a small screen, and hide part of what is being allowed.
const MAX_MENU_LINES: usize = 26;

pub struct Card {
    pub title: String,
    /// One line that stands for the whole request. It may be cut short.
    pub headline: String,
    pub warnings: Vec<String>,
    /// The whole command, with its input and any settings, or the pattern. Each line has a prefix,
    /// so none can pass for one of ours.
    pub subject: Vec<String>,
    pub details: Vec<String>,
}

impl Card {
    pub fn of(view: &RequestView) -> Self {
        let subject = view.command.as_ref().or(view.pattern.as_ref());
        let mark = if view.warnings.is_empty() { "" } else { "⚠ " };
        let what = subject.or(view.terminal.as_ref()).map_or("", String::as_str);
        let expiry = Timestamp::from_millisecond(view.expires_at)
            .unwrap_or_default()
            .to_zoned_datetime(TimeZone::system());
        let facts = [
            view.terminal
                .as_ref()
                .zip(view.tty.as_ref())
                .map(|(name, tty)| format!("Terminal: {name} ({tty})")),
            view.cwd.as_ref().map(|cwd| format!("Folder: {cwd}")),
            view.headless.shell.as_ref().map(|shell| format!("Shell: {shell}, with no terminal")),
            Some(format!(
                "From: {}{}",
                view.host,
                if view.orphaned { ", which has exited" } else { "" }
            )),
            Some(format!("Expires: {}", expiry.strftime("%H:%M"))),
        ];
        let details = facts.iter().flatten().chain(&view.reasons);
        let prefix = if view.command.is_some() { "$ " } else { "│ " };
        Self {
            title: view.title.clone(),
            headline: format!("{mark}{}: {}", view.title, abridged(what, 40)),
            warnings: view.warnings.iter().flat_map(|line| lay_out(line, "⚠ ", "   ")).collect(),
            subject: quote(subject, prefix)
                .chain(quote(view.headless.stdin.as_ref(), "stdin: "))
                .chain(view.headless.settings.iter().flat_map(|line| lay_out(line, "│ ", "↪ ")))
                .collect(),
            details: details.flat_map(|line| lay_out(line, "", "   ")).collect(),
        }
    }

    pub fn fits_in_menu(&self) -> bool {
        self.warnings.len() + self.subject.len() + self.details.len() <= MAX_MENU_LINES
    }
}

fn quote(text: Option<&String>, prefix: &str) -> impl Iterator<Item = String> {
    let lines = text.into_iter().flat_map(|text| text.split('\n'));
    lines.flat_map(move |line| lay_out(line, prefix, "↪ "))
}

pub fn lay_out(line: &str, first: &str, rest: &str) -> Vec<String> {
    let prefixes = std::iter::once(first).chain(std::iter::repeat(rest));
    prefixes
        .zip(wrap(&visible(line), COLUMNS))
        .map(|(prefix, piece)| format!("{prefix}{piece}"))
        .collect()
}

/// Enough of an id to type.
pub fn short_id(view: &RequestView) -> String {
    view.id.to_string()[..8].into()
}
