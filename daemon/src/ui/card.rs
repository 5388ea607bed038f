//! A request laid out as lines that are safe to show, for every surface.

use std::ops::Range;

use termgate_proto::control::RequestView;
use unicode_width::UnicodeWidthStr;

use super::wording::{Precision, time_left};
use crate::text::{abridged, visible, wrap};

const COLUMNS: usize = 64;
/// A longer menu would scroll on a small screen, and hide part of what is being allowed.
const MAX_MENU_LINES: usize = 22;

pub struct Card {
    pub title: String,
    /// One line that stands for the whole request. It may be cut short.
    pub headline: String,
    pub warnings: Vec<String>,
    /// The whole command, with its input, keys and any settings, or the pattern.
    pub subject: Vec<Line>,
    /// Why it asks. They name the parts that need approval.
    pub reasons: Vec<String>,
    /// Where and who.
    pub details: Vec<String>,
    expires_at: i64,
}

/// It has a prefix, so it cannot pass for one of ours.
pub struct Line {
    pub text: String,
    /// In a fixed-width font, points at the parts that need approval. Empty if there are none.
    pub pointer: String,
}

impl Card {
    pub fn of(view: &RequestView) -> Self {
        let keys = (!view.keys.is_empty()).then(|| view.keys.join(" "));
        let what = [&view.command, &view.pattern, &view.input, &keys, &view.terminal];
        let what = what.into_iter().flatten().next().map_or("", String::as_str);
        let mark = if view.warnings.is_empty() { "" } else { "⚠ " };
        let exited = if view.orphaned { ", which has exited" } else { "" };
        let facts = [
            view.terminal
                .as_ref()
                .zip(view.tty.as_ref())
                .map(|(name, tty)| format!("Terminal: {name} ({tty})")),
            view.cwd.as_ref().map(|cwd| format!("Folder: {cwd}")),
            view.headless.shell.as_ref().map(|shell| format!("Shell: {shell}, with no terminal")),
            Some(format!("From: {}{exited}", view.host)),
        ];
        let mut subject = quote(view.command.as_ref(), "$ ", &view.marks);
        let others = [
            (&view.pattern, "│ "),
            (&view.headless.stdin, "stdin: "),
            (&view.input, "input: "),
            (&keys, "keys: "),
        ];
        subject.extend(
            others.into_iter().flat_map(|(text, prefix)| quote(text.as_ref(), prefix, &[])),
        );
        let settings = view.headless.settings.iter().map(|line| visible(line));
        subject.extend(settings.flat_map(|line| quote(Some(&line), "│ ", &[])));
        Self {
            title: visible(&view.title),
            headline: format!("{mark}{}: {}", visible(&view.title), abridged(what, 40)),
            warnings: view.warnings.iter().flat_map(|line| lay_out(line, "⚠ ", "   ")).collect(),
            subject,
            reasons: view.reasons.iter().flat_map(|line| lay_out(line, "", "   ")).collect(),
            details: facts.iter().flatten().flat_map(|line| lay_out(line, "", "   ")).collect(),
            expires_at: view.expires_at,
        }
    }

    pub fn fits_in_menu(&self) -> bool {
        self.warnings.len() + self.subject.len() + self.reasons.len() + self.details.len()
            <= MAX_MENU_LINES
    }

    pub fn expiry(&self, precision: Precision) -> String {
        format!("Expires {}", time_left(self.expires_at, precision))
    }

    /// For a terminal. Warnings come last, beside the question, however long the command is.
    pub fn page(&self) -> String {
        paragraphs([
            vec![self.title.clone()],
            self.marked_subject(),
            self.facts(),
            self.warnings.clone(),
        ])
    }

    /// For a dialog, which shows the top of its text first.
    pub fn sheet(&self) -> String {
        let length = (!self.fits_in_menu()).then(|| {
            format!("The request has {} lines. Scroll to read them all.", self.subject.len())
        });
        match length {
            None => {
                paragraphs([self.warnings.clone(), self.marked_subject(), self.facts(), Vec::new()])
            }
            Some(length) => paragraphs([
                self.warnings.clone(),
                self.facts(),
                vec![length],
                self.marked_subject(),
            ]),
        }
    }

    fn marked_subject(&self) -> Vec<String> {
        let lines = self.subject.iter().flat_map(|line| [&line.text, &line.pointer]);
        lines.filter(|line| !line.is_empty()).cloned().collect()
    }

    fn facts(&self) -> Vec<String> {
        self.reasons
            .iter()
            .chain(&self.details)
            .cloned()
            .chain([self.expiry(Precision::Exact)])
            .collect()
    }
}

fn paragraphs(parts: [Vec<String>; 4]) -> String {
    let parts = parts.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n"));
    parts.collect::<Vec<_>>().join("\n\n")
}

/// `marks` are ranges of bytes in `text`.
fn quote(text: Option<&String>, prefix: &str, marks: &[Range<usize>]) -> Vec<Line> {
    let (mut lines, mut offset) = (Vec::new(), 0);
    for line in text.into_iter().flat_map(|text| text.split('\n')) {
        let is_marked = |at: usize| marks.iter().any(|mark| mark.contains(&(offset + at)));
        let mut columns = line.char_indices().flat_map(|(at, c)| {
            std::iter::repeat_n(
                if is_marked(at) { '^' } else { ' ' },
                visible(c.encode_utf8(&mut [0; 4])).width(),
            )
        });
        let prefixes = std::iter::once(prefix).chain(std::iter::repeat("↪ "));
        for (prefix, piece) in prefixes.zip(wrap(&visible(line), COLUMNS)) {
            let pointer = " ".repeat(prefix.width())
                + &columns.by_ref().take(piece.width()).collect::<String>();
            lines.push(Line {
                text: format!("{prefix}{piece}"),
                pointer: pointer.trim_end().into(),
            });
        }
        offset += line.len() + 1;
    }
    lines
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pointers_stand_under_their_parts_whatever_their_width() {
        let command = "ls 日本\t&& rm x\nls\nmv a".to_owned();
        let marks = [command.find("rm").unwrap()..command.find('\n').unwrap(), 21..25];
        let lines = quote(Some(&command), "$ ", &marks);
        let shown: Vec<_> = lines.iter().flat_map(|line| [&*line.text, &*line.pointer]).collect();
        assert_eq!(
            shown,
            ["$ ls 日本‹tab›&& rm x", "                 ^^^^", "$ ls", "", "$ mv a", "  ^^^^"]
        );
    }
}
