//! `cargo +nightly fuzz run judge`: no text makes the judge panic or hang, or hides a forbidden
//! command that stands before it, even under a grant. Nothing is ever run.

#![no_main]

use std::path::{Path, PathBuf};

use termgate::judging::{Circumstances, FileKind, Files, Places, Policy, Scope, Syntax};
use termgate_proto::values::Level;

struct NoFiles;

impl Files for NoFiles {
    fn resolve(&self, _: &Path) -> Option<PathBuf> {
        None
    }

    fn link(&self, _: &Path) -> Option<PathBuf> {
        None
    }

    fn list(&self, _: &Path) -> Option<Vec<(String, FileKind)>> {
        None
    }
}

libfuzzer_sys::fuzz_target!(|command: &str| {
    let policy = Policy::built_in(Places { home: "/home/u".into(), ..Places::default() });
    let syntax = [Syntax::Bash, Syntax::Zsh, Syntax::Sh, Syntax::Fish][command.len() % 4];
    let work = Path::new("/home/u/work");
    let grants = [Scope::EditAndRun { folder: work.into() }];
    let given = Circumstances { grants: &grants, ..Circumstances::new(syntax, Some(work)) };
    let verdict = policy.judge(&format!("killall x\n{command}"), &given, &NoFiles);
    assert_eq!(verdict.level, Level::Forbidden);
});
