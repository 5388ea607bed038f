//! The search for forbidden commands in text that cannot be followed. It takes any word for a
//! program, so it also finds ones that are only data. It never makes anything safe.

use super::Judge;
use super::command::bare_name;
use super::paths::{Use, normalize};
use super::scope::{Scope, Word, line};
use crate::policy::builtin;

/// How many of the words after a program count as its arguments. It keeps the search linear.
const REACH: usize = 24;

impl Judge<'_> {
    pub(super) fn rough(&mut self, text: &str, scope: &Scope) {
        if text.split_whitespace().collect::<String>().contains(":(){:|:&}") {
            self.raise("fork-bomb", text);
        }
        let plain = text
            .replace("\\\n", "")
            .replace(['\'', '"', '\\'], "")
            .replace("${IFS}", " ")
            .replace("$IFS", " ");
        let plain =
            plain.replace("||", ";").replace("|&", "|").replace(">|", ">").replace(">&", ">");
        let mut folder = scope.folders.first().cloned().flatten().unwrap_or("/…".into());
        let (mut after_pipe, mut has_moved, mut is_run) = (false, false, false);
        for piece in plain.split_inclusive([';', '&', '|', '\n', '`', '(', ')']) {
            let before_pipe = piece.ends_with('|');
            let spaced = piece.trim_end_matches([';', '&', '|', '`', '(', ')']).replace('>', " > ");
            let words: Vec<Word> = spaced
                .split(|c: char| c.is_whitespace() || "<,[]{}".contains(c))
                .filter(|word| !word.is_empty())
                .map(Word::exact)
                .collect();
            for at in 0..words.len() {
                let command = &words[at..words.len().min(at + REACH)];
                // As in `alias x=rm` and `!rm` in a git alias.
                let word = command[0]
                    .text
                    .rsplit(['=', ':'])
                    .next()
                    .unwrap_or_default()
                    .trim_start_matches(['!', '$', '@']);
                let name = bare_name(word);
                if !builtin::for_program(&name).is_empty() || !self.policy.person.is_empty() {
                    self.note_stricter_rule(&name, &command[1..], &line(command));
                }
                match &*name {
                    "sh" | "bash" | "zsh" | "dash" | "." | "source" if after_pipe && at < 4 => {
                        self.raise("pipe-to-shell", piece)
                    }
                    "curl" | "wget" if is_run => self.raise("pipe-to-shell", piece),
                    "curl" | "wget" if before_pipe => self.raise(&format!("{name}-pipe"), piece),
                    _ => {}
                }
                let written = at > 0 && (words[at - 1].is(">") || words[0].is("tee"));
                let path = normalize(&folder.join(word));
                if written || has_moved || word.contains('/') || word.starts_with('.') {
                    self.apply_path_rules(
                        word,
                        &path,
                        if written { Use::Written } else { Use::Unknown },
                    );
                }
                if at > 0 && words[at - 1].is("cd") && path.as_os_str().len() < 256 {
                    (folder, has_moved) = (path, true);
                }
            }
            // As in `sh <(…)`, where what the brackets print is run.
            let runs =
                |word: &Word| ["sh", "bash", "zsh", "eval", "source", "."].contains(&&*word.text);
            is_run = piece.ends_with('(') && words.iter().rev().take(3).any(runs);
            after_pipe = before_pipe || after_pipe && words.is_empty();
        }
    }
}
