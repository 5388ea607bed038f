//! The person's two files, `config.toml` and `safety.json`, as they are at this moment.

mod config;
mod safety;
mod source;

use termgate_proto::paths::Paths;
use termgate_proto::reply::Failure;

pub use self::config::{CliConsent, Config, Sharing};
pub use self::safety::Disk;

pub struct Settings {
    config: config::ConfigFile,
    pub safety: safety::SafetyFile,
}

impl Settings {
    pub fn new(paths: &Paths) -> Self {
        Self { config: config::ConfigFile::new(paths), safety: safety::SafetyFile::new(paths) }
    }

    pub fn config(&self) -> Config {
        self.config.current()
    }

    pub fn faults(&self) -> Vec<Failure> {
        self.config().fault.into_iter().chain(self.safety.current().fault).collect()
    }
}
