//! Judges one simple command. The first of these decides: a forbidden rule; a rule of the
//! person's that asks; one of theirs that vouches for it; a built-in safe rule; a grant; asking.

use std::path::Path;

use termgate_proto::values::Level;
use unicode_normalization::UnicodeNormalization;

use super::Judge;
use super::paths::Use;
use super::scope::{Flow, Input, Io, Scope, Value, Word, line};
use crate::policy::builtin::{self, Builtin, Check, Options};
use crate::policy::{Origin, Part, Rule};

/// A program in one of these is the one that its name says.
const SYSTEM_FOLDERS: &[&str] =
    &["/bin", "/usr/bin", "/sbin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"];

/// Why a safe rule does not cover a command. It completes a sentence that starts with the command.
pub type Objection = String;

pub struct Call<'a> {
    /// As it would be found on PATH, for rules that vouch. A path elsewhere stays a path.
    pub program: &'a str,
    pub arguments: &'a [Word],
    pub text: &'a str,
    pub scope: &'a Scope,
    pub io: &'a Io,
}

/// The program's name for stricter rules: no folder, no case, and no zsh `=`.
pub fn bare_name(program: &str) -> String {
    program.rsplit('/').next().unwrap_or_default().trim_start_matches('=').to_lowercase()
}

impl Judge<'_> {
    pub(super) fn command(&mut self, words: &[Word], scope: &Scope, io: &Io) -> Flow {
        let text = line(words);
        let Some((name, arguments)) = words.split_first().filter(|_| self.spend(words.len()))
        else {
            return Flow::stay(scope);
        };
        if name.value != Value::Exact {
            self.ask(&text, "runs a program that cannot be known in advance");
            // As in `$(which rm) -r x` and `$SUDO rm -r x`, but not `$PYTHON -m pytest -k reboot`.
            self.rough(&name.text, scope);
            let guess =
                name.text.trim_end_matches([')', '`']).rsplit(' ').next().unwrap_or_default();
            if let Some(rule) = self
                .stricter_rule(&bare_name(guess), arguments, &text)
                .filter(|rule| rule.level > Level::Safe)
            {
                self.note(Part::by_rule(&text, rule));
            }
            if arguments.first().is_some_and(|first| !first.is_option()) {
                // It is only a guess, so no grant is offered for it.
                let unvouched = self.unvouched.take();
                self.nested(&text, scope, |judge| judge.command(arguments, scope, io));
                self.unvouched = unvouched;
            }
            if name.value == Value::Downloaded {
                self.raise("pipe-to-shell", &text);
            }
            return Flow::stay(scope);
        }
        let in_system_folder = Path::new(&name.text)
            .parent()
            .is_some_and(|folder| SYSTEM_FOLDERS.iter().any(|system| folder == Path::new(system)));
        let program = if in_system_folder {
            name.text.rsplit('/').next().unwrap_or_default()
        } else {
            &name.text
        };
        let call = Call { program, arguments, text: &text, scope, io };
        let bare = bare_name(program);

        // A strict rule that the person has made safe vouches no more widely than one of theirs.
        let is_plain = program == bare && arguments.iter().all(Word::is_known);
        let stricter = self
            .stricter_rule(&bare, arguments, &text)
            .filter(|rule| rule.level > Level::Safe || is_plain);
        let vouched = self.persons_safe_rule(&call);
        self.check_streams(&bare, &call);
        let (flow, understood) = match self.wrapper(&bare, &call) {
            Some((flow, objection)) => {
                let rule = builtin::for_program(program)
                    .iter()
                    .map(|(rule, _)| *rule)
                    .find(|rule| rule.check == Some(Check::Wrapper));
                (flow, objection.map_or_else(|| rule.ok_or_else(not_known), Err))
            }
            None => self.program(&bare, &call),
        };
        let built_in = understood.and_then(|rule| self.policy.in_force(rule).ok_or_else(not_known));
        let part = match (stricter, vouched, built_in) {
            (Some(rule), vouched, _) => Part {
                hidden_rule: vouched.filter(|_| rule.level > Level::Safe),
                ..Part::by_rule(&text, rule)
            },
            (None, _, Ok(rule)) if rule.level > Level::Safe => Part::by_rule(&text, rule),
            (None, Some(rule), Err(_)) => {
                self.may_read_any(&call);
                Part::by_rule(&text, rule)
            }
            (None, Some(rule), _) | (None, None, Ok(rule)) => Part::by_rule(&text, rule),
            (None, None, Err(objection)) => self.granted(Part::asks(&text, objection), &call),
        };
        self.note(part);
        flow
    }

    /// `asking`, unless a grant vouches for the call.
    fn granted(&mut self, asking: Part, call: &Call) -> Part {
        if !self.minds_grants() {
            return asking;
        }
        let deed = self
            .edit_deed(call)
            .or_else(|| self.run_deed(call).inspect(|_| self.may_read_any(call)));
        self.vouch(asking, deed)
    }

    /// Nobody knows which of its arguments it reads, or how deeply.
    fn may_read_any(&mut self, Call { arguments, scope, .. }: &Call) {
        for word in arguments.iter().filter(|word| !word.is_option() && !word.text.is_empty()) {
            if self.destinations(word, scope).iter().all(Option::is_some) {
                self.path(word, Use::Tree { follows_links: false }, scope);
            }
        }
    }

    /// The strictest rule against this program with these arguments, built in or the person's.
    pub(super) fn stricter_rule(&self, bare: &str, arguments: &[Word], text: &str) -> Option<Rule> {
        let own_arguments =
            if bare == "git" { &arguments[git_options(arguments).0..] } else { arguments };
        let applying = builtin::for_program(bare).iter().filter(|(rule, subcommand)| {
            match rule.level() {
                // One that the person has raised holds for its programs whatever their options.
                Level::Safe => {
                    self.policy.is_raised(rule)
                        && (rule.arguments.is_none()
                            || !subcommand.is_empty()
                            || rule.programs.len() == 1 && bare != "git")
                        && applies(rule, subcommand, own_arguments)
                }
                _ => applies(rule, subcommand, own_arguments),
            }
        });
        let built_in = applying.filter_map(|(rule, _)| self.policy.in_force(rule)).map(|rule| {
            // A level that the person has set is not for a host to lower.
            let is_lowered = self.given.allow_elevation
                && rule.is_against_elevation()
                && rule.origin == Origin::Builtin;
            if is_lowered { Rule { level: Level::RequiresApproval, ..rule } } else { rule }
        });
        let persons = (!self.policy.person.is_empty()).then(|| {
            let normal = |arguments| {
                format!("{bare} {}", line(arguments)).trim_end().nfkc().collect::<String>()
            };
            self.policy.persons_rule(
                Level::RequiresApproval..,
                &[text, &normal(arguments), &normal(own_arguments)],
            )
        });
        built_in.chain(persons.flatten().cloned()).max_by_key(|rule| rule.level)
    }

    fn persons_safe_rule(&self, call: &Call) -> Option<Rule> {
        // A word with a space in it must not pass for two, nor an unknown one for what it looks like.
        let quoted = |word: &Word| {
            if word.text.contains(char::is_whitespace) {
                format!("'{}'", word.text)
            } else {
                word.text.clone()
            }
        };
        let words = [Word::exact(call.program)].into_iter().chain(call.arguments.iter().cloned());
        let text = words
            .map(|word| word.is_known().then(|| quoted(&word)))
            .collect::<Option<Vec<_>>>()?
            .join(" ");
        self.policy.persons_rule(..=Level::Safe, &[&text]).cloned()
    }

    fn check_streams(&mut self, bare: &str, Call { text, io, .. }: &Call) {
        if io.output_is_piped && matches!(bare, "curl" | "wget") {
            self.raise(&format!("{bare}-pipe"), text);
        }
        if (io.output_is_piped || matches!(io.input, Input::Pipe(_)))
            && self.functions.iter().any(|name| name == bare)
        {
            self.raise("fork-bomb", text);
        }
    }

    /// A program that runs no other.
    fn program(&mut self, bare: &str, call: &Call) -> (Flow, Result<&'static Builtin, Objection>) {
        let (mut scope, mut arguments, mut objection) = (call.scope.clone(), call.arguments, None);
        if call.program == "git" {
            let (length, harmless) = git_options(arguments);
            for pair in arguments[..length].windows(2).filter(|pair| pair[0].is("-C")) {
                self.path(&pair[1], Use::Name, &scope);
                scope = scope.in_folders(self.destinations(&pair[1], &scope));
            }
            objection = (!harmless)
                .then(|| "gives git an option that can make it run other programs".into());
            arguments = &arguments[length..];
        }
        let rules = builtin::for_program(call.program)
            .iter()
            .filter(|(rule, _)| rule.level() == Level::Safe && rule.check != Some(Check::Wrapper));
        for (rule, subcommand) in rules.filter(|_| objection.is_none()).collect::<Vec<_>>() {
            let is_named = arguments.len() >= subcommand.len()
                && arguments.iter().zip(subcommand).all(|(word, name)| word.is(name));
            if !is_named {
                continue;
            }
            match self.permitted(
                rule,
                &Call { arguments: &arguments[subcommand.len()..], scope: &scope, ..*call },
            ) {
                Ok(flow) if call.program == "git" => {
                    return (Flow::printing(call.scope, flow.output), Ok(rule));
                }
                Ok(flow) => return (flow, Ok(rule)),
                // A list of whole forms has nothing useful to say about why.
                Err(_) if rule.arguments.is_some() => {}
                Err(why) => objection = objection.or(Some(why)),
            }
        }
        self.unknown_arguments(bare, call);
        let flow = match bare {
            "curl" | "wget" => Flow::printing(call.scope, Value::Downloaded),
            "cd" | "pushd" | "popd" => {
                self.change_folder(call.arguments.last().unwrap_or(&Word::unknown("")), call.scope)
            }
            _ => Flow::stay(call.scope),
        };
        (flow, Err(objection.unwrap_or_else(not_known)))
    }

    /// Any argument of a program that is not understood may be a file.
    pub(super) fn unknown_arguments(
        &mut self,
        bare: &str,
        Call { program, arguments, scope, .. }: &Call,
    ) {
        if program.contains('/') {
            self.path(&Word::exact(program), Use::Name, scope);
        }
        let last_operand = arguments.iter().rposition(|word| !word.is_option());
        let edits_in_place = bare == "sed"
            && arguments
                .iter()
                .any(|word| word.text.starts_with("-i") || word.text.starts_with("--in-place"));
        for (at, word) in arguments.iter().enumerate() {
            let follows = |is_it: fn(&str) -> bool| {
                at > 0 && arguments[at - 1].is_option() && is_it(&arguments[at - 1].text)
            };
            let is_message = bare == "git"
                && (follows(|option| option.ends_with('m') || option == "--message")
                    || word.text.starts_with("--message="));
            let is_target = Some(at) == last_operand || follows(|option| option == "-t");
            let written = bare == "tee"
                || edits_in_place
                || is_target && matches!(bare, "cp" | "mv" | "install" | "ln");
            if is_message || word.text.len() > 1024 {
                continue;
            }
            // As in `--file=PATH`, `@PATH`, `-iPATH` and `PATH:/in/container`.
            let attached = word.text.get(2..).filter(|_| word.is_option());
            let pieces =
                word.text.split(['=', '@', ':']).filter(|piece| piece.len() < word.text.len());
            for text in [&*word.text].into_iter().chain(attached).chain(pieces.take(8)) {
                // A sentence that mentions a path is none.
                let is_sentence = text.contains(char::is_whitespace)
                    && word.value == Value::Exact
                    && !text.starts_with('/');
                if !text.is_empty() && !is_sentence {
                    let home = self.policy.places.home.to_string_lossy();
                    let text = text
                        .strip_prefix("~/")
                        .map_or(text.into(), |rest| format!("{home}/{rest}"));
                    self.path(
                        &Word { text, ..word.clone() },
                        if written { Use::Written } else { Use::Unknown },
                        scope,
                    );
                }
            }
        }
    }
}

