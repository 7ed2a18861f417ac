//! Declarations and types.

use super::ast::{Declaration, File, Item, Name, Parameter, Type, TypeKind, Variant};
use super::lexer::Class;
use super::{Parsed, Parser, Reported};
use crate::lang::value::Value;
use crate::model::Fairness;

const DECLARATION_WORDS: [&str; 16] = [
    "const",
    "type",
    "enum",
    "token",
    "state",
    "init",
    "fn",
    "operation",
    "action",
    "fair",
    "strong",
    "invariant",
    "reachable",
    "liveness",
    "bound",
    "terminal",
];

impl Parser<'_> {
    pub(super) fn file(&mut self) -> File {
        let mut file = File::default();
        match self.header() {
            Ok(name) => file.name = name.text,
            Err(Reported) => self.skip_to_declaration(),
        }
        while self.peek().class != Class::End && !self.problems.is_full() {
            if self.eat(";") {
                continue;
            }
            let start = self.position;
            match self.declaration() {
                Ok(declaration) => file.declarations.push(declaration),
                Err(Reported) => {
                    self.position = self.position.max(start + 1);
                    self.skip_to_declaration();
                }
            }
        }
        file
    }

    fn header(&mut self) -> Parsed<Name> {
        if !self.eat("contract") {
            self.expected("`contract`").help("a contract starts with its name: `contract Bank`");
            return Err(Reported);
        }
        if self.at_declaration() {
            return Err(self.expected("the contract's name").into());
        }
        self.name("the contract's name")
    }

    /// Whether the next line can only be a declaration, and not a statement that uses its word.
    pub(super) fn at_declaration(&self) -> bool {
        let (first, second) = (self.peek(), self.ahead(1));
        let is_followed = match first.text {
            "init" | "bound" | "terminal" => second.text == "{",
            _ => second.class == Class::Word && !super::RESERVED.contains(&second.text),
        };
        first.starts_line
            && DECLARATION_WORDS.contains(&first.text)
            && is_followed
            && !second.starts_line
    }

    fn skip_to_declaration(&mut self) {
        while self.peek().class != Class::End && !self.at_declaration() {
            self.advance();
        }
    }

    fn declaration(&mut self) -> Parsed<Declaration> {
        let fairness = self.fairness()?;
        let word = self.peek().text;
        if !DECLARATION_WORDS.contains(&word) {
            let problem = self.expected("a declaration");
            match word {
                "let" | "var" => problem.help("outside a block, write `const` or `state`"),
                "struct" | "record" => problem.help("write a record as `type Name = { a: int }`"),
                _ => problem.suggest(word, DECLARATION_WORDS),
            }
            return Err(Reported);
        }
        let mut name = self.word("a declaration")?;
        if !matches!(word, "init" | "bound" | "terminal") {
            name = self.name("a name")?;
        }
        let item = match word {
            "const" => Item::Const { ty: self.after(":", Self::ty)?, value: self.initializer()? },
            "type" => Item::Alias(self.expect("=").and_then(|()| self.ty())?),
            "enum" => Item::Enum(self.variants()?),
            "token" => self.token()?,
            "state" => Item::State { ty: self.annotation()?, value: self.initializer()? },
            "init" => Item::Init(self.block()?),
            "fn" => Item::Helper {
                parameters: self
                    .list(["(", ")"], |p| Ok((p.name("a parameter")?, p.annotation()?)))?,
                result: self.after("->", Self::ty)?,
                body: self.block()?,
            },
            "invariant" => Item::Invariant(self.block()?),
            "reachable" => Item::Reachable(self.block()?),
            "bound" => Item::Bound(self.block()?),
            "terminal" => Item::Terminal(self.block()?),
            "liveness" => Item::Liveness {
                parameters: self.optional_list(Self::parameter)?,
                body: self.block()?,
            },
            _ => Item::Routine {
                is_action: word == "action",
                fairness,
                parameters: self.optional_list(Self::parameter)?,
                body: self.block()?,
            },
        };
        if !self.at_line_break() && !self.at(";") && !DECLARATION_WORDS.contains(&self.peek().text)
        {
            return Err(self.expected("the end of the declaration").into());
        }
        Ok(Declaration { name, item })
    }

    fn fairness(&mut self) -> Parsed<Fairness> {
        let fairness = if self.eat("strong") {
            self.expect("fair")?;
            Fairness::Strong
        } else if self.eat("fair") {
            Fairness::Weak
        } else {
            return Ok(Fairness::Unfair);
        };
        if !self.at("action") && !self.at("operation") {
            return Err(self.expected("`action` or `operation`").into());
        }
        Ok(fairness)
    }

    fn token(&mut self) -> Parsed<Item> {
        self.expect("=")?;
        let start = self.peek().span;
        match self.literal()? {
            Some(literal @ (Value::Text(_) | Value::Int(_))) => {
                Ok(Item::Token { literal, is_reusable: self.eat("reusable") })
            }
            _ => {
                let message = "a token needs a string or an int that the system never issues";
                Err(self.problems.add(start, message).into())
            }
        }
    }

    /// Variants may be parted by line breaks as well as by commas.
    fn variants(&mut self) -> Parsed<Vec<Variant>> {
        self.expect("{")?;
        let mut variants = Vec::new();
        while !self.eat("}") {
            variants.push(Variant {
                name: self.name("a variant")?,
                payload: self.optional_list(Self::ty)?,
                spelling: self.after("=", Self::string)?,
            });
            self.end_of_item()?;
        }
        Ok(variants)
    }

    fn parameter(&mut self) -> Parsed<Parameter> {
        let (name, ty) = (self.name("a parameter")?, self.after(":", Self::ty)?);
        if !self.eat("in") {
            let help = format!("say which values to try, as in `{} in [1, 2]`", name.text);
            self.expected("`in`").help(help);
            return Err(Reported);
        }
        Ok(Parameter { name, ty, domain: self.expression()? })
    }

    fn annotation(&mut self) -> Parsed<Type> {
        if !self.eat(":") {
            return Err(self.expected("`:` and a type").into());
        }
        self.ty()
    }

    pub(super) fn ty(&mut self) -> Parsed<Type> {
        let start = self.peek().span;
        let kind = self.nested(Self::required_type)?;
        let ty = self.node(start, kind);
        let mut is_optional = false;
        while self.eat("?") || self.eat("??") {
            is_optional = true;
        }
        Ok(if is_optional { self.node(start, TypeKind::Optional(Box::new(ty))) } else { ty })
    }

    fn required_type(&mut self) -> Parsed<TypeKind> {
        if self.at("(") {
            return self.group(Self::ty, TypeKind::Tuple);
        }
        if self.at("{") {
            let fields = self.list(["{", "}"], |p| Ok((p.field_name()?, p.annotation()?)))?;
            return Ok(TypeKind::Record(fields));
        }
        if self.at("[") {
            self.expected("a type").help("a list's type is written `list<int>`");
            return Err(Reported);
        }
        let name = self.name("a type")?;
        let arguments = if self.at("<") { self.list(["<", ">"], Self::ty)? } else { Vec::new() };
        Ok(TypeKind::Named(name, arguments))
    }
}
