//! Takes secrets out of text. Masking never adds or removes a line, and masking twice changes
//! nothing more.
//!
//! Each finder searches for a short anchor, such as `ghp_` or `password=`, and judges at most
//! [`flat::GLANCE`] bytes after it before it commits to a secret, so the work is linear.

mod flat;
mod keys;
mod looks;
mod names;
mod stream;
#[cfg(test)]
mod tests;
mod tokens;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::Value;

use self::flat::Flat;
pub use self::stream::Stream;

/// What stands in for a secret, once on each row that held a part of it.
pub const MASK: &str = "[masked]";
/// Longer text is streamed, so that the working copies stay small.
const AT_ONCE: usize = 256 << 10;

/// The built-in shapes and the person's patterns. It is `[mask]` in `config.toml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Section")]
pub struct Masker {
    patterns: Arc<[Regex]>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Section {
    patterns: Vec<String>,
}

#[derive(Default)]
struct Found {
    secrets: Vec<Range<usize>>,
    /// The first place about which more text could change the verdict.
    unsettled: Option<usize>,
}

impl Masker {
    /// Where a pattern has a group named `secret`, only that is masked.
    pub fn new(patterns: &[String]) -> Result<Self, String> {
        let compile = |(number, pattern): (u32, &String)| {
            let regex = RegexBuilder::new(pattern).multi_line(true).crlf(true).build();
            regex.map_err(|error| {
                // The lines before the last quote the pattern, which may be a secret itself.
                let error = error.to_string();
                let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                format!("mask pattern {number} is not a regular expression: {cause}")
            })
        };
        Ok(Self { patterns: (1..).zip(patterns).map(compile).collect::<Result<_, _>>()? })
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        if text.len() > AT_ONCE {
            let mut stream = self.stream();
            return (stream.push(text) + &stream.finish()).into();
        }
        match self.find(text).secrets {
            secrets if secrets.is_empty() => text.into(),
            secrets => cover(text, 0..text.len(), &secrets).into(),
        }
    }

    /// Masks a screen as a whole, and returns as many lines as it got.
    pub fn mask_lines(&self, lines: &[impl AsRef<str>]) -> Vec<String> {
        let lines: Vec<&str> = lines.iter().map(AsRef::as_ref).collect();
        let screen = lines.join("\n");
        let masked = self.mask(&screen);
        let mut rows = masked.split('\n');
        let refill = |line: &&str| {
            rows.by_ref().take(line.split('\n').count()).collect::<Vec<_>>().join("\n")
        };
        lines.iter().map(refill).collect()
    }

    /// Masks every string and key, and the values of members and flags with a secret's name.
    pub fn mask_value(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.mask_in_place(text),
            Value::Array(items) => {
                let mut after_flag = false;
                for item in items {
                    let is_flag = item
                        .as_str()
                        .is_some_and(|word| word.starts_with("--") && names::is_secret(word));
                    self.mask_member(item, after_flag && !is_flag);
                    after_flag = is_flag;
                }
            }
            Value::Object(members) => {
                for (mut name, mut member) in std::mem::take(members) {
                    self.mask_member(&mut member, names::is_secret(&name));
                    self.mask_in_place(&mut name);
                    members.insert(name, member);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// For text that arrives in pieces.
    pub fn stream(&self) -> Stream {
        Stream::new(self.clone())
    }

    pub fn mask_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask(text) {
            *text = masked;
        }
    }

    fn mask_member(&self, value: &mut Value, is_secret: bool) {
        match value {
            Value::String(_) | Value::Number(_) if is_secret => *value = MASK.into(),
            _ => self.mask_value(value),
        }
    }

    /// The secrets are in order, and do not overlap.
    fn find(&self, text: &str) -> Found {
        let (flat, mut found) = (Flat::of(text), Found::default());
        tokens::find(&flat, &mut found);
        names::find(&flat, &mut found);
        for pattern in self.patterns.iter() {
            for secret in matches(pattern, &flat.text) {
                found.note_if(flat.ends_at(secret.end), secret.start);
                // A match on one row must not swallow the first word of the next.
                let row_end = flat.row_end(secret.start);
                if row_end >= secret.end
                    || flat.carries_on(
                        secret.start,
                        row_end,
                        &flat.text.as_bytes()[row_end..secret.end],
                    )
                    || !pattern.is_match(&flat.text[flat.row_start(secret.start)..row_end])
                {
                    found.secrets.push(secret);
                }
            }
        }
        found.secrets.iter_mut().for_each(|secret| *secret = flat.original(secret.clone()));
        found.unsettled = found.unsettled.map(|at| flat.original(at..at + 1).start);
        found.secrets.extend(self.patterns.iter().flat_map(|pattern| matches(pattern, text)));
        keys::find(text, &mut found);

        found.secrets.sort_by_key(|secret| secret.start);
        found.secrets.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        found
    }
}

impl TryFrom<Section> for Masker {
    type Error = String;

    fn try_from(section: Section) -> Result<Self, String> {
        Self::new(&section.patterns)
    }
}

impl Found {
    fn note_if(&mut self, is_unsettled: bool, at: usize) {
        if is_unsettled {
            self.unsettled = Some(self.unsettled.map_or(at, |first| first.min(at)));
        }
    }
}

fn matches(pattern: &Regex, text: &str) -> impl Iterator<Item = Range<usize>> {
    pattern
        .captures_iter(text)
        .filter_map(|groups| groups.name("secret").or(groups.get(0)))
        .map(|secret| secret.range())
        .filter(|secret| !secret.is_empty())
}

/// `text[part]` with the secrets covered.
fn cover(text: &str, part: Range<usize>, secrets: &[Range<usize>]) -> String {
    let (mut masked, mut done) = (String::with_capacity(part.len()), part.start);
    for secret in secrets {
        let (start, end) = (secret.start.max(done), secret.end.min(part.end));
        if start >= end {
            continue;
        }
        masked.push_str(&text[done..start]);
        for row in text[start..end].split_inclusive('\n') {
            let piece = row.trim_end_matches(['\r', '\n']);
            masked.push_str(if piece.is_empty() { "" } else { MASK });
            masked.push_str(&row[piece.len()..]);
        }
        done = end;
    }
    masked + &text[done..part.end]
}

/// For the patterns written in this module.
fn regex(pattern: &str) -> regex::bytes::Regex {
    let built = regex::bytes::RegexBuilder::new(pattern).unicode(false).build();
    built.expect("the tests compile every built-in pattern")
}
