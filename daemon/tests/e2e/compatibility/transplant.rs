//! Moves a recording to here and now. Requests, shares and grants hold only for certain folders,
//! terminals, processes and times, so those are exchanged. The audit log is never touched.

use std::os::unix::fs::PermissionsExt;

use rusqlite::Connection;

use super::*;

const JSON_COLUMNS: [(&str, &str); 4] =
    [("requests", "request"), ("requests", "ending"), ("grants", "grant"), ("shares", "terminal")];

pub struct Transplant {
    /// Whole values, then and now.
    exchanges: Vec<(Value, Value)>,
    roots: (String, String),
    delay_ms: i64,
}

/// Puts the release's state, as it was left, in place of the world's.
pub fn install(release: &Release, meaning: &Value, world: &World) {
    fs::remove_dir_all(&world.state).unwrap();
    copy(&release.0.join("state"), &world.state);
    let config = release.text("state/config.toml");
    let socket = world.tmux_socket();
    let config = config.replace(meaning["socket"].as_str().unwrap(), socket.to_str().unwrap());
    world.save("config.toml", config);
}

/// With the modes that git does not keep.
fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir(to).unwrap();
        for name in fs::read_dir(from).unwrap().map(|entry| entry.unwrap().file_name()) {
            copy(&from.join(&name), &to.join(&name));
        }
    } else {
        fs::copy(from, to).unwrap();
    }
    let mode = if from.is_dir() { 0o700 } else { 0o600 };
    fs::set_permissions(to, fs::Permissions::from_mode(mode)).unwrap();
}

impl Transplant {
    /// `panes` stand for the recording's terminals, by their roles.
    pub fn perform(
        release: &Release,
        meaning: &Value,
        world: &World,
        panes: &[(&str, &str)],
    ) -> Self {
        let agent = world.agent();
        for (_, tty) in panes {
            agent.read(tty).pending();
        }
        drop(agent);
        world.cli_ok(&["stop"]);
        let database = || Connection::open(world.state.join("termgate.db")).unwrap();
        let now: Vec<_> = panes.iter().flat_map(|(_, tty)| parties(&database(), tty)).collect();

        install(release, meaning, world);
        let database = database();
        let recorded_tty = |role: &str| meaning["terminals"][role].as_str().unwrap();
        let then = panes.iter().flat_map(|(role, _)| parties(&database, recorded_tty(role)));
        let newest = "SELECT max(request ->> 'created_at') FROM requests";
        let newest: i64 = database.query_row(newest, [], |row| row.get(0)).unwrap();
        let root = world.home.parent().unwrap().display().to_string();
        let transplant = Self {
            exchanges: then.zip(now).collect(),
            roots: (meaning["root"].as_str().unwrap().into(), root),
            delay_ms: jiff::Timestamp::now().as_millisecond() - newest,
        };
        transplant.rewrite(&database);
        transplant
    }

    fn rewrite(&self, database: &Connection) {
        database.execute("UPDATE requests SET ended_at = ended_at + ?", [self.delay_ms]).unwrap();
        for (table, column) in JSON_COLUMNS {
            let select = format!("SELECT {column} FROM {table} WHERE {column} IS NOT NULL");
            let mut select = database.prepare(&select).unwrap();
            let rows = select.query_map([], |row| row.get(0)).unwrap();
            for old in rows.collect::<Result<Vec<String>, _>>().unwrap() {
                let new = self.moved(&serde_json::from_str(&old).unwrap()).to_string();
                let update = format!("UPDATE {table} SET {column} = ? WHERE {column} = ?");
                database.execute(&update, [new, old]).unwrap();
            }
        }
    }

    pub fn moved(&self, value: &Value) -> Value {
        if let Some((_, now)) = self.exchanges.iter().find(|(then, _)| then == value) {
            return now.clone();
        }
        let field = |(key, value): (&String, &Value)| {
            let moved = match (key.as_str(), value.as_i64()) {
                (
                    "created_at" | "expires_at" | "createdAt" | "expiresAt" | "wall_ms",
                    Some(time),
                ) => {
                    json!(time + self.delay_ms)
                }
                // These count from the machine's start.
                ("from_ms", Some(_)) => json!(0),
                ("uptime_ms" | "until_ms", Some(_)) => json!(i64::MAX / 2),
                _ => self.moved(value),
            };
            (key.clone(), moved)
        };
        match value {
            Value::String(text) => text.replace(&self.roots.0, &self.roots.1).into(),
            Value::Array(list) => list.iter().map(|item| self.moved(item)).collect(),
            Value::Object(fields) => Value::Object(fields.iter().map(field).collect()),
            other => other.clone(),
        }
    }
}

/// The terminal and the processes that the last request for `tty` names.
fn parties(database: &Connection, tty: &str) -> [Value; 4] {
    let last = "SELECT request FROM requests WHERE request ->> '$.target.terminal.tty' = ? ORDER BY rowid DESC";
    let request: String = database.query_row(last, [tty], |row| row.get(0)).unwrap();
    let request: Value = serde_json::from_str(&request).unwrap();
    ["/target/terminal/tty", "/target/terminal/shell", "/target/foreground", "/host/process"]
        .map(|path| request.pointer(path).unwrap().clone())
}
