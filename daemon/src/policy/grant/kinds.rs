//! Which commands can be granted with `…`, which only word for word, and which not at all.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::policy::builtin::Options;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Kind {
    /// Each is granted by itself. `python` stands for any version.
    pub commands: Vec<String>,
    /// `:` marks one whose value may be attached, as in `-j4`.
    options: Options,
    pub no_operands: bool,
    /// It is a test runner, so a grant to run a folder's code covers it.
    pub tests: bool,
    /// Its operands are Python names, which it imports.
    pub imports: bool,
    /// It runs nothing that a grant could have edited.
    pub inert: bool,
}

pub static KINDS: LazyLock<Vec<Kind>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        kind: Vec<Kind>,
    }
    toml::from_str::<File>(include_str!("kinds.toml")).expect("the tests load this file").kind
});

/// Each can be granted with a script, and never without one.
const INTERPRETERS: &str = "bash dash node perl php pypy python ruby sh zsh";

/// Other interpreters, what changes files or ends processes, and what changes the shell itself.
/// Wrappers and the programs that have a safe rule are known from their own tables.
const NEVER: &str = "bun deno expect irb ipython julia lua luajit nodejs nu powershell r rscript tclsh xonsh \
    chflags chgrp chmod chown cp dd ed ex gdd grm install ln mkdir mv patch rm rmdir rsync scp sftp shred srm \
    tar tee touch trash truncate unlink unzip crontab diskutil kill launchctl mkfs open pkill systemctl xdg-open \
    sudoedit termgate . autoload bind bindkey emulate enable eval fc hash let mapfile popd printenv pushd \
    readarray set setopt shopt source ulimit umask unalias unset unsetopt zmodload";

/// Beyond `kinds.toml`, only these of git's can be granted. Many others can discard work.
const GIT_SUBCOMMANDS: &[&str] = &["fetch", "pull", "push"];

/// What a script that runs tests is called, without its extension.
const TEST_SCRIPTS: &[&str] = &["pytest", "run-tests", "run_tests", "runtests", "test", "tests"];

/// Without its folder, case or version.
fn family(program: &str) -> String {
    let name = program.rsplit('/').next().unwrap_or_default().to_lowercase();
    match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "" => name,
        stem => stem.into(),
    }
}

/// The kind that `words` start with, and how many of them name it.
pub fn find(words: &[String]) -> Option<(&'static Kind, usize)> {
    let names = |command: &String| {
        let mut pairs = command.split(' ').enumerate();
        pairs.all(|(at, name)| {
            words
                .get(at)
                .is_some_and(|word| word == name || at == 0 && name == "python" && is_python(word))
        })
    };
    KINDS.iter().find_map(|kind| {
        Some((kind, kind.commands.iter().find(|command| names(command))?.split(' ').count()))
    })
}

pub fn is_python(program: &str) -> bool {
    matches!(&*family(program), "python" | "pypy")
}

pub fn is_interpreter(program: &str) -> bool {
    INTERPRETERS.split(' ').any(|name| name == family(program))
}

pub fn is_never_granted(program: &str, first_argument: &str) -> bool {
    let family = family(program);
    is_interpreter(program)
        || NEVER.split(' ').any(|name| name == family)
        || family == "git" && !GIT_SUBCOMMANDS.contains(&first_argument)
}

/// How many arguments it takes to make the script run tests, if it does.
pub fn runs_tests(script: &std::path::Path, arguments: &[String]) -> Option<usize> {
    match script.file_stem()?.to_str()? {
        name if TEST_SCRIPTS.contains(&name) => Some(0),
        "manage" | "gradlew" if arguments.first()? == "test" => Some(1),
        _ => None,
    }
}

impl Kind {
    /// The value that is attached to `option`, or an empty one. `None` if it is not listed.
    pub fn permits<'a>(&self, option: &'a str) -> Option<&'a str> {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        if option == "--" || self.options.has(name) {
            return Some(value);
        }
        for (at, letter) in option.char_indices().skip(1) {
            if !self.options.0.get(&format!("-{letter}"))?.is_empty() {
                return Some(&option[at + letter.len_utf8()..]);
            }
        }
        Some("")
    }
}
