//! `termgate doctor`.

use std::io::{Write, stdout};

use anyhow::ensure;
use termgate_proto::paths::Paths;

use crate::doctor;
use crate::setup::Machine;

#[derive(clap::Args)]
pub struct Doctor {
    #[arg(long)]
    json: bool,
}

pub fn run(paths: &Paths, options: Doctor) -> anyhow::Result<()> {
    let checks = doctor::examine(&Machine::current(paths)?)?;
    match options.json {
        true => writeln!(stdout(), "{}", serde_json::to_string(&checks)?)?,
        false => write!(stdout(), "{}", doctor::render(&checks))?,
    }
    let failed = checks.iter().filter(|check| check.has_failed()).count();
    ensure!(failed == 0, "{failed} of {} checks failed", checks.len());
    Ok(())
}