fn not_known() -> Objection {
    "is not known to be harmless".into()
}

fn applies(rule: &Builtin, subcommand: &[&str], arguments: &[Word]) -> bool {
    let end = arguments.iter().position(|word| word.text == "--").unwrap_or(arguments.len());
    let (options, mut operands): (Vec<&str>, Vec<&str>) =
        arguments[..end].iter().map(|word| &*word.text).partition(|text| text.starts_with('-'));
    operands.extend(arguments.iter().skip(end + 1).map(|word| &*word.text));
    let has = |wanted: &Options| {
        options.iter().any(|option| match option.split('=').next().unwrap_or_default() {
            long if long.starts_with("--") => wanted.0.keys().any(|name| name.starts_with(long)),
            cluster => cluster.chars().skip(1).any(|letter| wanted.has(&format!("-{letter}"))),
        })
    };
    let by_operand = rule.operand.as_ref().map(|pattern| {
        // termgate's subcommand is its first operand, and an unknown one could be any.
        let is_unknown = rule.fixed && arguments.first().is_some_and(|word| !word.is_known());
        is_unknown
            || operands
                .iter()
                .take(if rule.fixed { 1 } else { usize::MAX })
                .any(|operand| pattern.is_match(operand))
    });
    // The value of `git clean -e` can look like anything.
    let is_excused = has(&rule.unless)
        && !options.iter().any(|option| {
            option.starts_with("--e") || !option.starts_with("--") && option.contains('e')
        });
    let unconditional = rule.with.0.is_empty() && by_operand.is_none();
    operands.starts_with(subcommand)
        && (unconditional || has(&rule.with) || by_operand == Some(true))
        && !is_excused
}

/// How many words come before git's subcommand, and whether they are all harmless.
fn git_options(arguments: &[Word]) -> (usize, bool) {
    let (mut at, mut harmless) = (0, true);
    while let Some(word) =
        arguments.get(at).filter(|word| word.is_option() && !word.is("--version"))
    {
        let takes_value = ["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"]
            .contains(&&*word.text);
        let setting =
            arguments.get(at + 1).filter(|_| word.is("-c")).map_or("", |value| &value.text);
        harmless &= ["-C", "-P", "--no-pager", "--no-optional-locks"].contains(&&*word.text)
            || [
                "color.ui=never",
                "color.ui=false",
                "core.pager=cat",
                "core.quotepath=off",
                "core.quotepath=false",
            ]
            .contains(&setting);
        harmless &= !takes_value || arguments.get(at + 1).is_some_and(Word::is_known);
        at += 1 + usize::from(takes_value);
    }
    (at.min(arguments.len()), harmless)
}
