//! The commands that talk to the daemon.

use std::io::{Write, stdout};

use anyhow::{Context, anyhow};
use serde::Serialize;
use termgate_proto::client::{self, Connection};
use termgate_proto::control::{Answer, Control, Overview, RequestView};
use termgate_proto::frame::{self, MAX_FROM_DAEMON};
use termgate_proto::paths::Paths;
use termgate_proto::wire::{Role, ToCli};
use tokio::runtime::{self, Runtime};

use super::show;

pub struct Daemon {
    pub connection: Connection,
    pub runtime: Runtime,
}

impl Daemon {
    pub fn connect(paths: &Paths) -> anyhow::Result<Self> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
        let connection = runtime.block_on(client::connect(&paths.socket()?, Role::Cli))?;
        let connection =
            connection.context("the daemon is not running; `termgate start` starts it")?;
        Ok(Self { connection, runtime })
    }

    pub fn pending(&mut self) -> anyhow::Result<Vec<RequestView>> {
        match self.ask(&Control::Pending)? {
            Answer::Pending(views) => Ok(views),
            _ => Err(misunderstood()),
        }
    }

    pub fn ask(&mut self, control: &Control) -> anyhow::Result<Answer> {
        let Connection { reader, writer } = &mut self.connection;
        let answer: Option<ToCli> = self.runtime.block_on(async {
            frame::write(writer, control).await.ok()?;
            frame::read(reader, MAX_FROM_DAEMON).await.ok()
        });
        Ok(answer.context("the daemon went away before it answered; try again")??)
    }
}

pub fn tell(paths: &Paths, control: Control, confirmation: &str) -> anyhow::Result<()> {
    Daemon::connect(paths)?.ask(&control)?;
    Ok(writeln!(stdout(), "{confirmation}")?)
}

pub fn status(paths: &Paths, json: bool) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Status<'a> {
        #[serde(flatten)]
        overview: &'a Overview,
        desktop: bool,
    }
    let Answer::Status { overview, desktop } = Daemon::connect(paths)?.ask(&Control::Status)?
    else {
        return Err(misunderstood());
    };
    let text = match json {
        true => serde_json::to_string(&Status { overview: &overview, desktop })?,
        false => show::status(&overview, desktop),
    };
    Ok(writeln!(stdout(), "{text}")?)
}

pub fn pending(paths: &Paths, json: bool) -> anyhow::Result<()> {
    let views = Daemon::connect(paths)?.pending()?;
    let text = if json { serde_json::to_string(&views)? } else { show::pending(&views) };
    Ok(writeln!(stdout(), "{text}")?)
}

pub fn grants(paths: &Paths, json: bool) -> anyhow::Result<()> {
    let Answer::Grants(views) = Daemon::connect(paths)?.ask(&Control::Grants)? else {
        return Err(misunderstood());
    };
    let text = if json { serde_json::to_string(&views)? } else { show::grants(&views) };
    Ok(writeln!(stdout(), "{text}")?)
}

pub fn purge(paths: &Paths, before: Option<i64>) -> anyhow::Result<u64> {
    match Daemon::connect(paths)?.ask(&Control::Purge { before })? {
        Answer::Purged { entries } => Ok(entries),
        _ => Err(misunderstood()),
    }
}

pub fn misunderstood() -> anyhow::Error {
    anyhow!("the daemon answered another question; run `termgate stop` and try again")
}
