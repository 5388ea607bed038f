//! `audit.jsonl`: a copy of the newest entries, for people who tail a file.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::files;

const MAX_BYTES: u64 = 16 << 20;

pub struct Mirror(PathBuf);

impl Mirror {
    pub fn of(folder: &Path) -> Self {
        Self(folder.join("audit.jsonl"))
    }

    pub(super) fn append(&self, lines: &[u8]) -> io::Result<()> {
        if self.0.metadata().is_ok_and(|file| file.len() + lines.len() as u64 > MAX_BYTES) {
            self.rotate();
        }
        files::open_private(&self.0)?.write_all(lines)
    }

    /// Drops the older of the two files, and starts a new one.
    pub fn rotate(&self) {
        let older = self.0.with_added_extension("1");
        let _ = fs::remove_file(&older);
        let _ = fs::rename(&self.0, older);
    }

    pub fn remove(&self) {
        self.rotate();
        self.rotate();
    }
}
