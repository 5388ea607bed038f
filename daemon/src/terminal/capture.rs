//! Collects one command's output: from the stream if there is one, else by comparing screens.

use std::sync::Arc;

use termgate_proto::reply::Failure;

use super::Terminal;
use super::tap::Tap;
use super::transcript::{Marks, Transcript};
use crate::output::{Excerpt, Output};

pub enum Capture {
    Stream(Arc<Tap>),
    Compare(Landmark),
}

/// Enough to find, in a later screen, where a command's output starts.
pub struct Landmark {
    before: Vec<String>,
    /// Without its white space.
    typed: String,
    shown_lines: usize,
}

impl Capture {
    pub async fn connect(terminal: &Terminal) -> Result<(), Failure> {
        match terminal.capabilities().streams_output {
            true => Self::start(terminal, "", 0, None).await.map(drop),
            false => Ok(()),
        }
    }

    /// Call just before typing `typed`.
    pub async fn start(
        terminal: &Terminal,
        typed: &str,
        shown_lines: usize,
        marks: Option<Marks>,
    ) -> Result<Self, Failure> {
        if terminal.capabilities().streams_output {
            let tap = Arc::new(Tap::new(Transcript::new(marks)));
            terminal.backend.watch(&terminal.tab, &tap).await?;
            return Ok(Self::Stream(tap));
        }
        let before = terminal.screen(None).await?.lines;
        Ok(Self::Compare(Landmark {
            before,
            typed: typed.split_whitespace().collect(),
            shown_lines,
        }))
    }

    pub async fn output(&self, terminal: &Terminal) -> Output {
        match self {
            Self::Stream(tap) => {
                let transcript = tap.transcript();
                let (settled, live) = transcript.text();
                let mut excerpt = settled.fit_into(Excerpt::default());
                excerpt.push(&live);
                finish(excerpt)
            }
            Self::Compare(landmark) => match terminal.screen(None).await {
                Ok(screen) => landmark.output_in(&screen.lines),
                Err(_) => Output::lost(),
            },
        }
    }
}

fn finish(excerpt: Excerpt) -> Output {
    let mut output = excerpt.finish();
    output.text.truncate(output.text.trim_end_matches('\n').len());
    output
}

impl Landmark {
    fn output_in(&self, after: &[String]) -> Output {
        // The line was typed on the last line of `before`, or just below it. Since then the
        // scrollback may have lost any number of lines from its top.
        let prompt = self.before.len().saturating_sub(1);
        let typed_at = (0..prompt.max(1)).find_map(|lost| {
            let unchanged = &self.before[lost..prompt];
            let rest = after.strip_prefix(unchanged)?;
            let (at, remainder) = self.end_of_echo(rest)?;
            Some((unchanged.len() + at, remainder))
        });
        // An echo that fills its last row is joined to what follows. After a gap, it is a
        // prompt on the right.
        let joined = typed_at
            .map(|(_, remainder)| remainder)
            .filter(|rest| !rest.is_empty() && !rest.starts_with("  "));
        let (first, shown) = typed_at.map_or((0, 0), |(at, _)| (at + 1, self.shown_lines));
        let mut excerpt = Excerpt::default();
        for line in joined.into_iter().chain(after[first..].iter().map(String::as_str)).skip(shown)
        {
            excerpt.push(line);
            excerpt.push("\n");
        }
        let mut output = finish(excerpt);
        if after == self.before {
            output.text.clear();
        } else if typed_at.is_none() {
            // The start has scrolled away or was cleared.
            output.truncated = true;
        }
        output
    }

    /// Line editors break a long line themselves, so the echo may be spread over several.
    /// Returns the last of them, and what follows the echo there.
    fn end_of_echo<'a>(&self, lines: &'a [String]) -> Option<(usize, &'a str)> {
        const TALLEST_PROMPT: usize = 8;
        const NARROWEST_SCREEN: usize = 20;
        let mut shown = String::new();
        let near = lines.iter().take(TALLEST_PROMPT + self.typed.len() / NARROWEST_SCREEN);
        near.enumerate().find_map(|(at, line)| {
            // The prompt may hold the same text, as with `ls` in a folder named tools.
            let prompt =
                self.before.last().filter(|_| at == 0).and_then(|prompt| line.strip_prefix(prompt));
            let line = prompt.unwrap_or(line);
            let (end, last) =
                line.char_indices().filter(|(_, c)| !c.is_whitespace()).find(|(_, c)| {
                    shown.push(*c);
                    shown.ends_with(&self.typed)
                })?;
            Some((at, &line[end + last.len_utf8()..]))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(before: &str, after: &str, expected: (&str, bool)) {
        let lines = |text: &str| text.split('|').map(String::from).collect::<Vec<_>>();
        let landmark = Landmark { before: lines(before), typed: "ls".into(), shown_lines: 0 };
        let output = landmark.output_in(&lines(after));
        assert_eq!((&*output.text, output.truncated), expected);
    }

    #[test]
    fn output_is_what_follows_this_echo() {
        check("$", "$ ls|a|b", ("a\nb", false));
        check("$ ls|old|$", "$ ls|old|$ ls|new", ("new", false));
        check("x|y|$ ls|old|$", "$ ls|old|$ ls|$ ls|z", ("$ ls\nz", false));
        check("x|$", "x|$ l|s|a", ("a", false));
        check("tools$", "tools$ lsa|b", ("a\nb", false));
        check("$", "$ ls    12:00|a", ("a", false));
        check("x|$", "x|$", ("", false));
        check("x|$", "y|z", ("y\nz", true));
    }
}
