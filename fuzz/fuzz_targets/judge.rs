//! `cargo +nightly fuzz run judge`: no text makes the judge panic or hang, or hides a forbidden
//! command that stands before it. Nothing is ever run.

#![no_main]

use std::path::{Path, PathBuf};

use termgate::judging::{Circumstances, FileKind, Files, Places, Policy, Syntax};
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
    let given = Circumstances::new(syntax, Some(Path::new("/home/u/work")));
    let verdict = policy.judge(&format!("killall x\n{command}"), &given, &NoFiles);
    assert_eq!(verdict.level, Level::Forbidden);
});
