//! Blocks, statements and bindings.

use super::ast::{Binding, BindingKind, Conditional, Expr, Kind, Let};
use super::lexer::Class;
use super::{Parsed, Parser, RESERVED, Reported};
use crate::lang::ir::{Arithmetic, Guard};

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Parsed<Expr> {
        let start = self.peek().span;
        let statements = self.lines(|parser| {
            let first = parser.peek();
            let second = parser.ahead(1).span;
            let statement = parser.statement()?;
            let ends_itself = matches!(
                statement.kind,
                Kind::If { .. } | Kind::Match(..) | Kind::For(..) | Kind::Either(_)
            );
            if !ends_itself && !parser.at_line_break() && !parser.at("}") && !parser.at(";") {
                if first.class == Class::Word && parser.peek().span == second {
                    let problem = parser.expected("the end of the statement");
                    problem.suggest(first.text, RESERVED);
                } else {
                    parser.unexpected_after_statement();
                }
                return Err(Reported);
            }
            Ok(statement)
        })?;
        Ok(self.node(start, Kind::Block(statements)))
    }

    fn unexpected_after_statement(&mut self) {
        let next = self.peek().text;
        let problem = self.expected("the end of the statement");
        match next {
            "and" => problem.help("did you mean `&&`?"),
            "or" | "|" => problem.help("did you mean `||`?"),
            "=>" | "->" => problem.help("did you mean `implies`?"),
            _ => {}
        }
    }

    /// Items between braces, where line breaks matter. A broken item is skipped.
    fn lines<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let open = self.peek().span;
        self.expect("{")?;
        let known_problems = self.problems.count();
        self.inside(true, |parser| {
            let mut items = Vec::new();
            while !parser.eat("}") {
                let is_over = parser.peek().class == Class::End || parser.at_declaration();
                if is_over || parser.problems.is_full() {
                    if parser.problems.count() == known_problems {
                        parser.problems.add(open, "this `{` is never closed");
                    }
                    return Err(Reported);
                }
                let start = parser.position;
                if !parser.eat(";") {
                    match parser.nested(&mut item) {
                        Ok(parsed) => items.push(parsed),
                        Err(Reported) => parser.skip_statement(start),
                    }
                }
            }
            Ok(items)
        })
    }

    /// Moves past the broken statement that began at `start`, minding its brackets.
    fn skip_statement(&mut self, start: usize) {
        let mistake = std::mem::replace(&mut self.position, start);
        let mut open = Vec::new();
        loop {
            let next = self.peek();
            if next.class == Class::End || self.at_declaration() {
                return;
            }
            if self.position >= mistake.max(start + 1) {
                let is_statement = ["let", "var", "require", "respond"].contains(&next.text);
                let is_outside = open.is_empty() || (is_statement && !open.contains(&"{"));
                let continues = [".", "&&", "||", "??", "else", "or"].contains(&next.text);
                if is_outside && (next.text == ";" || (next.starts_line && !continues)) {
                    return;
                }
            }
            match next.text {
                "(" | "[" | "{" => open.push(next.text),
                ")" | "]" if open.last() != Some(&"{") => drop(open.pop()),
                "}" => match open.iter().rposition(|&bracket| bracket == "{") {
                    Some(brace) => open.truncate(brace),
                    None => return,
                },
                _ => {}
            }
            self.advance();
        }
    }

    /// Takes the comma after a variant or an arm, which a line break can stand for.
    pub(super) fn end_of_item(&mut self) -> Parsed<()> {
        if self.eat(",") || self.eat(";") || self.at("}") || self.at_line_break() {
            return Ok(());
        }
        Err(self.expected("`,` or a line break").into())
    }

    fn statement(&mut self) -> Parsed<Expr> {
        let start = self.peek().span;
        let kind = match self.peek().text {
            "let" | "var" => self.let_statement()?,
            "require" => self.guard(Guard::Require)?,
            "assume" => self.guard(Guard::Assume)?,
            "assert" => self.guard(Guard::Assert)?,
            "for" => {
                let (binding, source) = self.binding_in()?;
                Kind::For(binding, source, Box::new(self.block()?))
            }
            "choose" => {
                let (binding, source) = self.binding_in()?;
                Kind::Choose(binding, source)
            }
            "respond" => {
                self.advance();
                if self.at_line_break() || self.peek().class != Class::Word {
                    let problem = self.problems.add(start, "`respond` needs the outcome's name");
                    problem.help("write `respond ok { status: 200 }`");
                    return Err(Reported);
                }
                Kind::Respond(self.word("the outcome's name")?, self.rest_of_line()?)
            }
            "return" => {
                self.advance();
                Kind::Return(self.rest_of_line()?)
            }
            "while" | "loop" if self.ahead(1).class == Class::Word || self.ahead(1).text == "{" => {
                return Err(self.problems.add(start, "the only loop is `for x in xs`").into());
            }
            _ => return self.assignment(),
        };
        Ok(self.node(start, kind))
    }

    fn guard(&mut self, guard: Guard) -> Parsed<Kind> {
        self.advance();
        Ok(Kind::Guard(guard, Box::new(self.expression()?)))
    }

    fn binding_in(&mut self) -> Parsed<(Binding, Box<Expr>)> {
        self.advance();
        let binding = self.binding()?;
        self.expect("in")?;
        Ok((binding, Box::new(self.expression()?)))
    }

    fn rest_of_line(&mut self) -> Parsed<Option<Box<Expr>>> {
        let is_over = self.at_line_break() || ["}", ";", ","].contains(&self.peek().text);
        (!is_over).then(|| self.expression().map(Box::new)).transpose()
    }

    fn let_statement(&mut self) -> Parsed<Kind> {
        let is_mutable = self.advance().text == "var";
        if self.at("mut") && self.ahead(1).class == Class::Word {
            let message = "write `var` for a local that can be assigned";
            return Err(self.problems.add(self.peek().span, message).into());
        }
        Ok(Kind::Let(Box::new(Let {
            is_mutable,
            binding: self.binding()?,
            ty: self.after(":", Self::ty)?,
            value: self.initializer()?,
            otherwise: self.after("else", Self::block)?,
        })))
    }

    pub(super) fn initializer(&mut self) -> Parsed<Expr> {
        self.expect("=")?;
        self.expression()
    }

    /// An assignment, or an expression alone.
    fn assignment(&mut self) -> Parsed<Expr> {
        let place = self.expression()?;
        let operator = match self.peek().text {
            _ if self.at_line_break() => return Ok(place),
            "=" => None,
            "+=" => Some(Arithmetic::Add),
            "-=" => Some(Arithmetic::Subtract),
            "*=" => Some(Arithmetic::Multiply),
            "/=" => Some(Arithmetic::Divide),
            _ => return Ok(place),
        };
        self.advance();
        let value = self.expression()?;
        Ok(self.node(place.span, Kind::Assign(operator, Box::new(place), Box::new(value))))
    }

    pub(super) fn conditional(&mut self) -> Parsed<Kind> {
        let mut arms = Vec::new();
        while self.eat("if") {
            let binding = self.after("let", Self::binding)?;
            let test = if binding.is_some() { self.initializer()? } else { self.expression()? };
            if self.at("=") {
                self.expected("`{`").help("did you mean `==`?");
                return Err(Reported);
            }
            arms.push(Conditional { binding, test, body: self.block()? });
            if !self.eat("else") {
                return Ok(Kind::If { arms, otherwise: None });
            }
        }
        Ok(Kind::If { arms, otherwise: Some(Box::new(self.block()?)) })
    }

    pub(super) fn either(&mut self) -> Parsed<Kind> {
        self.advance();
        let mut blocks = vec![self.block()?];
        self.expect("or")?;
        blocks.push(self.block()?);
        while self.eat("or") {
            blocks.push(self.block()?);
        }
        Ok(Kind::Either(blocks))
    }

    pub(super) fn match_arms(&mut self) -> Parsed<Kind> {
        self.advance();
        let subject = Box::new(self.expression()?);
        let arms = self.lines(|parser| {
            let binding = parser.alternatives()?;
            parser.expect("=>")?;
            if !parser.at("{") {
                let body = parser.statement()?;
                return parser.end_of_item().map(|()| (binding, body));
            }
            if parser.ahead(2).text == ":" && !["let", "var"].contains(&parser.ahead(1).text) {
                let problem = parser.problems.add(parser.peek().span, "this `{` opens a block");
                problem.help("after `=>`, put a record in round brackets");
                return Err(Reported);
            }
            let body = parser.block()?;
            parser.eat(",");
            Ok((binding, body))
        })?;
        Ok(Kind::Match(subject, arms))
    }

    fn alternatives(&mut self) -> Parsed<Binding> {
        let first = self.binding()?;
        if !self.at("|") {
            return Ok(first);
        }
        let (start, mut alternatives) = (first.span, vec![first]);
        while self.eat("|") {
            alternatives.push(self.binding()?);
        }
        Ok(self.node(start, BindingKind::AnyOf(alternatives)))
    }

    pub(super) fn binding(&mut self) -> Parsed<Binding> {
        let start = self.peek().span;
        let kind = self.nested(Self::binding_kind)?;
        Ok(self.node(start, kind))
    }

    fn binding_kind(&mut self) -> Parsed<BindingKind> {
        if let Some(literal) = self.literal()? {
            return Ok(BindingKind::Literal(literal));
        }
        if self.eat("_") {
            return Ok(BindingKind::Ignore);
        }
        if self.at("(") {
            return self.group(Self::alternatives, BindingKind::Tuple);
        }
        if self.at("{") {
            let field = |parser: &mut Self| parser.field(Self::alternatives, BindingKind::Name);
            return Ok(BindingKind::Record(self.list(["{", "}"], field)?));
        }
        let first = self.name("a name")?;
        let (of, name) = match self.after(".", |parser| parser.name("a variant"))? {
            Some(name) => (Some(first), name),
            None if self.continues_with("(") => (None, first),
            None => return Ok(BindingKind::Name(first)),
        };
        Ok(BindingKind::Variant { of, name, payload: self.optional_list(Self::alternatives)? })
    }
}
