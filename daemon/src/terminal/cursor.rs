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

    /// Its line in this end of the scrollback, if all of the scrollback would give the same one.
    pub(super) fn surely_at(self, Screen { lines, rows_above }: &Screen) -> Option<usize> {
        let Self::Screen { position, context: above, .. } = self else { return None };
        let latest = (0..lines.len()).rev().find(|&at| digest(context(lines, at)) == above);
        // Wrapped rows make this an upper bound of the line's index.
        latest.filter(|at| rows_above + at <= position)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_the_scrollback_is_trusted_only_where_all_of_it_agrees() {
        let (mut random, mut trusted) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..2000 {
            // Runs of like lines give a cursor several places to match.
            let mut line = || if random.u8(..12) == 0 { "x" } else { "y" }.to_owned();
            let all: Vec<_> = std::iter::repeat_with(&mut line).take(200).collect();
            let cursor = Cursor::after(&Screen::new(all[..random.usize(1..200)].to_vec(), 0));
            let (lost, cut, wraps) = (random.usize(..3), random.usize(3..150), random.usize(..3));
            let end = Screen::new(all[cut..].to_vec(), cut - lost + wraps);
            if let Some(at) = cursor.surely_at(&end).filter(|&at| at > CONTEXT_LINES) {
                let whole = cursor.resume_in(&all[lost..]).map(|start| start + lost);
                assert_eq!(cursor.resume_in(&end.lines).map(|start| start + cut), whole, "{at}");
                trusted += 1;
            }
        }
        assert!((100..1900).contains(&trusted), "{trusted}");
    }
}
