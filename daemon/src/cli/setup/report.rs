//! What was done, a line for each step.

use std::fmt::Display;
use std::io::{Write, stdout};

use anyhow::bail;

use crate::text::visible;

#[derive(Default)]
pub struct Report {
    failed: Vec<String>,
}

impl Report {
    pub fn line(&self, subject: impl Display, outcome: impl AsRef<str>) {
        say(format!("{subject:<15} {}", visible(outcome.as_ref())));
    }

    pub fn note_failure(&mut self, subject: impl Display, outcome: anyhow::Result<()>) {
        if let Err(error) = outcome {
            self.line(&subject, "FAILED");
            self.failed.push(visible(&format!("{subject}: {error:#}")));
        }
    }

    pub fn finish(self, command: &str) -> anyhow::Result<()> {
        if self.failed.is_empty() {
            return Ok(());
        }
        bail!("mend this, then run `termgate {command}` again:\n  {}", self.failed.join("\n  "))
    }
}

/// A closed pipe must not leave the work half done.
pub fn say(text: impl Display) {
    let _ = writeln!(stdout(), "{text}");
}
