//! `cargo +nightly fuzz run judge`: no text makes the judge panic or hang, or hides a forbidden
//! command that stands before it. Nothing is ever run.

#![no_main]

use std::path::{Path, PathBuf};

use termgate::judging::{FileKind, Files, Places, Policy, Setting, Syntax};
use termgate_proto::values::Level;

struct NoFiles;

impl Files for NoFiles {
    fn resolve(&self, _: &Path) -> Option<PathBuf> {
        None
    }

    fn list(&self, _: &Path) -> Option<Vec<(String, FileKind)>> {
        None
    }
}

libfuzzer_sys::fuzz_target!(|command: &str| {
    let policy = Policy::built_in(Places { home: "/home/u".into(), own_folders: Vec::new() });
    let syntax = [Syntax::Bash, Syntax::Zsh, Syntax::Sh, Syntax::Fish][command.len() % 4];
    let setting = Setting { syntax, cwd: Some(Path::new("/home/u/work")), files: &NoFiles };
    assert_eq!(policy.judge(&format!("killall x\n{command}"), setting).level, Level::Forbidden);
});
