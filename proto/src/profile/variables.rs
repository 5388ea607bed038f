//! Reads `TERMINAL_MCP_*` variables by type. A blank one counts as unset, unless it is a switch.

use std::env::{self, VarError};
use std::path::PathBuf;

use crate::paths::expanded;

const PREFIX: &str = "TERMINAL_MCP_";

/// Its opening is lmstudio-terminal-mcp's, whichever mode the setting is for.
#[derive(Debug, thiserror::Error)]
#[error("unattended_misconfigured: {PREFIX}{name}: {cause}")]
pub struct BadSetting {
    pub name: &'static str,
    pub cause: String,
}

/// This process's.
pub struct Variables;

impl Variables {
    pub fn parse<T>(
        name: &'static str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, BadSetting> {
        let text = Self::text(name)?.filter(|text| !text.is_empty());
        text.map(|text| parse(&text).map_err(|cause| BadSetting { name, cause })).transpose()
    }

    pub(super) fn switch(name: &'static str) -> Result<Option<bool>, BadSetting> {
        let parse = |text: String| match &*text.to_lowercase() {
            "1" | "true" | "yes" | "on" => Ok(true),
            "0" | "false" | "no" | "off" | "" => Ok(false),
            _ => Err(BadSetting { name, cause: format!("expected 1 or 0, got {text:?}") }),
        };
        Self::text(name)?.map(parse).transpose()
    }

    /// A number above `max` counts as `max`.
    pub(super) fn number(
        name: &'static str,
        min: u32,
        max: u32,
    ) -> Result<Option<u32>, BadSetting> {
        Self::parse(name, |text| match text.parse::<u64>() {
            Ok(number) if number >= min.into() => Ok(number.min(max.into()) as u32),
            _ => Err(format!("expected a whole number of at least {min}, got {text:?}")),
        })
    }

    pub(super) fn list<T>(
        name: &'static str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Vec<T>, BadSetting> {
        let items = |text: &str| {
            text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(parse).collect()
        };
        Ok(Self::parse(name, items)?.unwrap_or_default())
    }

    fn text(name: &'static str) -> Result<Option<String>, BadSetting> {
        match env::var(format!("{PREFIX}{name}")) {
            Ok(text) => Ok(Some(text.trim().into())),
            Err(VarError::NotPresent) => Ok(None),
            Err(error) => Err(BadSetting { name, cause: error.to_string() }),
        }
    }
}

/// With its symlinks followed.
pub(super) fn folder(name: &str) -> Result<PathBuf, String> {
    let resolved = expanded(name).canonicalize().ok();
    resolved
        .filter(|path| path.is_dir() && path.to_str().is_some())
        .ok_or_else(|| format!("there is no folder {name:?}"))
}

pub(super) fn program(name: &str) -> Result<PathBuf, String> {
    Some(expanded(name))
        .filter(|path| path.is_absolute() && path.to_str().is_some())
        .ok_or_else(|| format!("expected an absolute path, got {name:?}"))
}
