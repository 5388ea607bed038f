//! `termgate check`: the verdict that the gate would reach, with no daemon.

use std::io::{BufRead, Write, stdin, stdout};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Serialize;
use termgate_proto::args::MAX_COMMAND_BYTES;
use termgate_proto::paths::Paths;
use termgate_proto::values::Level;

use crate::policy::{Rule, Verdict};
use crate::settings::{Safety, Settings};
use crate::text::visible;

#[derive(Serialize)]
struct Report {
    verdict: Level,
    reason: String,
    rule: Option<Rule>,
}

/// With no `command`, judges each line of standard input.
pub fn run(
    paths: &Paths,
    command: Option<&str>,
    cwd: Option<PathBuf>,
    json: bool,
) -> anyhow::Result<()> {
    let cwd = std::path::absolute(cwd.unwrap_or(".".into()))?;
    ensure!(cwd.is_dir(), "--cwd: there is no folder {}", cwd.display());
    let safety = Settings::new(paths).safety.current();
    if let Some(fault) = &safety.fault {
        eprintln!("termgate: {}", visible(&fault.to_string()));
    }
    let mut out = stdout().lock();
    if let Some(command) = command {
        let report = judge(&safety, command, &cwd);
        let text = match json {
            true => serde_json::to_string(&report)?,
            false => format!("{}, because {}", report.verdict, visible(&report.reason)),
        };
        return Ok(writeln!(out, "{text}")?);
    }
    for (number, line) in (1..).zip(stdin().lock().lines()) {
        let line = line.with_context(|| format!("cannot read line {number}"))?;
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() {
            let command: String = serde_json::from_str(line)
                .with_context(|| format!("line {number} is not a JSON string such as \"ls -l\""))?;
            writeln!(out, "{}", serde_json::to_string(&judge(&safety, &command, &cwd))?)?;
        }
    }
    Ok(())
}

fn judge(safety: &Safety, command: &str, cwd: &Path) -> Report {
    if command.len() > MAX_COMMAND_BYTES {
        let reason = format!("it is longer than the limit of {MAX_COMMAND_BYTES} bytes");
        return Report { verdict: Level::Forbidden, reason, rule: None };
    }
    let Verdict { level, reason, rule } = safety.judge(command, Some(cwd));
    Report { verdict: level, reason, rule }
}
