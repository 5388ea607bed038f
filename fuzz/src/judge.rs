//! No text hides a forbidden command that stands before it, even under a grant, or makes a command
//! that asks safe. Nothing is ever run.

use std::path::{Path, PathBuf};

use termgate::judging::{Circumstances, FileKind, Files, Places, Policy, Scope, Syntax};
use termgate_proto::values::Level;

use crate::Dice;

#[rustfmt::skip]
const SCRAPS: &[&str] = &[
    " ", "\n", ";", "|", "&", "&&", "||", "'", "\"", "`", "\\", "$", "$(", "(", ")", "{ ", "}", "${", "$((", "))", "[[ ", " ]]",
    "<", ">", "<(", "<<E\n", "\nE\n", "<<<", "#", "*", "~", "=", "!", "..", "/", ",", "$'", "x", "é", " -c ", " -i ",
    "ls ", "cat ", "echo ", "cd ", "env ", "sh ", "eval ", "xargs ", "find . -exec ", "sed ", "awk ", "git log ", "mv ",
    "if ", "; then ", "; fi", "for x in ", "; do ", "; done", "case x in ", ";; esac",
];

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

pub fn check(dice: &mut Dice) {
    let policy = Policy::built_in(Places { home: "/home/u".into(), ..Places::default() });
    let syntax = dice.pick(&[Syntax::Bash, Syntax::Zsh, Syntax::Sh, Syntax::Fish]);
    let most = dice.pick(&[6, 16, 256]);
    let text = dice.text(most, SCRAPS);
    let work = Path::new("/home/u/work");
    let level = |first_line: &str, grants: &[Scope]| {
        let given = Circumstances { grants, ..Circumstances::new(syntax, Some(work)) };
        policy.judge(&format!("{first_line}\n{text}"), &given, &NoFiles).level
    };
    let grants = [Scope::EditAndRun { folder: work.into() }];
    assert_eq!(level("killall x", &grants), Level::Forbidden, "{syntax:?} {text:?}");
    assert_ne!(level("pip install x", &grants), Level::Safe, "{syntax:?} {text:?}");
    let is_forbidden = |grants| level("pwd", grants) == Level::Forbidden;
    assert_eq!(is_forbidden(&grants), is_forbidden(&[]), "{syntax:?} {text:?}");
}
