//! Collects one command's output: from the stream if there is one, else by comparing screens.

use std::sync::Arc;

use termgate_proto::reply::Failure;

use super::Terminal;
use super::excerpt::{Excerpt, Output};
use super::tap::Tap;
use super::transcript::{Marks, Transcript};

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
            Self::Stream(tap) => tap.transcript().output(),
            Self::Compare(landmark) => match terminal.screen(None).await {
                Ok(screen) => landmark.output_in(&screen.lines),
                Err(_) => Output { text: String::new(), truncated: true },
            },
        }
    }
}

impl Landmark {
    fn output_in(&self, after: &[String]) -> Output {
        // The line was typed on the last line of `before`, or just below it. Since then the
        // scrollback may have lost any number of lines from its top.
        let prompt = self.before.len().saturating_sub(1);
        let typed_at = (0..prompt.max(1)).find_map(|lost| {
            let unchanged = &self.before[lost..prompt];
            let rest = after.strip_prefix(unchanged)?;
            Some(unchanged.len() + self.end_of_echo(rest)?)
        });
        let mut excerpt = Excerpt::default();
        for line in after.iter().skip(typed_at.map_or(0, |at| at + 1 + self.shown_lines)) {
            excerpt.push(line);
            excerpt.push("\n");
        }
        let mut output = excerpt.finish();
        if after == self.before {
            output.text.clear();
        } else if typed_at.is_none() {
            // The start has scrolled away or was cleared.
            output.truncated = true;
        }
        output
    }

    /// Line editors break a long line themselves, so the echo may be spread over several.
    fn end_of_echo(&self, lines: &[String]) -> Option<usize> {
        const TALLEST_PROMPT: usize = 8;
        const NARROWEST_SCREEN: usize = 20;
        let mut shown = String::new();
        lines.iter().take(TALLEST_PROMPT + self.typed.len() / NARROWEST_SCREEN).position(|line| {
            shown.extend(line.split_whitespace());
            shown.contains(&self.typed)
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
        check("x|$", "x|$", ("", false));
        check("x|$", "y|z", ("y\nz", true));
    }
}
