//! What the shim says on standard error, which hosts keep as its log.

use std::fmt::Display;
use std::io::Write;
use std::sync::OnceLock;

use termgate_proto::profile::{BadSetting, Variables};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
    Critical,
}

static THRESHOLD: OnceLock<Level> = OnceLock::new();

pub fn set_up() -> Result<(), BadSetting> {
    let level = Variables::parse("LOG_LEVEL", |name| match &*name.to_uppercase() {
        "DEBUG" | "NOTSET" => Ok(Level::Debug),
        "INFO" => Ok(Level::Info),
        "WARNING" | "WARN" => Ok(Level::Warning),
        "ERROR" => Ok(Level::Error),
        "CRITICAL" | "FATAL" => Ok(Level::Critical),
        _ => Err(format!("expected DEBUG, INFO, WARNING, ERROR or CRITICAL, got {name:?}")),
    })?;
    THRESHOLD.get_or_init(|| level.unwrap_or(Level::Info));
    Ok(())
}

pub fn log(level: Level, message: impl Display) {
    if THRESHOLD.get().is_none_or(|&threshold| level >= threshold) {
        // A host may have closed it, which is no reason to stop serving.
        let _ = writeln!(std::io::stderr(), "termgate-mcp: {message}");
    }
}
