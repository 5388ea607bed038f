//! termgate's entry in each MCP host's settings.

mod catalogue;
mod entry;
mod file;
mod json;
mod toml;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, ensure};

use self::catalogue::Format;
pub use self::catalogue::Host;
pub use self::entry::Entry;
use self::file::SettingsFile;
use super::Machine;

/// The server's name in every host.
const NAME: &str = "termgate";

/// One host's settings. Each use reads them afresh, since the host may be running.
pub struct Registry {
    pub path: PathBuf,
    format: Format,
}

impl Registry {
    pub fn of(host: Host, machine: &Machine) -> Self {
        Self { path: host.file(machine), format: host.format() }
    }

    pub fn entry(&self) -> anyhow::Result<Option<Entry>> {
        self.with_file(|file| self.format.get(&file.text))
    }

    /// For a file that cannot be parsed: whether that is any concern of termgate's.
    pub fn mentions_termgate(&self) -> bool {
        SettingsFile::read(&self.path).is_ok_and(|file| file.text.contains(NAME))
    }

    pub fn register(&self, entry: &Entry) -> anyhow::Result<()> {
        self.with_file(|file| {
            let text = self.format.put(&file.text, entry)?;
            ensure!(self.format.get(&text)?.as_ref() == Some(entry), "its layout cannot be edited");
            file.write(&text)
        })
    }

    /// Returns whether there was an entry.
    pub fn unregister(&self) -> anyhow::Result<bool> {
        self.with_file(|file| {
            let Some(entry) = self.format.get(&file.text)? else { return Ok(false) };
            let made_by_setup = file.text == self.format.put("", &entry)?;
            if made_by_setup && !self.path.is_symlink() {
                fs::remove_file(&self.path)?;
            } else {
                file.write(&self.format.remove(&file.text)?)?;
            }
            Ok(true)
        })
    }

    fn with_file<T>(
        &self,
        work: impl FnOnce(SettingsFile) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        SettingsFile::read(&self.path)
            .and_then(work)
            .with_context(|| self.path.display().to_string())
    }
}

impl Format {
    fn get(self, text: &str) -> anyhow::Result<Option<Entry>> {
        match self {
            Self::Json { key, .. } => json::get(text, key),
            Self::Toml => toml::get(text),
        }
    }

    fn put(self, text: &str, entry: &Entry) -> anyhow::Result<String> {
        match self {
            Self::Json { key, typed } => json::put(text, key, typed, entry),
            Self::Toml => toml::put(text, entry),
        }
    }

    fn remove(self, text: &str) -> anyhow::Result<String> {
        match self {
            Self::Json { key, .. } => json::remove(text, key),
            Self::Toml => toml::remove(text),
        }
    }
}
