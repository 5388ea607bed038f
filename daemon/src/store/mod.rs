//! SQLite: requests, shares, the pause switch and the audit log.

mod append;
mod grants;
mod head;
mod links;
mod migrations;
mod mirror;
mod processes;
mod requests;
mod rules;
mod scrub;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Context;
use parking_lot::Mutex;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{
    Connection, OpenFlags, OptionalExtension, Result, ToSql, TransactionBehavior, params,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use termgate_proto::reply::{Code, Failure};

use self::append::Appender;
pub use self::head::Head;
pub use self::mirror::Mirror;
pub use self::requests::{Stage, Stored};
use crate::audit::{Decider, Entry, Event, Options};
use crate::files;
use crate::terminal::TerminalId;

pub struct Store {
    path: PathBuf,
    connection: Mutex<Connection>,
    options: OptionsSource,
    scrub_is_due: AtomicBool,
}

type OptionsSource = Box<dyn Fn() -> Options + Send + Sync>;

/// What has been decided about one terminal.
#[derive(Clone, Copy, Debug)]
pub struct Share {
    /// False once the person has taken it back, which also holds under `sharing = "all"`.
    pub shared: bool,
    pub opened_by_agent: bool,
}

/// An open transaction.
pub struct Tx<'a>(rusqlite::Transaction<'a>, Appender<'a>);

impl Store {
    /// `options` is asked for each transaction that logs, so that edits to the settings apply at once.
    pub fn open(
        path: &Path,
        options: impl Fn() -> Options + Send + Sync + 'static,
    ) -> anyhow::Result<Self> {
        let open = || {
            // SQLite gives its other files the mode of this one.
            files::open_private(path)?;
            let mut connection = Connection::open(path)?;
            // `termgate import` writes too, and the chain's head is only locked under the write lock.
            connection.set_transaction_behavior(TransactionBehavior::Immediate);
            migrations::run(&mut connection)?;
            // A commit survives any crash of the daemon. Only a power cut can lose the last ones,
            // and that also ends the terminals that a request could run in again.
            connection.execute_batch(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;
                 PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;",
            )?;
            anyhow::Ok(connection)
        };
        let connection =
            open().with_context(|| format!("cannot use the database {}", path.display()))?;
        let store = Self::over(path, connection, Box::new(options));
        if store.transact(|tx| tx.chain_older_entries())? {
            store.scrub();
        }
        Ok(store)
    }

    /// For the command line, with or without a daemon. `None` if there is no database yet.
    pub fn open_to_read(path: &Path) -> anyhow::Result<Option<Self>> {
        let open = || {
            if !path.try_exists()? {
                return Ok(None);
            }
            let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            let has_tables = migrations::has_tables(&connection)?;
            anyhow::Ok(has_tables.then(|| Self::over(path, connection, Box::new(Options::default))))
        };
        open().with_context(|| format!("cannot read the database {}", path.display()))
    }

    fn over(path: &Path, connection: Connection, options: OptionsSource) -> Self {
        // A crash may have come between a request's end and its scrub.
        let scrub_is_due = AtomicBool::new(true);
        Self { path: path.into(), connection: Mutex::new(connection), options, scrub_is_due }
    }

    /// The state folder.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn options(&self) -> Options {
        (self.options)()
    }

    /// For work that can take seconds, such as a search of the whole log.
    pub async fn off_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let store = self.clone();
        tokio::task::spawn_blocking(move || work(&store)).await.unwrap_or_else(|error| {
            let message = format!("work on the database stopped: {error}");
            Err(Failure::new(Code::StorageFailed, message, "See termgate.log, and try again"))
        })
    }

    /// All of `work` is recorded, or none of it.
    pub fn transact<T>(&self, work: impl FnOnce(&Tx) -> Result<T>) -> Result<T, Failure> {
        let mut connection = self.connection.lock();
        let run = || {
            let transaction = Tx(connection.transaction()?, Appender::new(self));
            let value = work(&transaction)?;
            let Tx(transaction, appender) = transaction;
            appender.commit(transaction).map(|()| value)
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
        self.log(&Entry {
            tty: Some(terminal.tty.clone()),
            shell: Some(terminal.shell),
            ..entry.decided(Some(decider))
        })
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

    /// Remembers a file's `version`, and returns whether another was remembered before.
    pub fn has_changed(&self, file: &str, version: i64) -> Result<bool> {
        let mut query = self.0.prepare_cached("SELECT value FROM switches WHERE name = ?")?;
        let before: Option<i64> = query.query_row([file], |row| row.get(0)).optional()?;
        if before != Some(version) {
            self.execute("INSERT OR REPLACE INTO switches VALUES (?, ?)", params![file, version])?;
        }
        Ok(before.is_some_and(|before| before != version))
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
