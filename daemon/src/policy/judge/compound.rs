//! Follows groups, conditionals and loops.

use shuck_ast::{
    CompoundCommand, ConditionalBinaryOp, ConditionalExpr, ConditionalUnaryOp, ForCommand,
};

use super::Judge;
use super::dialect::slice;
use super::scope::{Flow, Io, Scope, Word};
use super::variables::is_scratch_variable;
use super::walk::NOT_FOLLOWED;

impl Judge<'_> {
    pub(super) fn compound(
        &mut self,
        source: &str,
        command: &CompoundCommand,
        text: &str,
        scope: &Scope,
        io: &Io,
    ) -> Flow {
        match command {
            CompoundCommand::Subshell(body) => {
                Flow::printing(scope, self.sequence(source, body, scope, io).output)
            }
            CompoundCommand::BraceGroup(body) => self.sequence(source, body, scope, io),
            CompoundCommand::Time(timed) => match &timed.command {
                Some(statement) => self.statement(source, statement, scope, io),
                None => Flow::stay(scope),
            },
            CompoundCommand::If(command) => {
                let (mut untaken, mut ends) = (scope.clone(), Vec::new());
                let branches =
                    command.elif_branches.iter().map(|(condition, body)| (condition, body));
                for (condition, body) in
                    [(&command.condition, &command.then_branch)].into_iter().chain(branches)
                {
                    let tested = self.sequence(source, condition, &untaken, io);
                    ends.push(self.sequence(source, body, &tested.ok, io).either());
                    untaken = tested.failed;
                }
                if let Some(body) = &command.else_branch {
                    untaken = self.sequence(source, body, &untaken, io).either();
                }
                Flow::stay(&ends.iter().fold(untaken, |all, end| all.or(end)))
            }
            CompoundCommand::Case(command) => {
                self.words(source, &command.word, scope);
                let mut after = scope.clone();
                for case in &command.cases {
                    case.patterns
                        .iter()
                        .for_each(|pattern| self.pattern(slice(source, pattern.span), scope));
                    after = after.or(&self.sequence(source, &case.body, &after, io).either());
                }
                Flow::stay(&after)
            }
            CompoundCommand::For(command) => self.for_loop(source, command, text, scope, io),
            CompoundCommand::While(command) => self.repeat(text, scope, |judge, scope| {
                let tested = judge.sequence(source, &command.condition, scope, io);
                judge.sequence(source, &command.body, &tested.ok, io).either().or(&tested.failed)
            }),
            CompoundCommand::Until(command) => self.repeat(text, scope, |judge, scope| {
                let tested = judge.sequence(source, &command.condition, scope, io);
                judge.sequence(source, &command.body, &tested.failed, io).either().or(&tested.ok)
            }),
            CompoundCommand::ArithmeticFor(command) => {
                let head = source.get(
                    command.left_paren_span.start.offset()..command.right_paren_span.end.offset(),
                );
                self.give_up(
                    head.unwrap_or(text),
                    "evaluates arithmetic, which can set variables",
                    scope,
                );
                Flow::stay(&scope.or(&self.sequence(source, &command.body, scope, io).either()))
            }
            CompoundCommand::Conditional(command) => {
                self.condition(source, &command.expression, text, scope);
                Flow::stay(scope)
            }
            _ => self.unknown(text, NOT_FOLLOWED, scope),
        }
    }

    fn for_loop(
        &mut self,
        source: &str,
        command: &ForCommand,
        text: &str,
        scope: &Scope,
        io: &Io,
    ) -> Flow {
        let ([target], Some(list)) = (&command.targets[..], &command.words) else {
            return self.unknown(text, NOT_FOLLOWED, scope);
        };
        let name = slice(source, target.span);
        if !is_scratch_variable(name) {
            self.ask(name, "is a variable that may change what later commands mean");
        }
        let mut values: Vec<Word> =
            list.iter().flat_map(|word| self.words(source, word, scope)).collect();
        if values.is_empty() {
            values.push(Word::unknown(name));
        }
        let mut after = scope.clone();
        for value in values {
            // `break` and `continue` can leave out any step, so every state so far stays possible.
            after = self
                .repeat(text, &after, |judge, scope| {
                    let mut inside = scope.clone();
                    inside.set(name, Word { splits: false, ..value.clone() });
                    judge.sequence(source, &command.body, &inside, io).either()
                })
                .either();
            after.set(name, Word::unknown(name));
        }
        Flow::stay(&after)
    }

    /// Follows a loop's body until going round again would teach nothing new.
    fn repeat(
        &mut self,
        text: &str,
        scope: &Scope,
        mut body: impl FnMut(&mut Self, &Scope) -> Scope,
    ) -> Flow {
        let mut before = scope.clone();
        for _ in 0..2 {
            let after = before.or(&body(self, &before));
            if after == before {
                return Flow::stay(&after);
            }
            before = after;
        }
        self.ask(text, "changes folder as it loops");
        Flow::stay(&before)
    }

    /// `[[ … ]]`.
    fn condition(&mut self, source: &str, expression: &ConditionalExpr, text: &str, scope: &Scope) {
        use ConditionalBinaryOp as Op;
        // bash runs any substitution in a subscript, even a quoted one.
        let arithmetic = "evaluates text as arithmetic or as a variable's name";
        match expression {
            ConditionalExpr::Binary(binary) => {
                let compares = matches!(
                    binary.op,
                    Op::ArithmeticEq
                        | Op::ArithmeticNe
                        | Op::ArithmeticLe
                        | Op::ArithmeticGe
                        | Op::ArithmeticLt
                        | Op::ArithmeticGt
                );
                for side in [&binary.left, &binary.right] {
                    let is_number =
                        |written: &str| written == "$?" || written.parse::<i64>().is_ok();
                    if compares && !is_number(slice(source, side.span())) {
                        self.ask(text, arithmetic);
                    }
                    self.condition(source, side, text, scope);
                }
            }
            ConditionalExpr::Unary(unary) => {
                if matches!(
                    unary.op,
                    ConditionalUnaryOp::VariableSet
                        | ConditionalUnaryOp::ReferenceVariable
                        | ConditionalUnaryOp::FdTerminal
                ) {
                    self.ask(text, arithmetic);
                }
                self.condition(source, &unary.expr, text, scope);
            }
            ConditionalExpr::Parenthesized(inner) => {
                self.condition(source, &inner.expr, text, scope)
            }
            ConditionalExpr::Word(word) => drop(self.words(source, word, scope)),
            ConditionalExpr::Regex(word) => self.pattern(slice(source, word.span), scope),
            ConditionalExpr::Pattern(pattern) => self.pattern(slice(source, pattern.span), scope),
            ConditionalExpr::VarRef(_) => self.give_up(text, arithmetic, scope),
        }
    }

    fn pattern(&mut self, written: &str, scope: &Scope) {
        let written = written.strip_suffix('$').unwrap_or(written);
        if written.contains(['$', '`'])
            || ["<(", ">(", "=(", "(#"].iter().any(|form| written.contains(form))
        {
            self.give_up(written, "is a pattern whose value cannot be known", scope);
        }
    }
}
