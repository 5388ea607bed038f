//! Marks where a read ended, and finds that place again.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::backend::Screen;

/// How many lines a cursor is recognised by.
pub(super) const CONTEXT_LINES: usize = 16;

/// Where a read ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cursor {
    /// It holds digests, so the daemon keeps no text between reads.
    Screen {
        /// The last line's index was at most this. Lines only ever move up.
        position: usize,
        /// Of the lines above the last.
        context: u64,
        /// Of the last line, which may still grow.
        last: u64,
    },
    /// In one command's own output.
    Output { run: u32, offset: usize },
}

impl Cursor {
    pub(super) fn after(Screen { lines, rows_above }: &Screen) -> Self {
        let last = lines.len().saturating_sub(1);
        Self::Screen {
            position: rows_above + last,
            context: digest(context(lines, last)),
            last: digest(&lines[last..]),
        }
    }

    /// For a screen on which nothing scrolls.
    pub(super) fn of_whole(screen: &Screen) -> Self {
        Self::Screen { position: 0, context: digest(&screen.lines), last: 0 }
    }

    /// The first line that the earlier read has not seen as it is now.
    pub(super) fn resume_in(self, lines: &[String]) -> Option<usize> {
        let Self::Screen { position, context: above, last } = self else { return None };
        let latest = position.min(lines.len().saturating_sub(1));
        let at = (0..=latest).rev().find(|&at| digest(context(lines, at)) == above)?;
        let unchanged = lines.get(at..=at).is_some_and(|line| digest(line) == last);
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
        match self {
            Self::Screen { position, context, last } => {
                write!(f, "{position:x}-{context:x}-{last:x}")
            }
            Self::Output { run, offset } => write!(f, "{run:x}-{offset:x}"),
        }
    }
}

impl FromStr for Cursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let parts: Result<Vec<u64>, _> =
            text.split('-').map(|part| u64::from_str_radix(part, 16)).collect();
        match parts.as_deref() {
            Ok(&[position, context, last]) => {
                Ok(Self::Screen { position: position as usize, context, last })
            }
            Ok(&[run, offset]) => Ok(Self::Output { run: run as u32, offset: offset as usize }),
            _ => Err(()),
        }
    }
}
