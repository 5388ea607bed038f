//! Expands a word as the shell would, as far as that can be known, and judges what it runs.
//!
//! The text is scanned here, and the parser is asked only where each substitution ends. If the
//! two disagree, the word asks.

use shuck_ast::{Heredoc, HeredocBodyPart, Span, WordPart, WordPartNode};

use super::Judge;
use super::dialect::slice;
use super::glob::{self, Letter};
use super::scope::{Scope, Value, Word};
use crate::policy::Syntax;

/// A word part way through being scanned.
#[derive(Default)]
pub struct Draft {
    letters: Vec<Letter>,
    /// What is known of each piece that is not exact, and where it starts.
    unknowns: Vec<(usize, Word)>,
    from_glob: bool,
    splits: bool,
}

impl Draft {
    fn push(&mut self, text: &str) {
        self.letters.extend(text.chars().map(Letter::quoted));
    }

    pub fn insert(&mut self, word: Word, quoted: bool) {
        let would_change = |text: &str| {
            text.is_empty() || text.contains(|c: char| c.is_whitespace() || "*?[".contains(c))
        };
        let splits = !quoted && (!word.is_known() || would_change(&word.text));
        let at = self.letters.len();
        self.push(&word.text);
        self.splits |= splits;
        self.from_glob |= word.value == Value::Matched;
        match word.is_known() {
            true if splits => self.unknowns.push((at, Word::unknown(&word.text))),
            true => {}
            false => self.unknowns.push((at, word)),
        }
    }

