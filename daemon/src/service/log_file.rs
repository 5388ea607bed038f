//! The daemon's own log: `termgate.log`, and the one before it. The audit log is elsewhere.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Context;
use termgate_proto::paths::Paths;

use crate::files;
use crate::mask::Masker;

const MAX_BYTES: u64 = 1 << 20;

/// The log cannot ask the settings for it, since reading them logs.
static MASKER: parking_lot::Mutex<Option<Masker>> = parking_lot::Mutex::new(None);

/// Adds the person's patterns to the built-in shapes.
pub fn mask_with(masker: &Masker) {
    *MASKER.lock() = Some(masker.clone());
}

pub fn install(paths: &Paths) -> anyhow::Result<()> {
    let path = paths.state_dir.join("termgate.log");
    let file =
        files::open_private(&path).with_context(|| format!("cannot open {}", path.display()))?;
    let log = BoundedLog { path, file, limit: MAX_BYTES, echo: io::stderr().is_terminal() };
    tracing_subscriber::fmt()
        .with_writer(Mutex::new(log))
        .with_target(false)
        .log_internal_errors(false)
        .init();
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    Ok(())
}

struct BoundedLog {
    path: PathBuf,
    file: File,
    limit: u64,
    echo: bool,
}

impl Write for BoundedLog {
    /// `tracing` hands over each event whole.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let masker = MASKER.lock().clone().unwrap_or_default();
        let text = String::from_utf8_lossy(event);
        let masked = masker.mask(&text);
        let line = masked.as_bytes();
        if self.echo {
            let _ = io::stderr().write_all(line);
        }
        if self.file.metadata()?.len() + line.len() as u64 > self.limit {
            let _ = fs::rename(&self.path, self.path.with_added_extension("1"));
            self.file = files::open_private(&self.path)?;
        }
        self.file.write_all(line).map(|()| event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_newest_two_files_are_kept() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("log");
        let mut log = BoundedLog {
            file: files::open_private(&path).unwrap(),
            path: path.clone(),
            limit: 4,
            echo: false,
        };
        for line in ["a\n", "b\n", "c\n", "d\n", "e\n"] {
            log.write_all(line.as_bytes()).unwrap();
        }
        assert_eq!(fs::read_to_string(&path).unwrap(), "e\n");
        assert_eq!(fs::read_to_string(dir.path().join("log.1")).unwrap(), "c\nd\n");
        assert_eq!(fs::read_dir(&dir).unwrap().count(), 2);
    }
}
