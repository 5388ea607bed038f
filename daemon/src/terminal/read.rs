//! Reads the end of a terminal's text, or what is new since an earlier read.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use termgate_proto::reply::Failure;

use super::Terminal;
use super::backend::Screen;

/// How many lines a cursor is recognised by.
const CONTEXT_LINES: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Range {
    pub lines: Option<usize>,
    pub max_bytes: usize,
    pub since: Option<Cursor>,
}

#[derive(Debug)]
pub struct Reading {
    pub text: String,
    /// Text that was asked for is missing: it did not fit, or has left the scrollback.
    pub truncated: bool,
    pub cursor: Cursor,
}

/// Where a read ended. It holds digests, so the daemon keeps no text between reads.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cursor {
    /// The last line's index was at most this. Lines only ever move up.
    position: usize,
    /// Of the lines above the last.
    context: u64,
    /// Of the last line, which may still grow.
    last: u64,
}

pub(super) async fn read(terminal: &Terminal, range: &Range) -> Result<Reading, Failure> {
    // Wrapped rows join into fewer lines, so the first guess may fall short.
    let mut rows = range.lines.unwrap_or(range.max_bytes / 16) + CONTEXT_LINES;
    loop {
        let screen = terminal.screen(range.since.is_none().then_some(rows)).await?;
        // The first line may be the end of a longer one.
        let whole = screen.lines.get(1..).unwrap_or_default();
        let enough = range.lines.is_some_and(|lines| whole.len() >= lines)
            || whole.iter().map(|line| line.len() + 1).sum::<usize>() > range.max_bytes + 1;
        if screen.rows_above == 0 || (enough && whole.len() > CONTEXT_LINES) {
            return Ok(select(&screen, range));
        }
        rows *= 4;
    }
}

fn select(screen: &Screen, range: &Range) -> Reading {
    let lines = &screen.lines;
    let start = range.since.map_or(Some(0), |cursor| cursor.resume_in(lines));
    let tail = range.lines.map_or(0, |wanted| lines.len().saturating_sub(wanted));
    let text = lines[start.unwrap_or(0).max(tail)..].join("\n");
    let mut cut = text.ceil_char_boundary(text.len().saturating_sub(range.max_bytes));
    if cut > 0 && !text[..cut].ends_with('\n') {
        cut += text[cut..].find('\n').map_or(0, |partial| partial + 1);
    }
    let skipped_news = range.since.is_some() && start.is_none_or(|start| tail > start);
    let last = lines.len().saturating_sub(1);
    Reading {
        text: text[cut..].into(),
        truncated: cut > 0 || skipped_news,
        cursor: Cursor {
            position: screen.rows_above + last,
            context: digest(context(lines, last)),
            last: digest(&lines[last..]),
        },
    }
}

impl Cursor {
    /// The first line that the earlier read has not seen as it is now.
    fn resume_in(self, lines: &[String]) -> Option<usize> {
        let latest = self.position.min(lines.len().saturating_sub(1));
        let at = (0..=latest).rev().find(|&at| digest(context(lines, at)) == self.context)?;
        let unchanged = lines.get(at..=at).is_some_and(|line| digest(line) == self.last);
        Some(at + usize::from(unchanged))
    }
}

fn context(lines: &[String], at: usize) -> &[String] {
    &lines[at.saturating_sub(CONTEXT_LINES)..at]
}

fn digest(lines: &[String]) -> u64 {
    let mut hasher = DefaultHasher::new();
    lines.hash(&mut hasher);
    hasher.finish()
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x}-{:x}-{:x}", self.position, self.context, self.last)
    }
}

impl FromStr for Cursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let parts: Result<Vec<u64>, _> =
            text.split('-').map(|part| u64::from_str_radix(part, 16)).collect();
        match parts.as_deref() {
            Ok(&[position, context, last]) => {
                Ok(Self { position: position as usize, context, last })
            }
            _ => Err(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, max_bytes: usize, since: Option<Cursor>) -> Reading {
        let screen = Screen::new(text.split('|').map(String::from).collect(), 0);
        select(&screen, &Range { lines: None, max_bytes, since })
    }

    #[track_caller]
    fn check_news(before: &str, after: &str, expected: (&str, bool)) {
        let cursor = read(before, 999, None).cursor.to_string().parse().unwrap();
        let news = read(after, 999, Some(cursor));
        assert_eq!((&*news.text, news.truncated), expected);
    }

    #[test]
    fn a_cursor_gives_what_is_new() {
        check_news("a|$", "a|$", ("", false));
        check_news("a|$", "a|$ ls|b|$", ("$ ls\nb\n$", false));
        check_news("", "a", ("a", false));
        check_news("a|b|$", "x|y|z", ("x\ny\nz", true));
        let same = "y|".repeat(40);
        check_news(&format!("{same}y"), &format!("{same}y|y|y"), ("y\ny", false));
        check_news(&format!("gone|{same}end"), &format!("{same}end|new"), ("new", false));
    }

    #[test]
    fn a_byte_limit_keeps_whole_lines_from_the_end() {
        let reading = read("first|second|third", 9, None);
        assert_eq!((&*reading.text, reading.truncated), ("third", true));
        assert_eq!(read("日本語", 4, None).text, "語");
    }
}
