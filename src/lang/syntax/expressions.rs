//! Expressions, by precedence climbing.

use super::ast::{Expr, Kind, Name, Node, Operator};
use super::lexer::Class;
use super::{Parsed, Parser, RESERVED, Reported};
use crate::lang::ir::{Arithmetic, Comparison};
use crate::lang::source::Span;
use crate::lang::value::Value;
use crate::value::{Json, Text};

/// How tightly an operator binds.
fn precedence(operator: Operator) -> u8 {
    match operator {
        Operator::LeadsTo => 1,
        Operator::Implies => 2,
        Operator::Or => 3,
        Operator::And => 4,
        Operator::Compare(_) | Operator::In | Operator::NotIn => 5,
        Operator::Coalesce => 6,
        Operator::Range { .. } => 7,
        Operator::Arithmetic(Arithmetic::Add | Arithmetic::Subtract) => 8,
        Operator::Arithmetic(_) => 9,
    }
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        self.nested(|parser| parser.binary(0))
    }

    /// The binary operator that is next, if the statement goes on.
    fn operator(&self) -> Option<Operator> {
        Some(match self.peek().text {
            "leads_to" => Operator::LeadsTo,
            "implies" => Operator::Implies,
            "||" => Operator::Or,
            "&&" => Operator::And,
            "??" => Operator::Coalesce,
            _ if self.at_line_break() => return None,
            "==" => Operator::Compare(Comparison::Equal),
            "!=" => Operator::Compare(Comparison::NotEqual),
            "<" => Operator::Compare(Comparison::Less),
            "<=" => Operator::Compare(Comparison::AtMost),
            ">" => Operator::Compare(Comparison::Greater),
            ">=" => Operator::Compare(Comparison::AtLeast),
            "in" => Operator::In,
            "not" => Operator::NotIn,
            ".." => Operator::Range { is_inclusive: false },
            "..=" => Operator::Range { is_inclusive: true },
            "+" => Operator::Arithmetic(Arithmetic::Add),
            "-" => Operator::Arithmetic(Arithmetic::Subtract),
            "*" => Operator::Arithmetic(Arithmetic::Multiply),
            "/" => Operator::Arithmetic(Arithmetic::Divide),
            "%" => Operator::Arithmetic(Arithmetic::Remainder),
            _ => return None,
        })
    }

    /// An expression whose operators all bind more tightly than `floor`.
    fn binary(&mut self, floor: u8) -> Parsed<Expr> {
        let depth = self.depth;
        let mut left = self.unary()?;
        while let Some(operator) = self.operator().filter(|&next| precedence(next) > floor) {
            let (start, level) = (left.span, precedence(operator));
            self.deepen()?;
            let text = self.advance().text;
            if operator == Operator::NotIn {
                self.expect("in")?;
            }
            let groups_right = matches!(operator, Operator::Implies | Operator::Coalesce);
            let right = self.binary(level - u8::from(groups_right))?;
            let kind = if matches!(operator, Operator::And | Operator::Or) {
                let mut chain = vec![left, right];
                while self.eat(text) {
                    chain.push(self.binary(level)?);
                }
                if operator == Operator::And { Kind::And(chain) } else { Kind::Or(chain) }
            } else {
                Kind::Binary(operator, Box::new(left), Box::new(right))
            };
            left = self.node(start, kind);
            let chains = matches!(operator, Operator::Arithmetic(_));
            if !chains && self.operator().is_some_and(|next| precedence(next) == level) {
                let next = self.peek();
                let message = format!("`{text}` and `{}` do not chain", next.text);
                self.problems.add(next.span, message).help("use `&&`, or round brackets");
                return Err(Reported);
            }
        }
        self.depth = depth;
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expr> {
        let start = self.peek().span;
        // The least int has no positive twin, so a sign is part of its literal.
        let is_signed_literal = self.ahead(1).class == Class::Int && self.ahead(2).text != ".";
        let wrap = match self.peek().text {
            "!" => Kind::Not,
            "-" if !is_signed_literal => Kind::Negate,
            _ => return self.postfix(),
        };
        self.advance();
        let operand = self.nested(Self::unary)?;
        Ok(self.node(start, wrap(Box::new(operand))))
    }

    fn postfix(&mut self) -> Parsed<Expr> {
        let (start, depth) = (self.peek().span, self.depth);
        let kind = self.primary()?;
        let mut expr = self.node(start, kind);
        loop {
            let kind = if self.eat(".") {
                self.member(Box::new(expr))?
            } else if self.continues_with("[") {
                self.advance();
                let index = self.inside(false, Self::expression)?;
                self.expect("]")?;
                Kind::Index(Box::new(expr), Box::new(index))
            } else {
                self.depth = depth;
                return Ok(expr);
            };
            self.deepen()?;
            expr = self.node(start, kind);
        }
    }

    fn member(&mut self, of: Box<Expr>) -> Parsed<Kind> {
        let next = self.peek();
        let name = |text: &str| Name { text: text.into(), span: next.span };
        if matches!(next.class, Class::Int | Class::Decimal) {
            self.advance();
            // The lexer took the end of `t.0.1` for a decimal.
            return Ok(match next.text.split_once('.') {
                Some((outer, inner)) => {
                    let outer = self.node(of.span, Kind::Field(of, name(outer)));
                    Kind::Field(Box::new(outer), name(inner))
                }
                None => Kind::Field(of, name(next.text)),
            });
        }
        let name = self.field_name()?;
        if self.continues_with("(") {
            return Ok(Kind::Method(of, name, self.list(["(", ")"], Self::expression)?));
        }
        Ok(Kind::Field(of, name))
    }

    fn primary(&mut self) -> Parsed<Kind> {
        if let Some(literal) = self.literal()? {
            return Ok(Kind::Literal(literal));
        }
        let next = self.peek();
        let has_brace = self.ahead(1).text == "{" && !self.ahead(1).starts_line;
        match next.text {
            "(" => self.group(Self::expression, Kind::Tuple),
            "[" => self.list(["[", "]"], Self::expression).map(Kind::List),
            "{" => self.record(),
            "|" => self.closure(),
            "if" => self.conditional(),
            "match" => self.match_arms(),
            "either" => self.either(),
            "set" if has_brace => {
                self.advance();
                self.list(["{", "}"], Self::expression).map(Kind::Set)
            }
            "map" if has_brace => {
                self.advance();
                let entry = |parser: &mut Self| {
                    let key = parser.expression()?;
                    parser.expect(":")?;
                    Ok((key, parser.expression()?))
                };
                self.list(["{", "}"], entry).map(Kind::Map)
            }
            "not" => {
                self.expected("an expression").help("negation is written `!`");
                Err(Reported)
            }
            _ if self.at_declaration() && !has_brace => Err(self.expected("an expression").into()),
            _ => {
                let name = self.name("an expression")?;
                if self.continues_with("(") {
                    return Ok(Kind::Call(name, self.list(["(", ")"], Self::expression)?));
                }
                Ok(Kind::Name(name))
            }
        }
    }

    /// One item in round brackets, or a tuple of them.
    pub(super) fn group<K>(
        &mut self,
        item: fn(&mut Self) -> Parsed<Node<K>>,
        tuple: fn(Vec<Node<K>>) -> K,
    ) -> Parsed<K> {
        let mut items = self.list(["(", ")"], item)?;
        Ok(if items.len() == 1 { items.remove(0).kind } else { tuple(items) })
    }

    fn closure(&mut self) -> Parsed<Kind> {
        let parameters = self.list(["|", "|"], Self::binding)?;
        let starts_block = self.at("{")
            && ["let", "var", "if", "match"].contains(&self.ahead(1).text)
            && self.ahead(2).text != ":";
        let body = if starts_block { self.block()? } else { self.expression()? };
        Ok(Kind::Closure(parameters, Box::new(body)))
    }

    fn record(&mut self) -> Parsed<Kind> {
        let (mut base, mut fields) = (None, Vec::new());
        self.list(["{", "}"], |parser| {
            if base.is_none() && parser.eat("..") {
                base = Some(Box::new(parser.expression()?));
                return Ok(());
            }
            let is_bare = parser.ahead(1).text != ":";
            fields.push(parser.field(Self::expression, Kind::Name)?);
            if is_bare && !parser.at(",") && !parser.at("}") {
                let problem = parser.expected("`:`, `,` or `}`");
                problem.help("where an expression is expected, `{` opens a record");
                return Err(Reported);
            }
            Ok(())
        })?;
        Ok(Kind::Record { base, fields })
    }

    /// `name: item`, or `name` alone, which is short for `name: name`.
    pub(super) fn field<K>(
        &mut self,
        item: fn(&mut Self) -> Parsed<Node<K>>,
        short: fn(Name) -> K,
    ) -> Parsed<(Name, Node<K>)> {
        let can_be_short = self.peek().class == Class::Word;
        let name = self.field_name()?;
        if can_be_short && !self.at(":") && !RESERVED.contains(&name.text.as_str()) {
            return Ok((name.clone(), self.node(name.span, short(name))));
        }
        self.expect(":")?;
        Ok((name, item(self)?))
    }

    pub(super) fn field_name(&mut self) -> Parsed<Name> {
        let next = self.peek();
        if next.class == Class::String {
            return Ok(Name { text: self.string()?, span: next.span });
        }
        self.word("a field's name")
    }

    pub(super) fn string(&mut self) -> Parsed<Text> {
        if self.peek().class != Class::String {
            return Err(self.expected("a string").into());
        }
        let literal = self.advance();
        serde_json::from_str(&literal.text.replace('\t', "\\t")).map_err(|error| {
            if error.is_eof() {
                return self.problems.add(literal.span, "this string is never closed").into();
            }
            let problem = self.problems.add(literal.span, "this string has an invalid escape");
            problem.help(r#"the escapes are JSON's: \" \\ \/ \b \f \n \r \t \u0000"#);
            Reported
        })
    }

    /// The literal that is next, if one is.
    pub(super) fn literal(&mut self) -> Parsed<Option<Value>> {
        let first = self.peek();
        let digits = self.ahead(usize::from(first.text == "-"));
        let value = match first.text {
            "true" => Value::Bool(true),
            "false" => Value::Bool(false),
            "none" => Value::None,
            _ if first.class == Class::String => return Ok(Some(Value::Text(self.string()?))),
            _ if matches!(digits.class, Class::Int | Class::Decimal) => {
                let sign = if self.eat("-") { "-" } else { "" };
                let digits = digits.text.replace('_', "");
                self.number(sign, &digits, first.span.to(self.peek().span))?
            }
            _ => return Ok(None),
        };
        self.advance();
        Ok(Some(value))
    }

    fn number(&mut self, sign: &str, digits: &str, span: Span) -> Parsed<Value> {
        if !digits.contains('.') {
            return format!("{sign}{digits}").parse().map(Value::Int).map_err(|_| {
                let problem = self.problems.add(span, "this number does not fit in an int");
                problem.help("an int has 64 bits; add `.0` for a decimal");
                Reported
            });
        }
        let digits = digits.trim_start_matches('0');
        let zero = if digits.starts_with('.') { "0" } else { "" };
        let exact = Json::parse(&format!("{sign}{zero}{digits}")).ok();
        match exact.and_then(|number| number.as_decimal()) {
            Some(number) => Ok(Value::decimal(number)),
            None => Err(self.problems.add(span, "a decimal has at most 28 digits").into()),
        }
    }
}
