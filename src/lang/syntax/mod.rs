//! Source text to a syntax tree, by recursive descent.
//!
//! After a mistake the parser skips to the next statement or declaration, so one run finds many.

pub(super) mod ast;
mod declarations;
mod expressions;
mod lexer;
mod statements;

use self::ast::{Name, Node};
use self::lexer::{Class, Lexeme};
use super::error::{Problem, Problems};
use super::limits::MAX_NESTING;
use super::source::{Sources, Span};

/// Words that can name only a field or an outcome.
const RESERVED: [&str; 21] = [
    "let", "var", "if", "else", "match", "for", "in", "not", "require", "assume", "assert",
    "either", "or", "choose", "respond", "return", "implies", "leads_to", "true", "false", "none",
];

/// Parses a contract. The tree is incomplete if any problem was added.
pub(super) fn parse_file(sources: &Sources, source: u32, problems: &mut Problems) -> ast::File {
    Parser::new(sources, source, problems).file()
}

/// Parses a source that is one expression.
pub(super) fn parse_expression(
    sources: &Sources,
    source: u32,
    problems: &mut Problems,
) -> Option<ast::Expr> {
    let mut parser = Parser::new(sources, source, problems);
    parser.is_in_block = false;
    let expression = parser.expression().ok()?;
    if parser.peek().class != Class::End {
        parser.expected("the end of the expression");
    }
    Some(expression)
}

/// A mistake has been noted, and the parser must find its feet again.
struct Reported;

type Parsed<T> = Result<T, Reported>;

impl From<&mut Problem> for Reported {
    fn from(_: &mut Problem) -> Reported {
        Reported
    }
}

struct Parser<'s> {
    lexemes: Vec<Lexeme<'s>>,
    position: usize,
    problems: &'s mut Problems,
    /// Whether the innermost open bracket is a block, where a line break ends a statement.
    is_in_block: bool,
    depth: usize,
}

impl<'s> Parser<'s> {
    fn new(sources: &'s Sources, source: u32, problems: &'s mut Problems) -> Self {
        let lexemes = lexer::lex(source, &sources.get(source).text, problems);
        Parser { lexemes, position: 0, problems, is_in_block: true, depth: 0 }
    }

    fn peek(&self) -> Lexeme<'s> {
        self.ahead(0)
    }

    fn ahead(&self, distance: usize) -> Lexeme<'s> {
        self.lexemes[(self.position + distance).min(self.lexemes.len() - 1)]
    }

    fn advance(&mut self) -> Lexeme<'s> {
        let lexeme = self.peek();
        self.position += usize::from(lexeme.class != Class::End);
        lexeme
    }

    fn at(&self, text: &str) -> bool {
        self.peek().text == text
    }

    /// Whether a line break ends the statement before the next lexeme.
    fn at_line_break(&self) -> bool {
        self.is_in_block && self.peek().starts_line
    }

    /// Whether `text` is next, and belongs to the statement so far.
    fn continues_with(&self, text: &str) -> bool {
        self.at(text) && !self.at_line_break()
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.at(text);
        self.position += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`")).into()) }
    }

    /// Parses `part` if `text` comes first.
    fn after<T>(&mut self, text: &str, part: fn(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.eat(text).then(|| part(self)).transpose()
    }

    fn expected(&mut self, what: &str) -> &mut Problem {
        let next = self.peek();
        let found = match next.class {
            Class::End => "the end of the text".into(),
            Class::String => "a string".into(),
            _ => format!("`{}`", next.text),
        };
        self.problems.add(next.span, format!("expected {what}, found {found}"))
    }

    /// Any word, reserved or not.
    fn word(&mut self, what: &str) -> Parsed<Name> {
        if self.peek().class != Class::Word {
            return Err(self.expected(what).into());
        }
        let Lexeme { text, span, .. } = self.advance();
        Ok(Name { text: text.into(), span })
    }

    fn name(&mut self, what: &str) -> Parsed<Name> {
        let next = self.peek().text;
        if RESERVED.contains(&next) {
            self.expected(what).help(format!("`{next}` is a reserved word"));
            return Err(Reported);
        }
        self.word(what)
    }

    /// A node that reaches from `start` to the last lexeme taken.
    fn node<K>(&self, start: Span, kind: K) -> Node<K> {
        Node { kind, span: start.to(self.lexemes[self.position.saturating_sub(1)].span) }
    }

    fn deepen(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            let message = format!("this is nested more than {MAX_NESTING} levels deep");
            self.problems.add(self.peek().span, message);
            return Err(Reported);
        }
        Ok(())
    }

    /// Parses `part` one level deeper.
    fn nested<T>(&mut self, part: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        let parsed = self.deepen().and_then(|()| part(self));
        self.depth = depth;
        parsed
    }

    /// Parses `part` inside a bracket, which is a block or not.
    fn inside<T>(&mut self, is_block: bool, part: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.is_in_block, is_block);
        let parsed = part(self);
        self.is_in_block = outer;
        parsed
    }

    /// Items parted by commas, between two brackets.
    fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.expect(open)?;
        self.inside(false, |parser| {
            let mut items = Vec::new();
            while !parser.eat_closer(close) {
                items.push(item(parser)?);
                if parser.eat_closer(close) {
                    break;
                }
                if !parser.eat(",") {
                    return Err(parser.expected(&format!("`,` or `{close}`")).into());
                }
            }
            Ok(items)
        })
    }

    /// A list in round brackets, or nothing.
    fn optional_list<T>(&mut self, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        if self.continues_with("(") { self.list(["(", ")"], item) } else { Ok(Vec::new()) }
    }

    fn eat_closer(&mut self, close: &str) -> bool {
        // In `list<int>= []` the lexer took two symbols for one.
        if close == ">" && self.at(">=") {
            self.lexemes[self.position].text = "=";
            return true;
        }
        self.eat(close)
    }
}
