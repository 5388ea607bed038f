//! What a variable or a substitution in a word comes to, and what it runs.

use super::Judge;
use super::scope::{Input, Io, Scope, Value, Word};
use super::word::Draft;
use crate::policy::Syntax;

impl Judge<'_> {
    /// `rest` starts with `$`. Returns how much of it was used.
    pub(super) fn dollar(
        &mut self,
        rest: &str,
        parsed: Option<&str>,
        quoted: bool,
        scope: &Scope,
        draft: &mut Draft,
    ) -> Option<usize> {
        let braced = rest.starts_with("${");
        let start = 1 + usize::from(braced);
        let after = &rest[start..];
        let length = match after.chars().next()? {
            '0'..='9' | '?' | '$' | '#' | '!' | '@' | '*' => 1,
            _ => {
                after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len())
            }
        };
        let (name, tail) = after.split_at(length);
        // zsh reads on: `$a[1]`, `$a:h`, `$#a`.
        let is_word =
            |text: &str| text.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '&');
        let zsh_reads_on =
            tail.starts_with('[') || tail.strip_prefix(':').is_some_and(is_word) || is_word(tail);
        let ends_here = if braced {
            tail.starts_with('}')
        } else {
            self.syntax != Syntax::Zsh || !zsh_reads_on
        };
        if length > 0 && ends_here {
            let written = &rest[..start + length + usize::from(braced)];
            let value = self.variable(name, written, scope);
            draft.insert(value, quoted && name != "@");
            return Some(written.len());
        }
        let written = parsed?;
        let is_sum = |sum: &str| sum.chars().all(|c| c.is_ascii_digit() || " +-*/%()".contains(c));
        let value = match written.strip_prefix("$((").and_then(|sum| sum.strip_suffix("))")) {
            Some(sum) if is_sum(sum) && !sum.trim_start().starts_with('(') => {
                Word::unknown(written)
            }
            None if written.starts_with("$(") && !written.starts_with("$((") => {
                self.substitution(written, scope)
            }
            _ => {
                self.give_up(
                    written,
                    "is an expansion whose value and effects cannot be known",
                    scope,
                );
                Word::unknown(written)
            }
        };
        draft.insert(value, quoted);
        Some(written.len())
    }

    /// `$(…)`, `` `…` `` or a process substitution, brackets included.
    pub(super) fn substitution(&mut self, written: &str, scope: &Scope) -> Word {
        let backticks = written.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
        let script = backticks.or_else(|| written.get(2..)?.strip_suffix(')')).unwrap_or_default();
        // With these inside, the parser and the shell may disagree on where it ends.
        let is_unfinished =
            |opener: &str, closer: &str| script.rfind(opener) > script.rfind(closer);
        let is_doubtful = match backticks {
            Some(_) => script.contains('\\'),
            None => {
                is_unfinished("case ", "esac") && script.contains(" in") && !script.contains("<<")
                    || is_unfinished(" #", "\n")
            }
        };
        if is_doubtful || script.is_empty() {
            self.ask(written, "is a substitution that termgate cannot follow");
            self.is_lost = true;
        }
        let writes_to_it = written.starts_with('>');
        let io = Io {
            input: if writes_to_it { Input::Pipe(Value::Unknown) } else { self.input.clone() },
            output_is_piped: false,
        };
        let output = self.script(script, scope, &io).output;
        match (written.starts_with(['$', '`']), output) {
            (true, Value::Folder(folders)) => match &folders[..] {
                [Some(folder)] => Word::exact(&folder.to_string_lossy()),
                _ => Word::unknown(written),
            },
            (true, value) | (false, value @ Value::Downloaded) => {
                Word { value, ..Word::unknown(written) }
            }
            // It names a pipe, which holds only what the script was allowed to print.
            (false, _) if !writes_to_it => Word::exact("/dev/stdin"),
            (false, _) => Word::unknown(written),
        }
    }
}
