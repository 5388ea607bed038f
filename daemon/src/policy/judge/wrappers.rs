//! Programs that run another command. That command is judged by itself.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use termgate_proto::args::MAX_COMMAND_BYTES;
use termgate_proto::values::Level;

use super::command::{Call, Objection, bare_name};
use super::operands::{self, Parsed};
use super::scope::{Flow, Input, Io, Scope, Value, Word, line};
use super::{Judge, key, too_long};
use crate::policy::Syntax;
use crate::policy::builtin::Options;

/// Each wrapper's harmless options. Only those in `safe.toml` can be safe themselves.
static OPTIONS: LazyLock<HashMap<&str, Options>> = LazyLock::new(|| {
    let table = [
        ("env", "-i -u: --ignore-environment --unset:"),
        (
            "command builtin exec nohup setsid busybox noglob nocorrect coproc not and or begin chronic unbuffer",
            "-p",
        ),
        (
            "timeout gtimeout",
            "-v -k: -s: --verbose --foreground --preserve-status --kill-after: --signal:",
        ),
        ("nice", "-# -n: --adjustment:"),
        ("time", "-l -p -v -f:"),
        ("stdbuf", "-e: -i: -o:"),
        (
            "xargs",
            "-0 -r -t -x -d: -I: -L: -n: -P: -s: --no-run-if-empty --null --verbose --max-args: --max-procs:",
        ),
        ("sh bash zsh dash ksh ash", "-c -e -f -l -u -o: --login --noprofile --norc"),
    ];
    table
        .into_iter()
        .flat_map(|(names, options)| {
            names.split(' ').map(move |name| (name, options.to_owned().into()))
        })
        .collect()
});

/// Programs whose arguments hold a command somewhere, in a form that is not worth following.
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
/// The same, after one of these subcommands.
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

/// `None` as the objection means that the wrapper itself does nothing.
type Wrapped = (Flow, Option<Objection>);

