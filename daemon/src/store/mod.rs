//! SQLite: requests, shares, the pause switch and the audit log.

mod migrations;
mod processes;
mod requests;

use std::path::{Path, PathBuf};

use anyhow::Context;
use parking_lot::Mutex;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Result, ToSql, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use termgate_proto::reply::{Code, Failure};

pub use self::requests::{Stage, Stored};
use crate::audit::{Decider, Entry, Event};
use crate::files;
use crate::terminal::TerminalId;

pub struct Store {
    path: PathBuf,
    connection: Mutex<Connection>,
}

/// What has been decided about one terminal.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    /// False once the person has taken it back, which also holds under `sharing = "all"`.
    pub shared: bool,
    pub opened_by_agent: bool,
}

/// An open transaction.
pub struct Tx<'a>(rusqlite::Transaction<'a>);

impl Store {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let open = || {
            // SQLite gives its other files the mode of this one.
            files::open_private(path)?;
            let mut connection = Connection::open(path)?;
            migrations::run(&mut connection)?;
            // A commit survives any crash of the daemon. Only a power cut can lose the last ones,
            // and that also ends the terminals that a request could run in again.
            connection.execute_batch(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;",
            )?;
            anyhow::Ok(connection)
        };
        let connection =
            open().with_context(|| format!("cannot use the database {}", path.display()))?;
        Ok(Self { path: path.into(), connection: Mutex::new(connection) })
    }

    /// All of `work` is recorded, or none of it.
    pub fn transact<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T, Failure> {
        let mut connection = self.connection.lock();
        let run = || {
            let transaction = Tx(connection.transaction()?);
            let value = work(&transaction)?;
            transaction.0.commit().map(|()| value)
        };
        run().map_err(|error| {
            let message = format!("cannot use {}: {error}", self.path.display());
            tracing::error!("{message}");
            Failure::new(
                Code::StorageFailed,
                message,
                "Nothing runs unrecorded; check the free disk space and the file's permissions",
            )
        })
    }
}

impl Tx<'_> {
    pub fn log(&self, entry: &Entry) -> Result<()> {
        self.execute("INSERT INTO audit (entry) VALUES (?)", [Json(entry)])
    }

    /// The newest entries, oldest first.
    pub fn log_tail(&self, count: u32) -> Result<Vec<Entry>> {
        let mut query =
            self.0.prepare_cached("SELECT entry FROM audit ORDER BY sequence DESC LIMIT ?")?;
        let newest_first = query.query_map([count], |row| row.get(0).map(|Json(entry)| entry))?;
        let mut entries = newest_first.collect::<Result<Vec<_>>>()?;
        entries.reverse();
        Ok(entries)
    }

    pub fn share(&self, terminal: &TerminalId) -> Result<Option<Share>> {
        let mut query = self
            .0
            .prepare_cached("SELECT shared, opened_by_agent FROM shares WHERE terminal = ?")?;
        query
            .query_row([Json(terminal)], |row| {
                Ok(Share { shared: row.get(0)?, opened_by_agent: row.get(1)? })
            })
            .optional()
    }

    pub fn set_share(&self, terminal: &TerminalId, share: Share) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO shares VALUES (?, ?, ?)";
        self.execute(sql, params![Json(terminal), share.shared, share.opened_by_agent])
    }

    /// Records the person's choice, and logs it if it is news.
    pub fn decide_share(
        &self,
        terminal: &TerminalId,
        shared: bool,
        decider: Decider,
    ) -> Result<()> {
        if self.share(terminal)?.is_some_and(|share| share.shared == shared) {
            return Ok(());
        }
        // Once the person has stepped in, the terminal is theirs, whoever opened it.
        self.set_share(terminal, Share { shared, opened_by_agent: false })?;
        let entry = Entry::new(if shared { "share" } else { "unshare" }, Event::Success);
        self.log(&Entry { tty: Some(terminal.tty.clone()), ..entry.decided(Some(decider)) })
    }

    pub fn decided_terminals(&self) -> Result<Vec<TerminalId>> {
        let mut query = self.0.prepare_cached("SELECT terminal FROM shares")?;
        query.query_map([], |row| row.get(0).map(|Json(terminal)| terminal))?.collect()
    }

    pub fn forget_share(&self, terminal: &TerminalId) -> Result<()> {
        self.execute("DELETE FROM shares WHERE terminal = ?", [Json(terminal)])
    }

    pub fn is_paused(&self) -> Result<bool> {
        self.0.prepare_cached("SELECT 1 FROM switches WHERE name = 'paused' AND value")?.exists([])
    }

    pub fn set_paused(&self, paused: bool) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO switches VALUES ('paused', ?)", [paused])
    }

    fn execute(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<()> {
        self.0.prepare_cached(sql)?.execute(parameters).map(drop)
    }
}

/// A value kept in a column as JSON text.
struct Json<T>(T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, parameter: Assign) -> Result<()> {
        let text = serde_json::to_string(&self.0);
        text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
            .into_sql(parameter)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Json).map_err(FromSqlError::other)
    }
}
