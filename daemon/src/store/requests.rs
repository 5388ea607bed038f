//! The `requests` and `deliveries` tables.

use rusqlite::{OptionalExtension, Result, Row, params};
use termgate_proto::values::RequestId;
use termgate_proto::wire::CallId;

use super::{Json, Tx};
use crate::action::Ending;
use crate::approval::Request;
use crate::audit::Decider;

pub enum Stage {
    Waiting,
    Approved,
    /// It may have acted.
    Running,
    Ended(Ending),
}

pub struct Stored {
    pub request: Request,
    pub stage: Stage,
    pub decider: Option<Decider>,
}

const COLUMNS: &str = "SELECT request, state, decider, ending FROM requests";

impl Tx<'_> {
    pub fn add_request(&self, request: &Request) -> Result<()> {
        let sql =
            "INSERT INTO requests (id, fingerprint, request, state) VALUES (?, ?, ?, 'waiting')";
        self.execute(sql, params![request.id.to_string(), request.fingerprint, Json(request)])
    }

    pub fn set_stage(&self, id: RequestId, stage: &Stage, decider: Option<Decider>) -> Result<()> {
        let (state, ending) = match stage {
            Stage::Waiting => ("waiting", None),
            Stage::Approved => ("approved", None),
            Stage::Running => ("running", None),
            Stage::Ended(ending) => ("ended", Some(Json(ending))),
        };
        let ended_at = ending.is_some().then(|| jiff::Timestamp::now().as_millisecond());
        self.execute(
            "UPDATE requests SET state = ?, decider = ?, ending = ?, ended_at = ? WHERE id = ?",
            params![state, decider.map(Json), ending, ended_at, id.to_string()],
        )
    }

    pub fn request(&self, id: RequestId) -> Result<Option<Stored>> {
        let mut query = self.0.prepare_cached(&format!("{COLUMNS} WHERE id = ?"))?;
        query.query_row([id.to_string()], stored).optional()
    }

    /// Oldest first.
    pub fn open_requests(&self) -> Result<Vec<Stored>> {
        let mut query =
            self.0.prepare(&format!("{COLUMNS} WHERE state != 'ended' ORDER BY rowid"))?;
        query.query_map([], stored)?.collect()
    }

    /// The latest identical request, if it ended after `since` and its result has gone to nobody,
    /// or went to this very call and was lost in a crash.
    pub fn undelivered(
        &self,
        fingerprint: &str,
        call: CallId,
        since: i64,
    ) -> Result<Option<Stored>> {
        let mut query = self.0.prepare_cached(&format!(
            "{COLUMNS} WHERE id = (
                SELECT id FROM requests WHERE fingerprint = ?1 AND ended_at > ?3
                ORDER BY ended_at DESC, rowid DESC LIMIT 1
            ) AND (
                NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.request = id)
                OR EXISTS (SELECT 1 FROM deliveries d WHERE d.request = id AND d.call = ?2)
            )"
        ))?;
        query.query_row(params![fingerprint, call.to_string(), since], stored).optional()
    }

    pub fn add_delivery(&self, id: RequestId, call: CallId) -> Result<()> {
        self.execute(
            "INSERT OR IGNORE INTO deliveries VALUES (?, ?)",
            [id.to_string(), call.to_string()],
        )
    }

    pub fn forget_requests_ended_before(&self, time: i64) -> Result<()> {
        self.execute("DELETE FROM requests WHERE ended_at < ?", [time])
    }
}

fn stored(row: &Row) -> Result<Stored> {
    let stage = match row.get_ref(1)?.as_str()? {
        "waiting" => Stage::Waiting,
        "approved" => Stage::Approved,
        "running" => Stage::Running,
        _ => Stage::Ended(row.get::<_, Json<_>>(3)?.0),
    };
    let decider: Option<Json<_>> = row.get(2)?;
    Ok(Stored { request: row.get::<_, Json<_>>(0)?.0, stage, decider: decider.map(|json| json.0) })
}
