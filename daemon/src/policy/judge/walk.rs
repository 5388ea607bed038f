//! Follows the shell's grammar: lists, pipelines, conditionals, loops and redirects.

use shuck_ast::{
    Assignment, AssignmentValue, BinaryOp, BuiltinCommand, Command, CompoundCommand,
    ConditionalBinaryOp, ConditionalExpr, ConditionalUnaryOp, DeclOperand, ForCommand, Redirect,
    RedirectKind, RedirectTarget, Span, Stmt, StmtSeq, StmtTerminator,
};

use termgate_proto::values::Level;

use super::paths::Use;
use super::scope::{Flow, Input, Io, Scope, Value, Word};
use super::shell_builtins::is_scratch_variable;
use super::{Judge, dialect};
use crate::policy::{Part, Syntax};

/// The text under `span`, or nothing if the parser has it wrong.
pub fn slice(source: &str, span: Span) -> &str {
    source.get(span.start.offset()..span.end.offset()).unwrap_or_default()
}

impl Judge<'_> {
    pub(super) fn script(&mut self, text: &str, scope: &Scope, io: &Io) -> Flow {
        let followed = self.nested(text, scope, |judge| {
            let doubt = dialect::doubt(text, judge.syntax);
            let flow = dialect::parse(text, judge.syntax)
                .map(|file| judge.sequence(text, &file.body, scope, io));
            match (&flow, doubt) {
                (Err(reason), _) => judge.give_up(text, reason, scope),
                // The parser reads these as sh, which they are not.
                (_, Some(reason)) if judge.syntax == Syntax::PowerShell => {
                    judge.give_up(text, reason, scope)
                }
                (_, Some(reason)) => judge.ask(text, reason),
                (_, None) => {}
            }
            flow.ok()
        });
        followed.flatten().unwrap_or_else(|| Flow::stay(scope))
    }

    fn sequence(&mut self, source: &str, sequence: &StmtSeq, scope: &Scope, io: &Io) -> Flow {
        let mut last: Option<Flow> = None;
        for statement in &sequence.stmts {
            let before = last.as_ref().map_or_else(|| scope.clone(), Flow::either);
            let mut flow = self.statement(source, statement, &before, io);
            if let Some(StmtTerminator::Background(_)) = statement.terminator {
                flow = Flow::printing(&before, flow.output);
            }
            if let Some(earlier) = last {
                flow.output = earlier.output.then(flow.output);
            }
            last = Some(flow);
        }
        last.unwrap_or_else(|| Flow::stay(scope))
    }

    fn statement(&mut self, source: &str, statement: &Stmt, scope: &Scope, io: &Io) -> Flow {
        if !self.spend(1) {
            return Flow::stay(scope);
        }
        let span = match &statement.command {
            Command::Simple(command) => {
                let last = command.args.last().unwrap_or(&command.name).span;
                let first =
                    command.assignments.first().map_or(command.name.span, |first| first.span);
                source.get(first.start.offset()..last.end.offset())
            }
            _ => None,
        };
        let piece = span.filter(|piece| !piece.is_empty()).unwrap_or(slice(source, statement.span));
        let outer = std::mem::replace(&mut self.input, io.input.inherited());
        let flow = self.at(piece, |judge| judge.placed_statement(source, statement, scope, io));
        self.input = outer;
        flow
    }

    fn placed_statement(&mut self, source: &str, statement: &Stmt, scope: &Scope, io: &Io) -> Flow {
        let mut io = io.clone();
        for redirect in &statement.redirects {
            self.at(slice(source, redirect.span), |judge| {
                judge.redirect(source, redirect, scope, &mut io)
            });
        }
        // A simple command's words are expanded before its own redirects are made.
        if matches!(statement.command, Command::Compound(_)) {
            self.input = io.input.inherited();
        }
        let text = slice(source, statement.span);
        let mut flow = match &statement.command {
            Command::Simple(command) => {
                let mut words = Vec::new();
                if !slice(source, command.name.span).is_empty() || !command.args.is_empty() {
                    for word in [&command.name].into_iter().chain(&command.args) {
                        words.extend(self.words(source, word, scope));
                    }
                }
                let mut after = scope.clone();
                for assignment in &command.assignments {
                    self.assignment(source, assignment, &mut after, !words.is_empty());
                }
                match words.is_empty() {
                    // Given only a redirect, zsh runs a pager or cat on it.
                    true if command.assignments.is_empty() => {
                        self.unknown(text, "has no program", scope)
                    }
                    true => Flow::stay(&after),
                    false => self.command(&words, scope, &io),
                }
            }
            Command::Binary(_) => self.chain(source, statement, scope, &io),
            Command::Compound(command) => self.compound(source, command, text, scope, &io),
            Command::Builtin(BuiltinCommand::Break(_) | BuiltinCommand::Continue(_))
                if text
                    .trim_end_matches([';', '&', ' ', '\n'])
                    .split(' ')
                    .skip(1)
                    .all(|word| word.parse::<u8>().is_ok()) =>
            {
                Flow::stay(scope)
            }
            Command::Builtin(_) => self.unknown(text, "leaves the shell or a function", scope),
            Command::Decl(declaration) => {
                let mut after = scope.clone();
                self.ask(text, "sets or shows the shell's variables");
                for operand in &declaration.operands {
                    match operand {
                        DeclOperand::Assignment(assignment) => {
                            self.assignment(source, assignment, &mut after, false)
                        }
                        DeclOperand::Flag(word) | DeclOperand::Dynamic(word) => {
                            drop(self.words(source, word, scope))
                        }
                        DeclOperand::Name(_) => {}
                    }
                }
                Flow::stay(&after)
            }
            Command::Function(function) => {
                let name = function
                    .header
                    .entries
                    .first()
                    .map_or("", |entry| slice(source, entry.word.span));
                self.ask(text, "defines a function, which changes what later commands mean");
                self.functions.push(name.into());
                self.statement(source, &function.body, scope, &io);
                self.functions.pop();
                Flow::stay(scope)
            }
            Command::AnonymousFunction(_) => {
                self.unknown(text, "is a form that termgate does not follow", scope)
            }
        };
        if statement.negated {
            std::mem::swap(&mut flow.ok, &mut flow.failed);
        }
        flow
    }

    fn unknown(&mut self, text: &str, reason: &str, scope: &Scope) -> Flow {
        self.give_up(text, reason, scope);
        Flow::stay(scope)
    }

    /// A pipeline, or a list joined by `&&` and `||`. Its tree leans left.
    fn chain(&mut self, source: &str, statement: &Stmt, scope: &Scope, io: &Io) -> Flow {
        let is_pipe = |op| matches!(op, BinaryOp::Pipe | BinaryOp::PipeAll);
        let (mut first, mut links) = (statement, Vec::<(BinaryOp, &Stmt)>::new());
        while let Command::Binary(binary) = &first.command
            && links.first().is_none_or(|(op, _)| {
                is_pipe(*op) == is_pipe(binary.op) && !first.negated && first.redirects.is_empty()
            })
        {
            links.push((binary.op, &binary.right));
            first = &binary.left;
        }
        let piped = links.first().is_some_and(|(op, _)| is_pipe(*op));
        let mut flow = self.statement(
            source,
            first,
            scope,
            &Io { output_is_piped: piped || io.output_is_piped, ..io.clone() },
        );
        while let Some((op, next)) = links.pop() {
            flow = match op {
                BinaryOp::And => {
                    let then = self.statement(source, next, &flow.ok, io);
                    // As in `cd src && ls`, where the first prints nothing that matters.
                    Flow {
                        failed: flow.failed.or(&then.failed),
                        output: flow.output.then(then.output),
                        ok: then.ok,
                    }
                }
                BinaryOp::Or => {
                    let otherwise = self.statement(source, next, &flow.failed, io);
                    Flow {
                        ok: flow.ok.or(&otherwise.ok),
                        output: flow.output.then(otherwise.output),
                        failed: otherwise.failed,
                    }
                }
                BinaryOp::Pipe | BinaryOp::PipeAll => {
                    let input = if op == BinaryOp::Pipe {
                        flow.output
                    } else {
                        flow.output.then(Value::Unknown)
                    };
                    let io = Io {
                        input: Input::Pipe(input),
                        output_is_piped: !links.is_empty() || io.output_is_piped,
                    };
                    let stage = self.statement(source, next, scope, &io);
                    // zsh runs the last stage in the shell itself.
                    Flow::printing(&scope.or(&stage.either()), stage.output)
                }
            };
        }
        flow
    }

    fn compound(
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
            _ => self.unknown(text, "is a form that termgate does not follow", scope),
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
            return self.unknown(text, "is a form that termgate does not follow", scope);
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

    /// `for_one_command` is for `NAME=value command`.
    fn assignment(
        &mut self,
        source: &str,
        assignment: &Assignment,
        scope: &mut Scope,
        for_one_command: bool,
    ) {
        let (name, text) = (assignment.target.name.as_str(), slice(source, assignment.span));
        let value = match &assignment.value {
            AssignmentValue::Scalar(word)
                if assignment.target.subscript.is_none() && !assignment.append =>
            {
                self.single_word(source, word, scope)
            }
            _ => {
                if text.contains(['$', '`']) {
                    self.rough(text, scope);
                }
                Word::unknown(text)
            }
        };
        if for_one_command {
            return self.environment(name, &value);
        }
        self.ask(text, "sets a variable, which may change what later commands mean");
        scope.set(name, value);
    }

    fn redirect(&mut self, source: &str, redirect: &Redirect, scope: &Scope, io: &mut Io) {
        let text = slice(source, redirect.span);
        if redirect.fd_var.is_some() {
            self.ask(text, "sets a variable");
        }
        let is_input = redirect.fd.is_none_or(|descriptor| descriptor == 0);
        // After `1<FILE`, writing to /dev/stdout opens FILE.
        if !is_input && text.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with('<') {
            self.ask(text, "opens a file as something other than the input");
        }
        let word = match &redirect.target {
            RedirectTarget::Word(word) => word,
            RedirectTarget::Heredoc(heredoc) => {
                io.input = Input::Text(self.heredoc(source, heredoc, scope).into());
                return;
            }
        };
        // The parser gives the `1` of `2>&1` no place in the text.
        let copied = text
            .trim_start_matches(|c: char| c.is_ascii_digit())
            .strip_prefix(['>', '<'])
            .and_then(|rest| rest.strip_prefix('&'));
        if copied.is_some_and(|descriptor| descriptor == "-" || descriptor.parse::<u8>().is_ok()) {
            if text.starts_with(['<', '0']) {
                io.input = Input::Pipe(Value::Unknown);
            }
            return;
        }
        for target in self.words(source, word, scope) {
            let normalised =
                format!("{} {}", if text.contains('>') { '>' } else { '<' }, target.text);
            if let Some(rule) = self.policy.persons_rule(Level::RequiresApproval.., &[&normalised])
            {
                self.note(Part::by_rule(text, rule.clone()));
            }
            match redirect.kind {
                RedirectKind::HereString => io.input = Input::Text(target.text.into()),
                RedirectKind::Input | RedirectKind::DupInput => {
                    // A folder given as input can be searched by way of /dev/stdin.
                    self.path(&target, Use::Tree { follows_links: false }, scope);
                    if is_input {
                        let from_command = slice(source, word.span).starts_with("<(");
                        io.input =
                            if from_command { Input::Pipe(Value::Unknown) } else { Input::File };
                    }
                }
                _ if ["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2"]
                    .iter()
                    .any(|sink| target.is(sink)) => {}
                _ => {
                    let is_plain =
                        !matches!(redirect.kind, RedirectKind::ReadWrite | RedirectKind::DupOutput);
                    let deed = is_plain.then(|| self.redirect_deed(&target, scope)).flatten();
                    let part = self.vouch(Part::asks(text, "writes to a file"), deed);
                    self.note(part);
                    self.path(&target, Use::Written, scope);
                }
            }
        }
    }
}
