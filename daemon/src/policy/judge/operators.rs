//! The shell operators in a command, for callers that permit only one plain command.

use shuck_ast::{BinaryOp, Command, Stmt, StmtTerminator};

use super::dialect::{if_certain, slice};
use crate::policy::Syntax;

/// Each comes before those that it starts with.
const OPERATORS: &[&str] = &["&&", "||", "$(", "${", ";", "|", "&", "`", ">", "<", "(", "\n", "\r"];

/// Each operator once. Quoted text has none, unless the command cannot be followed for certain.
pub fn operators(command: &str, syntax: Syntax) -> Vec<&'static str> {
    let found = if_certain(command, syntax, |file| {
        let mut found = Vec::new();
        for (at, statement) in file.body.stmts.iter().enumerate() {
            in_statement(command, statement, &mut found)?;
            match statement.terminator {
                Some(StmtTerminator::Background(_)) => found.push("&"),
                Some(_) => found.push(";"),
                None if at + 1 < file.body.stmts.len() => found.push("\n"),
                None => {}
            }
        }
        Some(found)
    });
    let found = found.unwrap_or_else(|| anywhere(command));
    OPERATORS.iter().copied().filter(|operator| found.contains(operator)).collect()
}

/// `None` for anything but lists and pipelines of simple commands.
fn in_statement(source: &str, statement: &Stmt, found: &mut Vec<&'static str>) -> Option<()> {
    for redirect in &statement.redirects {
        let text = slice(source, redirect.span);
        let reads = text.find(['<', '>']).is_some_and(|at| text[at..].starts_with('<'));
        found.push(if reads { "<" } else { ">" });
        found.extend(
            redirect.word_target().map_or(Vec::new(), |word| in_word(slice(source, word.span))),
        );
    }
    match &statement.command {
        Command::Simple(command) => {
            let words = [&command.name].into_iter().chain(&command.args).map(|word| word.span);
            for span in words.chain(command.assignments.iter().map(|assignment| assignment.span)) {
                found.extend(in_word(slice(source, span)));
            }
        }
        Command::Binary(binary) => {
            found.push(match binary.op {
                BinaryOp::And => "&&",
                BinaryOp::Or => "||",
                BinaryOp::Pipe | BinaryOp::PipeAll => "|",
            });
            in_statement(source, &binary.left, found)?;
            in_statement(source, &binary.right, found)?;
        }
        _ => return None,
    }
    Some(())
}

/// From a word's first operator on, quotes may nest, and are no longer trusted.
fn in_word(word: &str) -> Vec<&'static str> {
    let (mut quote, mut chars) = (None, word.char_indices());
    while let Some((at, c)) = chars.next() {
        let rest = &word[at..];
        let expands = ["$(", "${", "`"].iter().any(|start| rest.starts_with(start));
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => drop(chars.next()),
            (None, '\'' | '"') => quote = Some(c),
            _ if expands => return anywhere(rest),
            (None, _) if rest.starts_with("$'") || "(<>;&|".contains(c) => return anywhere(rest),
            _ => {}
        }
    }
    Vec::new()
}

/// The cautious search, which pays no heed to quotes.
fn anywhere(text: &str) -> Vec<&'static str> {
    let (mut found, mut rest) = (Vec::new(), text);
    while let Some(c) = rest.chars().next() {
        let operator = OPERATORS.iter().copied().find(|operator| rest.starts_with(operator));
        found.extend(operator);
        rest = &rest[operator.map_or(c.len_utf8(), str::len)..];
    }
    found
}
