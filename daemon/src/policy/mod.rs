//! Command text in, verdict out. It does no I/O of its own.
//!
//! Rules are regular expressions and the strictest match wins. Since that understands no shell
//! syntax, only a single plain command can be safe.

mod builtin;
mod document;
mod edit;
mod words;

use std::path::{Path, PathBuf};

use regex::Regex;
use serde::{Deserialize, Serialize};
use termgate_proto::values::Level;
use unicode_normalization::UnicodeNormalization;

pub use self::document::Document;
use self::document::Override;
pub use self::edit::{Change, Edit};

/// A read-only view of the file system.
pub trait Files {
    /// The path with its symlinks followed, if it exists.
    fn resolve(&self, path: &Path) -> Option<PathBuf>;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    pub pattern: String,
    pub level: Level,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Only built-in rules have one. `safety.json` overrides them by it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Builtin,
    /// A built-in rule that protects termgate itself, and that nothing can change.
    Fixed,
    /// A built-in rule whose level the person has changed.
    Override,
    Person,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub level: Level,
    pub reason: String,
    pub rule: Option<Rule>,
}

pub struct Policy {
    rules: Vec<(Rule, Regex)>,
}

impl Policy {
    /// The person's rules over the built-in ones. `own_files` are paths that no command may name.
    pub fn new(document: &Document, own_files: &[PathBuf]) -> Result<Self, String> {
        let mut builtins = builtin::rules(own_files);
        for (id, change) in &document.overrides {
            let at = builtins.iter().position(|rule| rule.id.as_ref() == Some(id));
            let at = at.ok_or_else(|| format!("overrides: there is no built-in rule {id:?}"))?;
            match change {
                _ if builtins[at].origin == Origin::Fixed => {
                    return Err(format!(
                        "overrides: {id:?} protects termgate and cannot be changed"
                    ));
                }
                Override::Removed => drop(builtins.remove(at)),
                Override::Level(level) => {
                    (builtins[at].level, builtins[at].origin) = (*level, Origin::Override)
                }
            }
        }
        let compiled = |rule: Rule| compile(&rule.pattern).map(|regex| (rule, regex));
        let rules = document.rules().chain(builtins).map(compiled).collect::<Result<_, _>>()?;
        Ok(Self { rules })
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().map(|(rule, _)| rule)
    }

    pub fn judge(&self, command: &str, cwd: Option<&Path>, files: &dyn Files) -> Verdict {
        let words = words::plain(command);
        // Stricter rules see the command in every form that might give it away.
        let folded: String = command.nfkc().collect();
        let mut forms =
            vec![command.into(), folded.replace("\\\n", "").replace(['\'', '"', '\\'], ""), folded];
        for word in words.iter().flatten().skip(1) {
            let path = files.resolve(&cwd.unwrap_or(Path::new("/")).join(word));
            forms.extend(path.map(|path| format!("<{}", path.display())));
        }
        for level in [Level::Forbidden, Level::RequiresApproval] {
            let is_match = |_: &Rule, regex: &Regex| forms.iter().any(|form| regex.is_match(form));
            if let Some(verdict) = self.first_match(level, is_match) {
                return verdict;
            }
        }
        let Some(words) = words else {
            return Verdict::ask("it has shell operators, expansions or special characters");
        };
        let spaced = words::one_token_each(&words);
        let is_match = |rule: &Rule, regex: &Regex| match rule.origin {
            Origin::Person => regex.is_match(command.trim()),
            _ => regex.is_match(&spaced),
        };
        self.first_match(Level::Safe, is_match)
            .unwrap_or_else(|| Verdict::ask("no rule says that it is safe"))
    }

    fn first_match(
        &self,
        level: Level,
        is_match: impl Fn(&Rule, &Regex) -> bool,
    ) -> Option<Verdict> {
        let (rule, _) =
            self.rules.iter().find(|(rule, regex)| rule.level == level && is_match(rule, regex))?;
        let name =
            rule.description.as_ref().filter(|text| !text.is_empty()).unwrap_or(&rule.pattern);
        let whose = match rule.origin {
            Origin::Builtin | Origin::Fixed => "built-in rule",
            Origin::Override | Origin::Person => "safety.json rule",
        };
        Some(Verdict {
            level,
            reason: format!("it matches the {whose} “{name}”"),
            rule: Some(rule.clone()),
        })
    }
}

impl Verdict {
    pub fn ask(reason: &str) -> Self {
        Self { level: Level::RequiresApproval, reason: reason.into(), rule: None }
    }
}

fn compile(pattern: &str) -> Result<Regex, String> {
    // Some editors save é as two characters, where commands have one.
    Regex::new(&pattern.nfc().collect::<String>()).map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("the pattern {pattern:?} is not a usable regular expression: {cause}")
    })
}

#[cfg(test)]
mod tests;
