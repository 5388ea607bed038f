//! What every earlier release offered and stored must go on working. Each has a folder in
//! `tests/releases/`, which `record.py` there wrote with that release's binaries.

mod help;
mod interface;
mod state;
mod transplant;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;

const RELEASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/releases");

struct Release(PathBuf);

impl Release {
    fn all() -> Vec<Self> {
        let paths = fs::read_dir(RELEASES).unwrap().map(|entry| entry.unwrap().path());
        let is_version = |path: &PathBuf| {
            path.file_name().unwrap().to_string_lossy().starts_with(|c: char| c.is_ascii_digit())
        };
        let releases: Vec<_> = paths.filter(is_version).map(Self).collect();
        assert!(!releases.is_empty());
        releases
    }

    fn record_this_build(scratch: &Path) -> Self {
        let binaries = Path::new(env!("CARGO_BIN_EXE_termgate")).parent().unwrap();
        let recorded = Command::new("python3")
            .args(["-B", &format!("{RELEASES}/record.py")])
            .args([binaries, &scratch.join("release"), &scratch.join("world")])
            .output()
            .unwrap();
        assert!(recorded.status.success(), "{}", String::from_utf8_lossy(&recorded.stderr));
        Self(scratch.join("release"))
    }

    fn text(&self, name: &str) -> String {
        println!("reading {}", self.0.join(name).display());
        fs::read_to_string(self.0.join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap()
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

#[test]
fn nothing_that_a_release_offered_has_gone_or_become_stricter() {
    let scratch = tempfile::tempdir_in("/tmp").unwrap();
    let now = Release::record_this_build(scratch.path());
    for then in Release::all() {
        let breaks = [
            interface::broken_tools(&then.json("tools.json"), &now.json("tools.json")),
            interface::broken_results(&then.json("results.json"), &now.json("results.json")),
            help::broken(&then.text("help.txt"), &now.text("help.txt")),
        ];
        assert_eq!(breaks.concat(), [""; 0], "since {}", then.0.display());
    }
    // So that the next release's recording is known to be usable before it is needed.
    state::means_the_same(&now);
}

#[test]
fn a_releases_state_opens_whole_long_afterwards() {
    Release::all().iter().for_each(state::opens_whole);
}

#[test]
fn a_releases_state_means_the_same_straight_after_an_upgrade() {
    Release::all().iter().for_each(state::means_the_same);
}