    fn whole(&self) -> Word {
        let text = glob::text(&self.letters);
        let value = match &self.unknowns[..] {
            [] if self.from_glob => Value::Matched,
            [] => Value::Exact,
            [(0, only)] if only.text == text => only.value.clone(),
            several => {
                several.iter().fold(Value::Unknown, |all, (_, word)| all.then(word.value.clone()))
            }
        };
        Word { text, value, splits: self.splits }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Context {
    Word,
    Heredoc,
}

impl Judge<'_> {
    /// With braces and globs expanded.
    pub(super) fn words(
        &mut self,
        source: &str,
        word: &shuck_ast::Word,
        scope: &Scope,
    ) -> Vec<Word> {
        let draft = self.scan(source, word.span, &substitutions(&word.parts), Context::Word, scope);
        let Some(alternatives) = glob::braces(&draft.letters).filter(|all| self.spend(all.len()))
        else {
            let text = draft.whole().text;
            self.give_up(&text, "expands to too many words to judge", scope);
            return vec![Word { splits: true, ..Word::unknown(&text) }];
        };
        if !draft.unknowns.is_empty() {
            let expands = alternatives.len() > 1 || draft.letters.iter().any(Letter::is_wild);
            let text = glob::text(&self.tilde(draft.letters.clone()).0);
            return vec![if expands {
                Word { splits: true, ..Word::unknown(&text) }
            } else {
                Word { text, ..draft.whole() }
            }];
        }
        let mut words = Vec::new();
        for letters in alternatives {
            let (letters, known) = self.tilde(letters);
            let text = glob::text(&letters);
            match self.glob(&letters, scope) {
                _ if !known => words.push(Word::unknown(&text)),
                None => words.push(Word { text, ..draft.whole() }),
                Some(matches) => words.extend(matches),
            }
        }
        words
    }

    /// As in an assignment, where nothing splits.
    pub(super) fn single_word(
        &mut self,
        source: &str,
        word: &shuck_ast::Word,
        scope: &Scope,
    ) -> Word {
        if slice(source, word.span).is_empty() {
            return Word::exact("");
        }
        let mut draft =
            self.scan(source, word.span, &substitutions(&word.parts), Context::Word, scope);
        draft.letters = self.tilde(draft.letters).0;
        Word { splits: false, ..draft.whole() }
    }

    /// Returns its text.
    pub(super) fn heredoc(&mut self, source: &str, heredoc: &Heredoc, scope: &Scope) -> String {
        let body = &heredoc.body;
        let (text, delimiter) =
            (slice(source, body.span), slice(source, heredoc.delimiter.raw.span));
        if delimiter.contains(['$', '`', '\n']) {
            self.ask(delimiter, "is a delimiter that shells read differently");
        }
        if delimiter.contains(['\'', '"', '\\']) {
            return text.into();
        }
        if text.contains("\\\n") {
            self.ask(text, "continues a line in a here-document");
        }
        let is_literal = |part: &HeredocBodyPart| matches!(part, HeredocBodyPart::Literal(_));
        let spans: Vec<Span> = body
            .parts
            .iter()
            .filter(|part| !is_literal(&part.kind))
            .map(|part| part.span)
            .collect();
        self.scan(source, body.span, &spans, Context::Heredoc, scope).whole().text
    }

    fn scan(
        &mut self,
        source: &str,
        span: Span,
        substitutions: &[Span],
        context: Context,
        scope: &Scope,
    ) -> Draft {
        let written = slice(source, span);
        let mut draft = Draft::default();
        let mut substitutions = substitutions.iter().peekable();
        let (mut at, mut quoted) = (0, context == Context::Heredoc);
        while let Some(c) = written[at..].chars().next() {
            let rest = &written[at + c.len_utf8()..];
            let next = rest.chars().next();
            while substitutions
                .next_if(|part| part.start.offset() < span.start.offset() + at)
                .is_some()
            {}
            let parsed =
                substitutions.peek().filter(|part| part.start.offset() == span.start.offset() + at);
            let parsed = parsed
                .map(|part| slice(source, **part))
                .filter(|part| written[at..].starts_with(part));
            let taken = match (c, next) {
                ('\\', Some('\n')) => Some(2),
                ('\\', Some(next))
                    if !quoted
                        || "$`\\".contains(next)
                        || next == '"' && context == Context::Word =>
                {
                    draft.letters.push(Letter::quoted(next));
                    Some(1 + next.len_utf8())
                }
                ('\'', _) if !quoted => rest.find('\'').map(|length| {
                    draft.push(&rest[..length]);
                    length + 2
                }),
                ('"', _) if context == Context::Word => {
                    quoted = !quoted;
                    Some(1)
                }
                ('$', Some('\'')) if !quoted => glob::ansi_c(&rest[1..]).map(|(text, length)| {
                    draft.push(&text);
                    length + 2
                }),
                ('$', Some(next))
                    if next.is_ascii_alphanumeric()
                        || "_{([?$#!@*-=~^+".contains(next)
                        || next == '"' && !quoted =>
                {
                    self.dollar(&written[at..], parsed, quoted, scope, &mut draft)
                }
                ('`', _) | ('<' | '>' | '=', Some('(')) if c == '`' || !quoted => {
                    parsed.map(|text| {
                        let value = self.substitution(text, scope);
                        draft.insert(value, quoted || c != '`');
                        text.len()
                    })
                }
                ('(' | ')' | ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>', _) if !quoted => None,
                _ => {
                    let recalls =
                        next.is_some_and(|next| !next.is_whitespace() && !"=(\"".contains(next));
                    if c == '!'
                        && recalls
                        && context == Context::Word
                        && !written[..at].ends_with('[')
                    {
                        self.ask(
                            written,
                            "may be changed by history expansion; single quotes prevent that",
                        );
                    }
                    draft.letters.push(Letter { c, quoted });
                    Some(c.len_utf8())
                }
            };
            match taken.filter(|length| *length > 0) {
                Some(length) => at += length,
                None => break,
            }
        }
        if at != written.len()
            || at == 0 && context == Context::Word
            || quoted != (context == Context::Heredoc)
        {
            self.give_up(written, "is a word that termgate cannot follow", scope);
            draft = Draft::default();
            draft.insert(Word::unknown(written), false);
        }
        draft
    }

    /// Expands a leading `~`. False if the word then has a part that is not known.
    fn tilde(&self, mut letters: Vec<Letter>) -> (Vec<Letter>, bool) {
        let is = |at: usize, c| letters.get(at) == Some(&Letter { c, quoted: false });
        // zsh turns `=ls` into the path of ls.
        if self.syntax == Syntax::Zsh
            && is(0, '=')
            && letters.get(1).is_some_and(|letter| letter.c.is_alphabetic())
        {
            return (letters, false);
        }
        if !is(0, '~') {
            return (letters, true);
        }
        let own_home = letters.len() == 1 || is(1, '/');
        if own_home {
            letters
                .splice(..1, self.policy.places.home.to_string_lossy().chars().map(Letter::quoted));
        }
        (letters, own_home)
    }
}

/// Where the parser found expansions, in order.
fn substitutions(parts: &[WordPartNode]) -> Vec<Span> {
    let of = |part: &WordPartNode| match &part.kind {
        WordPart::Literal(_) | WordPart::SingleQuoted { .. } | WordPart::ZshQualifiedGlob(_) => {
            Vec::new()
        }
        WordPart::DoubleQuoted { parts, .. } => substitutions(parts),
        _ => vec![part.span],
    };
    parts.iter().flat_map(of).collect()
}
