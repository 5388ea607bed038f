//! Takes over a macos-terminal-mcp `safety.json`, which holds that server's defaults as well as
//! the person's own rules.

use termgate_proto::reply::Code;
use termgate_proto::values::Level;

use super::{Change, Document, Edit, Policy, Rule, builtin};

/// That server runs these unasked by default, although they run the project's code.
const NPM_SCRIPTS: &str = r"^npm\s+(test|run\s+test|run\s+lint|run\s+typecheck)\b";

/// What importing does with one entry.
pub enum Step {
    Apply(Change),
    Skip(String),
    /// It cannot be taken over, and the person should know.
    Fail(String),
}

impl Document {
    /// The entries of another server's file. One that is malformed does not spoil the rest.
    pub fn foreign_entries(text: &str) -> Result<Vec<Result<Rule, String>>, String> {
        let file: serde_json::Value = super::document::read(text)?;
        let mut entries = Vec::new();
        for key in ["patterns", "denylist", "allowlist"] {
            for entry in file.get(key).and_then(|list| list.as_array()).into_iter().flatten() {
                let alone = serde_json::from_value::<Self>(serde_json::json!({key: [entry]}));
                match alone {
                    Ok(document) => entries.extend(document.rules().map(Ok)),
                    Err(error) => entries.push(Err(format!("{entry}: {error}"))),
                }
            }
        }
        match entries.is_empty() {
            true => {
                Err("it has no entries under \"patterns\", \"allowlist\" or \"denylist\"".into())
            }
            false => Ok(entries),
        }
    }
}

impl Change {
    /// Whether `rule` can be planned only once this has been made.
    pub fn bears_on(&self, rule: &Rule) -> bool {
        self.pattern == rule.pattern || self.builtin.is_some()
    }
}

impl Policy {
    pub fn plan_import(&self, rule: &Rule) -> Step {
        let Rule { pattern, level, description, .. } = rule.clone();
        let edit = match builtin::named(&pattern).filter(|builtin| builtin.id != pattern) {
            Some(builtin) if builtin.level() == level => {
                return Step::Skip(format!(
                    "the built-in rule “{}” does its work",
                    builtin.description
                ));
            }
            Some(builtin) if builtin.level() == Level::Forbidden => {
                Edit::SetLevel { pattern, level }
            }
            _ if pattern == NPM_SCRIPTS && level == Level::Safe => {
                return Step::Skip(
                    "that default runs the project's code unasked; add it yourself if you want it"
                        .into(),
                );
            }
            _ => Edit::Add { pattern, level, description },
        };
        match self.plan(&edit) {
            Ok(change) if change.from == change.to => Step::Skip("it is already so".into()),
            Ok(change) => Step::Apply(change),
            // Of two entries with one pattern, the stricter held there too.
            Err(failure) if failure.code == Code::DuplicateRule => {
                match self.plan(&Edit::SetLevel { pattern: rule.pattern.clone(), level }) {
                    Ok(change) if change.to > change.from => Step::Apply(change),
                    _ => Step::Skip(failure.message),
                }
            }
            Err(failure) => Step::Fail(failure.message),
        }
    }
}
