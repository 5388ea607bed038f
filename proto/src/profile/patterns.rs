//! Lists of regular expressions, written for Python's `re` and separated by commas.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pattern(String);

impl Pattern {
    pub(super) fn list(text: &str) -> Result<Vec<Self>, String> {
        let pieces = split(text).into_iter().map(str::trim).filter(|piece| !piece.is_empty());
        pieces.map(Self::checked).collect()
    }

    fn checked(text: &str) -> Result<Self, String> {
        let pattern = Self(text.into());
        // Only the syntax: the rest would bring Unicode's tables into every shim.
        let Err(error) = regex_syntax::ast::parse::Parser::new().parse(&pattern.for_regex_crate())
        else {
            return Ok(pattern);
        };
        let cause = regex_cause(&error);
        Err(format!("{text} is not a usable regular expression: {cause}"))
    }

    pub fn as_written(&self) -> &str {
        &self.0
    }

    /// Respells what the two dialects read differently.
    pub fn for_regex_crate(&self) -> String {
        let mut spelled = String::new();
        let mut characters = self.0.chars().peekable();
        while let Some(c) = characters.next() {
            match c {
                '\\' => match characters.next() {
                    Some(bracket @ ('<' | '>')) => spelled.push(bracket),
                    Some('Z') => spelled.push_str(r"\z"),
                    other => spelled.extend(['\\'].into_iter().chain(other)),
                },
                '{' if characters.peek() == Some(&',') => spelled.push_str("{0"),
                _ => spelled.push(c),
            }
        }
        spelled
    }
}

/// What is wrong with a regular expression, without the lines that quote it.
pub fn regex_cause(error: &impl ToString) -> String {
    error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").into()
}

/// At each comma that is neither escaped nor inside brackets of any kind.
fn split(text: &str) -> Vec<&str> {
    let (mut pieces, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    let mut class_start = None;
    let mut characters = text.char_indices();
    while let Some((at, c)) = characters.next() {
        match (c, class_start) {
            ('\\', _) => drop(characters.next()),
            // As the first member of a class, `]` stands for itself.
            (']', Some(open)) if !matches!(&text[open..at], "[" | "[^") => class_start = None,
            (_, Some(_)) => {}
            ('[', _) => class_start = Some(at),
            ('(' | '{', _) => depth += 1,
            (')' | '}', _) => depth = depth.saturating_sub(1),
            (',', _) if depth == 0 => {
                pieces.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    pieces.push(&text[start..]);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_comma_between_patterns_splits() {
        let patterns = [r"x{1,3}", r"[,(]a", r"[],]", r"(b,c)", r"d\,e", r"\(", "f"];
        let list = Pattern::list(&(patterns.join(" , ") + ",,")).unwrap();
        assert_eq!(list.iter().map(Pattern::as_written).collect::<Vec<_>>(), patterns);
    }

    #[test]
    fn pythons_spellings_keep_their_meaning() {
        let pattern = Pattern(r"a{,2} \> \\> \{,\Z".into());
        assert_eq!(pattern.for_regex_crate(), r"a{0,2} > \\> \{,\z");
    }
}
