//! Where things are for this person.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Context;
use termgate_proto::paths::Paths;

use super::tool;
use crate::os::Platform;

pub struct Machine {
    pub platform: Platform,
    pub home: PathBuf,
    pub paths: Paths,
    /// This `termgate`.
    pub program: PathBuf,
}

/// Environment variables, by name.
pub type Variables = Vec<(&'static str, String)>;

impl Machine {
    pub fn current(paths: &Paths) -> anyhow::Result<Self> {
        let home = env::home_dir().filter(|home| home.is_absolute());
        Ok(Self {
            platform: Platform::current(),
            home: home.context("the home folder is unknown; set HOME to an absolute path")?,
            paths: paths.clone(),
            program: lasting_name(env::current_exe()?.canonicalize()?),
        })
    }

    pub fn shim(&self) -> anyhow::Result<PathBuf> {
        let siblings = [self.program.clone(), self.program.canonicalize()?]
            .map(|program| program.with_file_name("termgate-mcp"));
        let sibling = siblings.into_iter().find(|shim| tool::is_executable(shim));
        sibling.or_else(|| tool::on_path("termgate-mcp").next()).with_context(|| {
            format!(
                "termgate-mcp is neither beside {} nor on PATH; install both programs",
                self.program.display()
            )
        })
    }

    /// `TERMGATE_HOME`, made absolute, if it is set.
    pub fn termgate_home(&self) -> anyhow::Result<Option<String>> {
        let is_set = env::var_os("TERMGATE_HOME").is_some_and(|dir| !dir.is_empty());
        is_set.then(|| text(&self.paths.state_dir)).transpose()
    }

    /// `TERMGATE_HOME` and those of `names` that are set, for a daemon that will not inherit them.
    pub fn variables(&self, names: &[&'static str]) -> anyhow::Result<Variables> {
        let is_usable = |value: &String| !value.is_empty() && !value.contains(char::is_control);
        let inherited =
            names.iter().filter_map(|&name| Some((name, env::var(name).ok().filter(is_usable)?)));
        Ok(inherited.chain(self.termgate_home()?.map(|dir| ("TERMGATE_HOME", dir))).collect())
    }

    /// The folder that `variable` names, or else `default` in the home folder.
    pub fn folder(&self, variable: &str, default: &str) -> PathBuf {
        let named = env::var_os(variable).map(PathBuf::from).filter(|dir| dir.is_absolute());
        named.unwrap_or_else(|| self.home.join(default))
    }

    /// Where desktop applications keep their settings.
    pub fn settings_folder(&self) -> PathBuf {
        match self.platform {
            Platform::Linux => self.folder("XDG_CONFIG_HOME", ".config"),
            Platform::MacOs => self.home.join("Library/Application Support"),
        }
    }
}

/// A package manager's link on PATH outlives the versioned folder that it points into.
fn lasting_name(program: PathBuf) -> PathBuf {
    let is_same = |link: &PathBuf| link.canonicalize().is_ok_and(|target| target == program);
    tool::on_path("termgate").find(is_same).unwrap_or(program)
}

/// A path as a settings file can hold it.
pub fn text(path: &Path) -> anyhow::Result<String> {
    let text = path.to_str().filter(|text| !text.contains(char::is_control));
    text.map(String::from).with_context(|| {
        format!("{path:?} is not plain UTF-8 text, which settings files need; use another folder")
    })
}
