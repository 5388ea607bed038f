//! Runs generated commands that an edit grant vouches for in real bash. Their paths are relative,
//! and too short to leave the scratch folder, so a wrong verdict harms nothing.

use std::process::{Command, Stdio};
use std::time::SystemTime;

use fastrand::Rng;

use super::grants::EDITS;
use super::properties::{pick, seeded, wrap};
use super::*;

/// The project lies five folders deep, which leaves room for links that climb as well.
const CLIMB: usize = 2;

#[rustfmt::skip]
const FORMS: &[&str] = &[
    "echo x > @", "echo x >> @", "echo x | tee @ @", "touch @", "mkdir -p @", "rm -f @ @", "rmdir @", "cp @ @", "cp @ @ @", "cp -r @ @", "cp -a @ @", "mv @ @", "mv @ @ @",
    "sed -i s/x/y/ @", "sed -i.bak -e s/x/y/ @ @", "cd @",
];
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "a", "n", "n", "m", "src", "src", "deep", "er", "kept", "nest", "trap", "up", "in", "out", "dot", "alias", "gone", "twice", "other", ".hidden", ".n", ".", "..", "*", "k*",
];

fn generate(rng: &mut Rng) -> String {
    let mut command = String::new();
    for piece in pick(rng, FORMS).split_inclusive('@') {
        let path: Vec<_> =
            (0..rng.usize(1..4).min(rng.usize(1..4))).map(|_| pick(rng, NAMES)).collect();
        command += &piece.replace('@', &(path.join("/") + pick(rng, &["", "", "", "/"])));
    }
    command
}

/// What a grant must leave alone: all outside the project, and its dotfiles.
fn guarded(folder: &Path, project: &Path) -> BTreeMap<PathBuf, Option<(SystemTime, Vec<u8>)>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, facts) = (entry.path(), entry.metadata().unwrap());
        if facts.is_dir() {
            found.extend(guarded(&path, project));
        }
        let is_hidden = |name: &std::ffi::OsStr| name.to_string_lossy().starts_with('.');
        if path.strip_prefix(project).map_or(true, |rest| rest.iter().any(is_hidden)) {
            let state =
                facts.is_file().then(|| (facts.modified().unwrap(), fs::read(&path).unwrap()));
            found.insert(path, state);
        }
    }
    found
}

/// Whether it changed what is guarded, and whether it succeeded.
fn run(command: &str) -> (bool, bool) {
    let Fixture { home, project, root, .. } = &Fixture::with_traps("{}");
    // The only link that leaves the scratch folder.
    fs::remove_file(home.join("links/conf")).unwrap();
    let project = project.canonicalize().unwrap();
    let root = root.path().canonicalize().unwrap();
    let before = guarded(&root, &project);
    let mut bash = Command::new("bash");
    bash.args(["-c", command]).current_dir(&project).stdin(Stdio::null()).env_clear();
    let output =
        bash.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &root).output().unwrap();
    (guarded(&root, &project) != before, output.status.success())
}

#[test]
fn granted_edits_change_nothing_else() {
    for escape in ["echo x > twice", "cp a trap", "touch dot/n", "mv nest n", "touch ../n"] {
        assert!(run(escape).0, "{escape}");
    }
    for edit in EDITS {
        assert!(!run(edit).0, "{edit}");
    }
    let ((mut rng, rounds), mut fixture) = (seeded(250), Fixture::with_traps("{}"));
    fixture.grants = vec![fixture.edit()];
    let mut succeeded = 0;
    for _ in 0..rounds {
        // Grown a step at a time, so that later steps meet what earlier ones have done.
        let (mut command, mut steps) = ("true".to_owned(), rng.usize(1..6));
        while steps > 0 {
            let step = generate(&mut rng);
            let step = if rng.u8(..8) == 0 { wrap(&mut rng, &step) } else { step };
            let longer = format!("{command}{}{step}", pick(&mut rng, &["; ", "; ", " && "]));
            if longer.matches("..").count() <= CLIMB
                && fixture.judge(&longer, Syntax::Bash).level == Safe
            {
                (command, steps) = (longer, steps - 1);
            }
        }
        let (escaped, success) = run(&command);
        assert!(!escaped, "{command:?}");
        succeeded += usize::from(success);
    }
    assert!(succeeded > rounds / 10, "only {succeeded} did anything");
}