impl Judge<'_> {
    /// `None` if the program is no wrapper, or is better judged as an ordinary one.
    pub(super) fn wrapper(&mut self, bare: &str, call: &Call) -> Option<Wrapped> {
        let Call { arguments, scope, text, io, .. } = *call;
        let first = arguments.first().map_or("", |word| &word.text);
        let with_subcommand = format!("{bare} {first}");
        if RUNNERS.contains(&&*with_subcommand) || bare == "npx" {
            self.command_among(&arguments[usize::from(bare != "npx")..], call);
            return None;
        }
        if matches!(bare, "sudo" | "doas" | "pkexec" | "run0") {
            self.command_among(arguments, call);
        }
        if bare == "git" {
            // As in `-c alias.x='!…'` and `rebase --exec …`.
            let holds_a_command =
                |pair: &&[Word]| ["-c", "-x", "--exec"].iter().any(|option| pair[0].is(option));
            if let Some(at) = arguments.iter().position(|word| word.is("foreach")) {
                self.rough(&line(&arguments[at..]), scope);
            }
            arguments
                .windows(2)
                .filter(holds_a_command)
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
        if LOOSE.contains(&bare) && !only_finds
            || LOOSE_SUBCOMMANDS.contains(&&*with_subcommand)
            || runs_code
        {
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
            return None;
        }
        if matches!(bare, "." | "source") {
            self.script_source(arguments.first(), call);
            return None;
        }
        if bare == "eval" {
            return Some(self.evaluate(arguments, scope, self.syntax, call));
        }
        if bare == "command" && matches!(first, "-v" | "-V") || first == "--version" {
            return None;
        }
        let parsed = match operands::parse(OPTIONS.get(bare)?, arguments, true) {
            Ok(parsed) => parsed,
            Err(objection) => {
                self.rough(&line(arguments), scope);
                self.unknown_arguments(bare, call);
                if is_shell(bare) {
                    self.script_source(None, call);
                }
                // A part of its own, which no rule for the wrapper can vouch for.
                self.ask(text, objection.clone());
                return Some((Flow::stay(scope), Some(objection)));
            }
        };
        let mut inner: Vec<Word> = parsed.operands.iter().map(|&word| word.clone()).collect();
        let (mut io, mut objection) = (io.clone(), None);
        match bare {
            _ if is_shell(bare) => return Some(self.shell(bare, &parsed, &inner, call)),
            "env" => {
                let count =
                    inner.iter().take_while(|word| word.text.contains('=') && !word.splits).count();
                for word in inner.drain(..count) {
                    let (name, value) = word.text.split_once('=').unwrap_or_default();
                    self.environment(name, &Word { text: value.into(), ..word.clone() });
                }
                if inner.is_empty() {
                    return Some((
                        Flow::stay(scope),
                        Some("prints the environment, which may hold secrets".into()),
                    ));
                }
            }
            "timeout" | "gtimeout" if inner.first().is_some_and(Word::is_known) => {
                drop(inner.remove(0))
            }
            "xargs" => {
                // In GNU's, a later -L or -n cancels -I.
                if parsed.value("-I").is_some()
                    && ["-L", "-n", "--max-args"].iter().any(|name| parsed.value(name).is_some())
                {
                    objection = Some(
                        "mixes -I with a count, which versions of xargs treat differently".into(),
                    );
                }
                if inner.len() == 2 && is_shell(&bare_name(&inner[0].text)) && inner[1].is("-c") {
                    self.raise("pipe-to-shell", text);
                }
                inner = xargs_command(&parsed, inner, &io.input);
                io.input = Input::File;
            }
            _ => {}
        }
        let flow = self
            .nested(text, scope, |judge| judge.command(&inner, scope, &io))
            .unwrap_or_else(|| Flow::stay(scope));
        // Whether `command cd` moves the shell depends on the shell.
        Some((Flow::printing(&scope.or(&flow.either()), flow.output), objection))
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

    /// The text that a program reads as code, if that is known and can be judged.
    fn code_from(&mut self, input: &Input) -> Option<Rc<str>> {
        let Input::Text(code) = input else { return None };
        if code.len() > MAX_COMMAND_BYTES {
            self.note(too_long(code));
            return None;
        }
        self.spend(code.len() / 16).then(|| code.clone())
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

    fn shell(&mut self, name: &str, parsed: &Parsed, operands: &[Word], call: &Call) -> Wrapped {
        let has_script = parsed.options.iter().any(|(option, ..)| option == "-c");
        let Some((script, parameters)) = operands.split_first().filter(|_| has_script) else {
            self.script_source(operands.first(), call);
            self.unknown_arguments(name, call);
            return (Flow::stay(call.scope), Some("runs a script that termgate cannot see".into()));
        };
        let mut scope = call.scope.without_variables();
        for (number, word) in parameters.iter().take_while(|word| !word.splits).take(10).enumerate()
        {
            scope.set(&number.to_string(), word.clone());
        }
        let syntax = match name {
            "bash" => Syntax::Bash,
            "zsh" => Syntax::Zsh,
            _ => Syntax::Sh,
        };
        let (flow, objection) = self.evaluate(std::slice::from_ref(script), &scope, syntax, call);
        let setting = parsed
            .options
            .iter()
            .filter(|(option, ..)| option == "-o")
            .filter_map(|(.., value)| value.as_ref());
        let odd = setting
            .into_iter()
            .find(|value| !["pipefail", "errexit", "nounset"].iter().any(|name| value.is(name)));
        let objection =
            objection.or(odd.map(|value| format!("sets the shell option {}", value.text)));
        (Flow::printing(call.scope, flow.output), objection)
    }

    /// Runs `words` as a script.
    fn evaluate(&mut self, words: &[Word], scope: &Scope, syntax: Syntax, call: &Call) -> Wrapped {
        if words.iter().any(|word| word.value == Value::Downloaded) {
            self.raise("pipe-to-shell", call.text);
        }
        let outer = std::mem::replace(&mut self.syntax, syntax);
        let flow = self.script(&line(words), scope, call.io);
        self.syntax = outer;
        let unknown = words.iter().any(|word| word.value != Value::Exact);
        if unknown {
            self.give_up(&line(words), "is run, but cannot be known in advance", scope);
        }
        (flow, None)
    }

    /// A shell is about to read a script from `file`, or else from its input.
    fn script_source(&mut self, file: Option<&Word>, call: &Call) {
        let is_sourced = matches!(call.program, "." | "source");
        let reads_input = !is_sourced || file.is_some_and(|file| file.is("/dev/stdin"));
        if file.is_some_and(|file| file.value == Value::Downloaded)
            || reads_input && matches!(call.io.input, Input::Pipe(_))
        {
            self.raise("pipe-to-shell", call.text);
        }
        if reads_input && let Some(script) = self.code_from(&call.io.input) {
            self.script(&script, call.scope, &Io::default());
        }
    }
}

/// Whether the program, with this first argument, runs a command that it is given.
pub fn runs_another(bare: &str, first: &str) -> bool {
    let with_subcommand = format!("{bare} {first}");
    OPTIONS.contains_key(bare)
        || bare == "npx"
        || LOOSE.contains(&bare)
        || LOOSE_SUBCOMMANDS.iter().chain(RUNNERS).any(|known| *known == with_subcommand)
}

fn starts_programs(code: &str) -> bool {
    ["system", "subprocess.", "exec", "popen", "spawn", "`"].iter().any(|call| code.contains(call))
}

fn is_shell(name: &str) -> bool {
    matches!(name, "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash")
}

/// The command with the words that xargs adds from its input.
fn xargs_command(parsed: &Parsed, mut command: Vec<Word>, input: &Input) -> Vec<Word> {
    if command.is_empty() {
        command.push(Word::exact("echo"));
    }
    let value = if let Input::Pipe(value) = input { value.clone() } else { Value::Unknown };
    // With another delimiter, a name would come apart into pieces that are no longer names.
    let value =
        if parsed.value("-d").is_some_and(|delimiter| !matches!(&*delimiter.text, "\n" | "\\n")) {
            Value::Unknown
        } else {
            value
        };
    match parsed.value("-I") {
        Some(mark) => {
            for word in command.iter_mut().filter(|word| word.text.contains(&mark.text)) {
                word.value = if word.text == mark.text { value.clone() } else { Value::Unknown };
            }
        }
        None => command.push(Word { text: "…".into(), value, splits: true }),
    }
    command
}
