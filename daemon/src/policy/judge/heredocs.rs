//! Where a command's here-documents are, so that their lines need not be shown as commands.

use std::ops::RangeInclusive;

use shuck_ast::{Command, RedirectTarget, Stmt};

use super::dialect::{if_certain, slice};
use crate::policy::Syntax;

/// Each from its first byte to the start of its closing line. Left out are those that could
/// expand to anything, those inside compound commands, and all if the command is in any doubt.
pub fn heredocs(command: &str) -> Vec<RangeInclusive<usize>> {
    if !command.contains("<<") {
        return Vec::new();
    }
    let found = if_certain(command, Syntax::Bash, |file| {
        let mut found = Vec::new();
        file.body.stmts.iter().for_each(|statement| in_statement(command, statement, &mut found));
        Some(found)
    });
    found.unwrap_or_default()
}

fn in_statement(source: &str, statement: &Stmt, found: &mut Vec<RangeInclusive<usize>>) {
    for redirect in &statement.redirects {
        let RedirectTarget::Heredoc(heredoc) = &redirect.target else { continue };
        let (body, delimiter) = (heredoc.body.span, slice(source, heredoc.delimiter.raw.span));
        let is_literal = delimiter.contains(['\'', '"', '\\'])
            || !slice(source, body).contains(['$', '`', '\\']);
        if is_literal && !delimiter.contains(['$', '`', '\n']) && !slice(source, body).is_empty() {
            found.push(body.start.offset()..=body.end.offset());
        }
    }
    if let Command::Binary(binary) = &statement.command {
        in_statement(source, &binary.left, found);
        in_statement(source, &binary.right, found);
    }
}
