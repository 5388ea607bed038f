//! Braces, globs and `$'…'`.

use std::path::{Path, PathBuf};

use super::Judge;
use super::scope::{Scope, Value, Word};
use crate::policy::{FileKind, Syntax};

const MAX_ALTERNATIVES: usize = 256;
const MAX_MATCHES: usize = 10_000;

/// Matched whether or not they exist, so that a verdict does not give away what does.
const HOME_SECRETS: &[&str] =
    &[".ssh", ".aws", ".gnupg", ".kube", ".netrc", ".npmrc", ".git-credentials"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Letter {
    pub c: char,
    pub quoted: bool,
}

impl Letter {
    pub fn quoted(c: char) -> Self {
        Self { c, quoted: true }
    }

    pub fn is_wild(&self) -> bool {
        !self.quoted && matches!(self.c, '*' | '?' | '[')
    }

    fn is(&self, c: char) -> bool {
        !self.quoted && self.c == c
    }
}

pub fn text(letters: &[Letter]) -> String {
    letters.iter().map(|letter| letter.c).collect()
}

/// `a{b,c}` as `ab` and `ac`. `None` if there are too many.
pub fn braces(letters: &[Letter]) -> Option<Vec<Vec<Letter>>> {
    let (mut done, mut pending) = (Vec::new(), vec![letters.to_vec()]);
    while let Some(word) = pending.pop() {
        match innermost_choice(&word)? {
            None => done.push(word),
            Some((range, choices)) => {
                if done.len() + pending.len() + choices.len() > MAX_ALTERNATIVES
                    || word.len() > 4096
                {
                    return None;
                }
                pending.extend(
                    choices
                        .iter()
                        .rev()
                        .map(|choice| [&word[..range.start], choice, &word[range.end..]].concat()),
                );
            }
        }
    }
    Some(done)
}

type Choice = (std::ops::Range<usize>, Vec<Vec<Letter>>);

fn innermost_choice(word: &[Letter]) -> Option<Option<Choice>> {
    let mut opened = Vec::new();
    for (at, letter) in word.iter().enumerate() {
        if letter.is('{') {
            opened.push(at);
        } else if letter.is('}')
            && let Some(start) = opened.pop()
        {
            let inside = &word[start + 1..at];
            if inside.iter().any(|letter| letter.is(',')) {
                return Some(Some((
                    start..at + 1,
                    inside.split(|letter| letter.is(',')).map(Into::into).collect(),
                )));
            }
            if let Some((from, to)) = text(inside).split_once("..") {
                let letters = |item: String| item.chars().map(Letter::quoted).collect();
                let items: Vec<_> = match (
                    from.parse::<i64>(),
                    to.parse::<i64>(),
                    from.parse::<char>(),
                    to.parse::<char>(),
                ) {
                    (Ok(a), Ok(b), ..) => (a.min(b)..=a.max(b))
                        .take(MAX_ALTERNATIVES + 1)
                        .map(|n| letters(n.to_string()))
                        .collect(),
                    (.., Ok(a), Ok(b)) if a.is_ascii_lowercase() && b.is_ascii_lowercase() => {
                        (a.min(b)..=a.max(b)).map(|c| letters(c.into())).collect()
                    }
                    _ => return None,
                };
                return Some(Some((start..at + 1, items)));
            }
        }
    }
    Some(None)
}

/// The text of `$'…'`, given what follows its opening quote, and how much of that it takes up.
pub fn ansi_c(rest: &str) -> Option<(String, usize)> {
    let (mut text, mut at) = (String::new(), 0);
    loop {
        let mut chars = rest[at..].chars();
        let number = |skip: usize, radix, most| {
            let digits = &rest[at + skip..];
            let length = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
            let code = u32::from_str_radix(&digits[..length], radix)
                .ok()
                .filter(|&code| code != 0 && (code < 128 || most > 3))?;
            Some((char::from_u32(code)?, skip + length))
        };
        let (c, length) = match (chars.next()?, chars.next()) {
            ('\'', _) => return Some((text, at + 1)),
            ('\\', Some('n')) => ('\n', 2),
            ('\\', Some('t')) => ('\t', 2),
            ('\\', Some('r')) => ('\r', 2),
            ('\\', Some(c @ ('\\' | '\'' | '"'))) => (c, 2),
            ('\\', Some('x')) => number(2, 16, 2)?,
            ('\\', Some('u')) => number(2, 16, 4)?,
            ('\\', Some('0'..='7')) => number(1, 8, 3)?,
            ('\\', _) => return None,
            (c, _) => (c, c.len_utf8()),
        };
        text.push(c);
        at += length;
    }
}

/// One name's pattern, simplified so that it matches at least what the shell's would.
#[derive(Clone, Copy, PartialEq)]
enum Token {
    Char(char),
    One,
    Many,
}

fn tokens(letters: &[Letter], syntax: Syntax) -> Vec<Token> {
    let mut tokens = Vec::new();
    let last_bracket = letters.iter().rposition(|letter| letter.is(']'));
    let mut at = 0;
    while let Some(letter) = letters.get(at) {
        match letter.c {
            c if letter.quoted => tokens.push(Token::Char(c)),
            '*' => tokens.push(Token::Many),
            '?' => tokens.push(Token::One),
            '[' if last_bracket > Some(at + 1) => {
                tokens.extend([Token::One, Token::Many]);
                at = last_bracket.unwrap_or(at);
            }
            // With zsh's extended_glob, `^a` is anything but a, and `a#` any number of a.
            '^' if syntax == Syntax::Zsh && at + 1 < letters.len() => {
                return [tokens, vec![Token::Many]].concat();
            }
            '#' if syntax == Syntax::Zsh && tokens.pop().is_some() => tokens.push(Token::Many),
            c => tokens.push(Token::Char(c)),
        }
        at += 1;
    }
    tokens
}

fn is_match(pattern: &[Token], name: &str) -> bool {
    let name: Vec<char> = name.chars().collect();
    let (mut p, mut n, mut retry) = (0, 0, None);
    while n < name.len() {
        match (pattern.get(p), retry) {
            (Some(Token::Many), _) => (p, retry) = (p + 1, Some((p + 1, n))),
            (Some(&token), _) if token == Token::One || token == Token::Char(name[n]) => {
                (p, n) = (p + 1, n + 1)
            }
            (_, Some((after_many, from))) => {
                (p, n, retry) = (after_many, from + 1, Some((after_many, from + 1)))
            }
            (_, None) => return false,
        }
    }
    pattern[p..].iter().all(|&token| token == Token::Many)
}

/// Whether a pattern that a program expands itself, as in `find -name`, matches `name`.
pub fn selects(pattern: &str, name: &str) -> bool {
    let letters: Vec<_> = pattern.chars().map(|c| Letter { c, quoted: false }).collect();
    is_match(&tokens(&letters, Syntax::Sh), name)
}

impl Judge<'_> {
    /// What a word may match, then the word itself, which stays if nothing does. `None` if it is
    /// no glob.
    pub(super) fn glob(&mut self, letters: &[Letter], scope: &Scope) -> Option<Vec<Word>> {
        let parts: Vec<_> = letters
            .split(|letter| letter.c == '/')
            .map(|part| (text(part), tokens(part, self.syntax)))
            .collect();
        if parts.iter().all(|(_, pattern)| is_literal(pattern)) {
            return None;
        }
        let written = text(letters);
        let mut words = Vec::new();
        for folder in &scope.folders {
            let base =
                if written.starts_with('/') { Some(Path::new("/")) } else { folder.as_deref() };
            let Some(matches) = base.and_then(|base| self.matches(base, &parts)) else {
                return Some(vec![Word { splits: true, ..Word::unknown(&written) }]);
            };
            let prefix = if written.starts_with('/') { "/" } else { "" };
            words.extend(matches.iter().map(|path| format!("{prefix}{}", path.display())));
        }
        words.sort();
        words.dedup();
        if words.is_empty() {
            words.push(written);
        }
        Some(words.iter().map(|text| Word { value: Value::Matched, ..Word::exact(text) }).collect())
    }

    /// Relative to `base`. `None` if there are too many.
    fn matches(&mut self, base: &Path, parts: &[(String, Vec<Token>)]) -> Option<Vec<PathBuf>> {
        let mut found = vec![PathBuf::new()];
        for (written, pattern) in parts {
            if is_literal(pattern) {
                found.iter_mut().for_each(|path| path.push(written));
                continue;
            }
            // Recursive in zsh and fish, and in bash with globstar.
            let recursive = written.contains("**");
            let mut folders = std::mem::take(&mut found);
            while let Some(folder) = folders.pop() {
                let entries = self.files.list(&base.join(&folder));
                let mut entries = entries.unwrap_or_default();
                if !self.spend(entries.len() + 1) || found.len() > MAX_MATCHES {
                    return None;
                }
                if written == "**" {
                    found.push(folder.clone());
                }
                let secrets = match super::paths::normalize(&base.join(&folder)) {
                    path if path == self.policy.places.home => HOME_SECRETS,
                    path if path == Path::new("/etc") => &["passwd", "shadow"],
                    _ => &[".env"],
                };
                // Before 5.2, bash lets `.*` match the parent folder.
                entries.extend(
                    secrets.iter().chain(&[".."]).map(|name| (name.to_string(), FileKind::File)),
                );
                for (name, kind) in entries {
                    if name.starts_with('.') && pattern.first() != Some(&Token::Char('.')) {
                        continue;
                    }
                    if recursive && kind == FileKind::Folder {
                        folders.push(folder.join(&name));
                    }
                    if is_match(pattern, &name) {
                        found.push(folder.join(name));
                    }
                }
            }
            found.sort();
            found.dedup();
        }
        found.retain(|path| !path.as_os_str().is_empty());
        Some(found)
    }
}

fn is_literal(pattern: &[Token]) -> bool {
    pattern.iter().all(|token| matches!(token, Token::Char(_)))
}
