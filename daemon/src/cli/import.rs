//! `termgate import`.

use std::io::{Write, stdout};
use std::path::Path;

use termgate_proto::paths::Paths;

use crate::policy::{Change, Step};
use crate::settings::Settings;
use crate::text::visible;

pub fn run(paths: &Paths, file: &Path) -> anyhow::Result<()> {
    let report = Settings::new(paths).safety.import(file)?;
    let mut out = stdout().lock();
    for (rule, step) in &report {
        let (verb, detail) = match step {
            Step::Apply(Change { from: Some(from), .. }) => ("changed", format!(": it was {from}")),
            Step::Apply(_) => ("added", String::new()),
            Step::Skip(why) => ("skipped", format!(": {why}")),
            Step::Fail(why) => ("FAILED", format!(": {why}")),
        };
        let entry = rule
            .as_ref()
            .map_or("an entry".into(), |rule| format!("{} {}", rule.level, rule.pattern));
        writeln!(out, "{verb:<8} {}", visible(&format!("{entry}{detail}")))?;
    }
    writeln!(
        out,
        "\nThe other built-in rules still apply; `termgate check` shows how a command fares."
    )?;
    let failed = report.iter().filter(|(_, step)| matches!(step, Step::Fail(_))).count();
    anyhow::ensure!(
        failed == 0,
        "{failed} of {} entries could not be imported; the rest were",
        report.len()
    );
    Ok(())
}
