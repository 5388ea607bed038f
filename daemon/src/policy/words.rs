//! Recognises a single plain command: one that bash, zsh and fish all split into the same words.

use crate::text;

/// `None` if there is any operator, expansion, escape or hidden character.
pub fn plain(command: &str) -> Option<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    for c in command.trim_matches(' ').chars() {
        match (quote, c) {
            _ if c == '\\' || text::hides(c) => return None,
            (Some(open), _) if c == open => quote = None,
            (Some('"'), '$' | '`' | '!') => return None,
            (Some(_), _) => word.get_or_insert_default().push(c),
            (None, ' ') => words.extend(word.take()),
            (None, '\'' | '"') => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (None, _) if is_literal(c, word.as_deref().unwrap_or_default()) => {
                word.get_or_insert_default().push(c);
            }
            (None, _) => return None,
        }
    }
    words.extend(word);
    let assigns = words.first()?.contains('=');
    (quote.is_none() && !assigns).then_some(words)
}

/// Whether unquoted `c` stands for itself after `before` in the same word.
fn is_literal(c: char, before: &str) -> bool {
    match c {
        // `HEAD~1` is literal; `~/x`, `--file=~/x` and zsh's `=ls` are not.
        '~' => !before.is_empty() && !before.ends_with(['=', ':']),
        '=' | '%' => !before.is_empty(),
        _ => c.is_alphanumeric() || "-_./,:@+".contains(c),
    }
}

/// The words with single spaces between them and none inside, for patterns that count words.
pub fn one_token_each(words: &[String]) -> String {
    let token =
        |word: &String| if word.is_empty() { "␣".into() } else { word.replace(' ', "␣") };
    words.iter().map(token).collect::<Vec<_>>().join(" ")
}
