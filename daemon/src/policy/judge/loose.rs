//! Programs that hold a command somewhere in their arguments. It is not followed, only
//! searched for what is forbidden.

use termgate_proto::values::Level;

use super::command::{Call, bare_name};
use super::scope::{Flow, Input, Scope, Word, line};
use super::shells::is_shell;
use super::{Judge, key};

const LOOSE: &[&str] = &[
    "sudo",
    "doas",
    "su",
    "pkexec",
    "run0",
    "runuser",
    "watch",
    "parallel",
    "ssh",
    "script",
    "flock",
    "strace",
    "ltrace",
    "ionice",
    "taskset",
    "chroot",
    "nsenter",
    "unshare",
    "caffeinate",
    "arch",
    "xcrun",
    "tmux",
    "screen",
    "at",
    "alias",
    "trap",
    "fish",
    "pwsh",
    "csh",
    "tcsh",
    "entr",
    "nix-shell",
    "hyperfine",
    "systemd-run",
    "osascript",
    "fd",
    "fdfind",
];

/// Programs that are loose only with one of these subcommands.
const LOOSE_SUBCOMMANDS: &[&str] = &[
    "docker exec",
    "podman exec",
    "kubectl exec",
    "git bisect",
    "docker compose",
    "direnv exec",
    "mise exec",
];

/// These run the command that follows their subcommand.
const RUNNERS: &[&str] = &[
    "uv run",
    "poetry run",
    "pipenv run",
    "pdm run",
    "conda run",
    "bundle exec",
    "npm exec",
    "pnpm exec",
    "yarn exec",
];

impl Judge<'_> {
    /// Returns whether the program is one, and so is no wrapper to be followed.
    pub(super) fn loose_wrapper(&mut self, bare: &str, call: &Call) -> bool {
        let Call { arguments, scope, text, io, .. } = *call;
        let first = arguments.first().map_or("", |word| &word.text);
        let with_subcommand = format!("{bare} {first}");
        if RUNNERS.contains(&&*with_subcommand) || bare == "npx" {
            self.command_among(&arguments[usize::from(bare != "npx")..], call);
            return true;
        }
        if matches!(bare, "sudo" | "doas" | "pkexec" | "run0") {
            self.command_among(arguments, call);
        }
        if bare == "git" {
            // As in `-c alias.x='!…'` and `rebase --exec …`.
            let has_script =
                |pair: &&[Word]| ["-c", "-x", "--exec"].iter().any(|option| pair[0].is(option));
            if let Some(at) = arguments.iter().position(|word| word.is("foreach")) {
                self.rough(&line(&arguments[at..]), scope);
            }
            arguments
                .windows(2)
                .filter(has_script)
                .for_each(|pair| self.rough(&pair[1].text, scope));
        }
        let is_interpreter = matches!(
            bare.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'),
            "python" | "perl" | "ruby" | "node" | "php"
        );
        let runs_code = is_interpreter
            && starts_programs(text)
            && arguments
                .iter()
                .any(|word| ["-c", "-e", "-E", "-r"].iter().any(|option| word.is(option)));
        if is_interpreter
            && self.given.stdin.is_some()
            && arguments.iter().all(|word| word.text.starts_with('-'))
            && let Some(code) = self.code_from(&io.input).filter(|code| starts_programs(code))
        {
            self.rough(&code, scope);
        }
        let only_finds = bare.starts_with("fd")
            && !arguments.iter().any(|word| word.is_option() && word.text.contains(['x', 'X']));
        let is_loose = LOOSE.contains(&bare) && !only_finds
            || LOOSE_SUBCOMMANDS.contains(&&*with_subcommand)
            || runs_code;
        if is_loose {
            self.rough(&line(arguments), scope);
            let hands_on_input = arguments.iter().any(|word| is_shell(&bare_name(&word.text)))
                || matches!(bare, "fish" | "csh" | "tcsh" | "pwsh");
            if hands_on_input && matches!(io.input, Input::Pipe(_)) {
                self.raise("pipe-to-shell", text);
            }
            if (hands_on_input
                || matches!(bare, "su" | "sudo" | "ssh" | "at") && arguments.len() < 2)
                && let Some(code) = self.code_from(&io.input)
            {
                self.rough(&code, scope);
            }
        }
        is_loose
    }

    /// Looks for a forbidden command after a program's own options.
    fn command_among(&mut self, rest: &[Word], &Call { text, scope, io, .. }: &Call) {
        // Its options may take values, so the command may start after any of them.
        let after_option = |at: &usize| {
            !rest[*at].is_option()
                && (*at == 0
                    || rest[0].is_option()
                        && (rest[at - 1].is_option() || *at > 1 && rest[at - 2].is_option()))
        };
        for at in (0..rest.len()).filter(after_option).take(4) {
            let is_script = at > 0 && rest[at - 1].is("-c");
            self.only_forbidden(text, scope, |judge| match is_script {
                true => judge.script(&rest[at].text, scope, io),
                false => judge.command(&rest[at..], scope, io),
            });
        }
    }

    /// Keeps only what `work` finds forbidden, so that the person's rule for the whole can vouch for it.
    fn only_forbidden(&mut self, text: &str, scope: &Scope, work: impl FnOnce(&mut Self) -> Flow) {
        let before = self.parts.len();
        let unvouched = self.unvouched.take();
        self.nested(text, scope, work);
        self.unvouched = unvouched;
        for part in self.parts.split_off(before) {
            match part.level {
                Level::Forbidden => self.parts.push(part),
                _ => drop(self.noted.remove(&key(&part))),
            }
        }
    }
}

pub fn holds_a_command(bare: &str, first: &str) -> bool {
    let with_subcommand = format!("{bare} {first}");
    bare == "npx"
        || LOOSE.contains(&bare)
        || LOOSE_SUBCOMMANDS.iter().chain(RUNNERS).any(|known| *known == with_subcommand)
}

fn starts_programs(code: &str) -> bool {
    ["system", "subprocess.", "exec", "popen", "spawn", "`"].iter().any(|call| code.contains(call))
}
