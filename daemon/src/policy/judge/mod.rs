//! Judges one command: follows it as its shell would, and notes a part for each thing it does.
//!
//! The judge errs one way only. Whatever it cannot follow asks, and is still searched for
//! forbidden commands by cruder means (`rough.rs`).

mod command;
mod dialect;
mod find;
mod glob;
mod languages;
mod operands;
mod operators;
mod paths;
mod rough;
mod scope;
mod shell_builtins;
mod walk;
mod word;
mod wrappers;

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::rc::Rc;

use termgate_proto::args::MAX_COMMAND_BYTES;
use termgate_proto::values::Level;
use unicode_normalization::UnicodeNormalization;

pub use self::operators::operators;
use self::scope::{Input, Io, Scope};
use super::{Circumstances, Files, Part, Policy, Syntax, Verdict, builtin};

/// Of scripts in substitutions, `sh -c` and the like, and of wrappers round wrappers.
const MAX_DEPTH: usize = 16;
/// Commands judged, words made and folder entries looked at. Loops and globs multiply them.
const MAX_STEPS: usize = 200_000;

/// The reason given if the judge or the parser panics.
pub const FAILED: &str = "could not be judged";

struct Judge<'a> {
    policy: &'a Policy,
    files: &'a dyn Files,
    given: &'a Circumstances<'a>,
    /// That of the script being judged, which `sh -c` can change.
    syntax: Syntax,
    /// What the whole command reads, and so what a substitution may.
    input: Input,
    parts: Vec<Part>,
    noted: HashSet<(String, String)>,
    depth: usize,
    steps_left: usize,
    /// Whether some of the command may have been taken for data when it is not.
    is_lost: bool,
    /// The functions whose bodies are being judged.
    functions: Vec<String>,
    /// Folders that have been searched, each with how the files in it were chosen.
    searched: HashSet<(PathBuf, Vec<String>, bool)>,
}

pub fn judge(policy: &Policy, command: &str, given: &Circumstances, files: &dyn Files) -> Verdict {
    if command.len() > MAX_COMMAND_BYTES {
        return Verdict::of(vec![too_long(command)]);
    }
    let stdin = given.stdin.unwrap_or_default();
    let work = || {
        let mut parts = parts_of(policy, command, given, files);
        // Look-alike letters mean nothing to a shell, but they do to the person who reads them.
        let folded: String = command.nfkc().take(MAX_COMMAND_BYTES).collect();
        if folded != command {
            let forbidden = |part: &Part| part.level == Level::Forbidden;
            if !parts.iter().any(forbidden) {
                parts.extend(parts_of(policy, &folded, given, files).into_iter().filter(forbidden));
            }
        }
        let rule = policy.persons_rule(Level::RequiresApproval.., &[command, &folded]);
        if let Some(rule) =
            rule.filter(|rule| parts.iter().all(|part| part.rule.as_ref() != Some(rule)))
        {
            parts.push(Part::by_rule(command, rule.clone()));
        }
        // As they would match it in a here-document.
        let rule =
            given.stdin.and_then(|_| policy.persons_rule(Level::RequiresApproval.., &[stdin]));
        parts.extend(rule.map(|rule| Part::by_rule(stdin, rule.clone())));
        parts
    };
    let parts = with_room(command.len() + stdin.len(), work);
    Verdict::of(parts.unwrap_or_else(|| vec![Part::asks(command, FAILED)]))
}

fn too_long(script: &str) -> Part {
    let reason = format!("is longer than the limit of {MAX_COMMAND_BYTES} bytes");
    Part { level: Level::Forbidden, ..Part::asks(script, reason) }
}

/// Parsing and judging recurse, and a long command can nest deeper than a thread's usual stack.
fn with_room<T: Send>(length: usize, work: impl FnOnce() -> T + Send) -> Option<T> {
    if length < 200 {
        return catch_unwind(AssertUnwindSafe(work)).ok();
    }
    let thread = std::thread::Builder::new().stack_size(128 << 20);
    std::thread::scope(|scope| thread.spawn_scoped(scope, work).ok()?.join().ok())
}

fn parts_of(policy: &Policy, command: &str, given: &Circumstances, files: &dyn Files) -> Vec<Part> {
    let input = given.stdin.map_or(Input::Terminal, |text| Input::Text(Rc::from(text)));
    let io = Io { input: input.clone(), output_is_piped: false };
    let mut judge = Judge {
        policy,
        files,
        given,
        syntax: given.syntax,
        input,
        parts: Vec::new(),
        noted: HashSet::new(),
        depth: 0,
        steps_left: MAX_STEPS,
        is_lost: false,
        functions: Vec::new(),
        searched: HashSet::new(),
    };
    let scope = Scope::at(given.cwd);
    judge.script(command, &scope, &io);
    if judge.steps_left == 0 {
        judge.steps_left = MAX_STEPS;
        judge.give_up(command, "comes to too many commands or files to judge", &scope);
    } else if judge.is_lost {
        judge.rough(command, &scope);
    }
    let is_unsure =
        judge.is_lost || judge.parts.iter().any(|part| part.reason == dialect::UNPARSABLE);
    if let Some(repaired) = dialect::balance_case_patterns(command).filter(|_| is_unsure) {
        judge.script(&repaired, &scope, &io);
    }
    judge.parts
}

impl Judge<'_> {
    fn note(&mut self, part: Part) {
        if self.noted.insert((part.text.clone(), part.reason.clone())) {
            self.parts.push(part);
        }
    }

    fn ask(&mut self, text: &str, reason: impl Into<String>) {
        self.note(Part::asks(text, reason));
    }

    /// Asks, and looks in `text` for anything forbidden.
    fn give_up(&mut self, text: &str, reason: &str, scope: &Scope) {
        self.ask(text, reason);
        self.rough(text, scope);
    }

    /// Applies one of the built-in rules that only code can recognise.
    fn raise(&mut self, id: &str, text: &str) {
        if let Some(rule) = builtin::by_id(id).and_then(|rule| self.policy.in_force(rule)) {
            self.note(Part::by_rule(text, rule));
        }
    }

    /// False once the budget is used up, after which the whole command asks.
    fn spend(&mut self, steps: usize) -> bool {
        self.steps_left = self.steps_left.saturating_sub(steps);
        self.steps_left > 0
    }

    /// Runs `work` one level deeper, unless that is too deep.
    fn nested<T>(
        &mut self,
        text: &str,
        scope: &Scope,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        if self.depth == MAX_DEPTH {
            self.give_up(text, "is nested too deeply to judge", scope);
            return None;
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        Some(result)
    }
}
