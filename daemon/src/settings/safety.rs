//! `safety.json` on disk, and what holds while it is broken.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use termgate_proto::paths::Paths;
use termgate_proto::reply::{Code, Failure};
use termgate_proto::values::Level;

use super::source::{self, Contents, Source};
use crate::files;
use crate::gate::Permit;
use crate::policy::{Change, Document, Files, Policy, Verdict};

#[derive(Clone)]
pub struct Safety {
    /// While the file is broken, the last good one.
    pub policy: Arc<Policy>,
    pub fault: Option<Failure>,
}

impl Safety {
    pub fn judge(&self, command: &str, cwd: Option<&Path>) -> Verdict {
        let verdict = self.policy.judge(command, cwd, &Disk);
        if self.fault.is_some() && verdict.level == Level::Safe {
            return Verdict::ask("safety.json is broken, so nothing runs unasked");
        }
        verdict
    }
}

struct Disk;

impl Files for Disk {
    fn resolve(&self, path: &Path) -> Option<PathBuf> {
        fs::canonicalize(path).ok()
    }
}

pub struct SafetyFile {
    source: Source<Safety>,
    /// A copy on disk, so that a restart does not forget what a broken file used to forbid.
    last_good: PathBuf,
    own_files: Vec<PathBuf>,
}

impl SafetyFile {
    pub fn new(paths: &Paths) -> Self {
        let Paths { config_dir, state_dir } = paths;
        let (path, last_good) =
            (config_dir.join("safety.json"), state_dir.join("termgate.safety.json"));
        let mut own_files = vec![
            path.clone(),
            config_dir.join("config.toml"),
            state_dir.join("termgate."),
            state_dir.join("shell/"),
        ];
        own_files.extend(
            own_files
                .clone()
                .iter()
                .filter_map(|file| Disk.resolve(file))
                .filter(|real| !own_files.contains(real))
                .collect::<Vec<_>>(),
        );
        Self { source: Source::new(path), last_good, own_files }
    }

    pub fn current(&self) -> Safety {
        self.source.current(|contents, _| match self.compile(contents) {
            Ok(policy) => {
                // `termgate check` may run before there is a state folder, and then nothing is kept.
                let _ = match contents {
                    Ok(Some(text)) => files::replace(&self.last_good, text.as_bytes()),
                    _ => fs::remove_file(&self.last_good),
                };
                Safety { policy, fault: None }
            }
            Err(cause) => {
                let fault = self.broken(&cause);
                tracing::warn!("{}", fault.message);
                let policy = self
                    .compile(&source::read(&self.last_good))
                    .or_else(|_| self.compile(&Ok(None)));
                Safety { policy: policy.expect("the built-in rules compile"), fault: Some(fault) }
            }
        })
    }

    /// Returns how many rules there are afterwards. A broken file is left as it is.
    pub fn apply(&self, permit: Permit<Change>) -> Result<usize, Failure> {
        // Two approvals at once must not each write back the text that the other started from.
        static WRITING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
        let _writing = WRITING.lock();
        let path = &self.source.path;
        let rewritten = || {
            let contents = source::read(path);
            self.compile(&contents)?;
            let text = Document::rewrite(contents?.as_deref().unwrap_or("{}\n"), &permit.redeem())?;
            Ok((self.compile(&Ok(Some(text.clone())))?, text))
        };
        let (policy, text) = rewritten().map_err(|cause: String| self.broken(&cause))?;
        let missing_folder = path.parent().filter(|folder| !folder.exists());
        let written = missing_folder
            .map_or(Ok(()), files::private_dir)
            .and_then(|()| files::replace(path, text.as_bytes()));
        written.map_err(|error| {
            let message = format!("cannot write {}: {error}", path.display());
            Failure::new(
                Code::StorageFailed,
                message,
                "Check its permissions and the free disk space",
            )
        })?;
        self.current();
        Ok(policy.rules().count())
    }

    fn compile(&self, contents: &Contents) -> Result<Arc<Policy>, String> {
        let document = contents.as_ref()?.as_deref().map(Document::parse).transpose()?;
        Policy::new(&document.unwrap_or_default(), &self.own_files).map(Arc::new)
    }

    fn broken(&self, cause: &str) -> Failure {
        Failure::new(
            Code::PolicyInvalid,
            format!("{} is broken: {cause}", self.source.path.display()),
            "The person must mend it; until then its last good version holds, and every command asks",
        )
    }
}
