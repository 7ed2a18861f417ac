//! A whole file: its variables, routines and properties.

use std::collections::BTreeMap;

use super::effects::Effects;
use super::globals::{BUILT_IN_TYPES, Progress};
use super::{Checker, Frame};
use crate::lang::ir::{self, Expr, Op, Property, Routine};
use crate::lang::model::write_arguments;
use crate::lang::source::Span;
use crate::lang::syntax::ast::{self, Item, Kind, Name, Operator};
use crate::lang::types::Type;
use crate::lang::value::Value;
use crate::model::{self, Fairness, PropertyKind, TokenDeclaration};
use crate::value::TokenType;

/// Token types are numbered in 16 bits, and each step may look at them all.
const MAX_TOKEN_TYPES: usize = 1_000;

impl Checker<'_> {
    pub(super) fn file(&mut self) {
        let declarations = self.register();
        for (name, value) in self.overrides {
            if !self.globals.constants.contains_key(*name) {
                let message = format!("the contract has no constant `{name}`");
                self.problems.add(value.span, message).suggest(name, self.globals.constants.keys());
            }
        }
        for ast::Declaration { name, item } in declarations.iter().copied() {
            match item {
                Item::Alias(_) | Item::Enum(_) => drop(self.named_type(name)),
                Item::State { ty, .. } => self.variable(name, ty),
                _ => {}
            }
        }
        let holders = |of| {
            let variables = self.program.variables.iter().enumerate();
            variables.filter(|(_, v)| v.ty.holds_token(TokenType(of))).map(|(at, _)| at).collect()
        };
        self.program.token_holders = (0..self.signature.tokens.len() as u16).map(holders).collect();
        self.program.bound = Expr::new(Op::And, [], Type::Bool, Span::default());
        self.program.terminal = Expr::new(Op::Or, [], Type::Bool, Span::default());
        for declaration in declarations {
            self.declaration(declaration);
        }
    }

    fn declaration(&mut self, ast::Declaration { name, item }: &ast::Declaration) {
        match item {
            Item::Alias(_) | Item::Enum(_) | Item::Token { .. } => {}
            Item::Const { .. } => drop(self.constant(name)),
            Item::Helper { .. } => drop(self.helper(name)),
            Item::State { value, .. } => {
                let index = self.globals.variables[&name.text];
                let ty = self.program.variables[index].ty.clone();
                let frame = Frame::new("an initial value", Effects::CONSTANT);
                let (value, _) = self.in_frame(frame, |checker| checker.check(value, &ty));
                self.program.variables[index].initial = self.evaluate(value);
            }
            Item::Init(body) => {
                let frame = Frame::new("`init`", Effects::UNSEEN);
                self.program.init = Some(self.routine(name, &[], body, frame).0);
            }
            Item::Routine { is_action, fairness, parameters, body } => {
                self.operation(name, *is_action, *fairness, parameters, body);
            }
            Item::Invariant(body) => {
                let body = self.condition("an invariant", body);
                self.property(name, PropertyKind::Invariant, Property::State(body));
            }
            Item::Reachable(body) => {
                let body = self.condition("a `reachable` goal", body);
                self.property(name, PropertyKind::Reachable, Property::State(body));
            }
            Item::Liveness { parameters, body } => self.liveness(name, parameters, body),
            Item::Bound(body) => {
                let body = self.condition("a bound", body);
                self.program.bound.args.push(body);
            }
            Item::Terminal(body) => {
                let body = self.condition("`terminal`", body);
                self.program.terminal.args.push(body);
            }
        }
    }

    fn variable(&mut self, name: &Name, ty: &ast::Type) {
        let (name, ty) = (name.text.clone(), self.stored_type(ty));
        self.globals.variables.insert(name.clone(), self.program.variables.len());
        let (type_name, shape) = (ty.spelled_out(), ty.shape());
        self.signature.variables.push(model::Variable { name: name.clone(), type_name, shape });
        self.program.variables.push(ir::Variable { name, ty, initial: Value::None });
    }

    fn operation(
        &mut self,
        name: &Name,
        is_action: bool,
        fairness: Fairness,
        parameters: &[ast::Parameter],
        body: &ast::Expr,
    ) {
        let frame = if is_action {
            Frame::new("an action", Effects::UNSEEN)
        } else {
            Frame::new("an operation", Effects::ALL)
        };
        let (routine, Frame { mut outcomes, first_return, used, .. }) =
            self.routine(name, parameters, body, frame);
        let may_end_silently = !matches!(routine.body.ty, Type::Never | Type::Error);
        if outcomes.is_empty() {
            outcomes.push("ok".into());
        } else if !is_action && (may_end_silently || first_return.is_some()) {
            let end = Span { start: body.span.end - 1, ..body.span };
            let message = format!("`{}` can end here without responding", name.text);
            self.error(first_return.unwrap_or(end), message)
                .help("an operation that has a `respond` must respond on every path");
        }
        let describe = |parameter: &ir::Parameter| model::Parameter {
            name: parameter.name.clone(),
            type_name: parameter.ty.spelled_out(),
            shape: parameter.ty.shape(),
            is_optional: parameter.ty.is_optional(),
        };
        self.signature.operations.push(model::Operation {
            name: name.text.clone(),
            is_action,
            is_read_only: !used.has(Effects::ASSIGN) && !used.has(Effects::DRAW),
            observes: used.has(Effects::OBSERVE),
            is_total: !used.has(Effects::REQUIRE) && !used.has(Effects::CHOOSE),
            fairness,
            parameters: routine.parameters.iter().map(describe).collect(),
            outcomes,
            file: self.program.sources.get(name.span.source).name.clone(),
        });
        self.program.routines.push(routine);
    }

    fn routine(
        &mut self,
        name: &Name,
        parameters: &[ast::Parameter],
        body: &ast::Expr,
        frame: Frame,
    ) -> (Routine, Frame) {
        let (parameters, domains) = self.parameters(parameters, "a domain", Effects::PURE);
        let frame = Frame { locals: domains.locals, result: Some(Type::Unit), ..frame };
        let (mut body, frame) = self.in_frame(frame, |checker| checker.statement(body));
        self.finish(&mut body);
        let has_constant_domain = !domains.used.has(Effects::READ);
        let line = self.program.sources.line(name.span);
        (Routine { parameters, has_constant_domain, body, line }, frame)
    }

    /// Checks parameters and their domains. The frame that comes back has them in scope.
    fn parameters(
        &mut self,
        parameters: &[ast::Parameter],
        what: &'static str,
        allowed: Effects,
    ) -> (Vec<ir::Parameter>, Frame) {
        self.distinct(parameters.iter().map(|parameter| &parameter.name), "parameter");
        self.in_frame(Frame::new(what, allowed), |checker| {
            parameters.iter().map(|parameter| checker.parameter(parameter)).collect()
        })
    }

    fn parameter(&mut self, ast::Parameter { name, ty, domain }: &ast::Parameter) -> ir::Parameter {
        let written = ty.as_ref().map(|ty| self.stored_type(ty));
        let (mut domain, element) = self.sequence(domain, written.as_ref());
        let ty = match written {
            Some(ty) => {
                let is_set = matches!(domain.ty, Type::Set(_));
                let wanted = if is_set { ty.clone().set() } else { ty.clone().list() };
                domain = self.coerce(domain, &wanted);
                ty
            }
            None => self.fully_known(element, name.span),
        };
        self.finish(&mut domain);
        self.declare(&name.text, ty.clone(), false);
        ir::Parameter { name: name.text.clone(), ty, domain }
    }

    fn condition(&mut self, what: &'static str, body: &ast::Expr) -> Expr {
        let frame = Frame::new(what, Effects::PURE);
        let (mut body, _) = self.in_frame(frame, |checker| checker.check(body, &Type::Bool));
        self.finish(&mut body);
        body
    }

    fn property(&mut self, name: &Name, kind: PropertyKind, property: Property) {
        self.signature.properties.push(model::Property { name: name.text.clone(), kind });
        self.program.properties.push(property);
    }

    fn liveness(&mut self, name: &Name, parameters: &[ast::Parameter], body: &ast::Expr) {
        let (parameters, domains) =
            self.parameters(parameters, "a liveness property's domain", Effects::CONSTANT);
        let Kind::Block(statements) = &body.kind else { return };
        let Some((ast::Expr { kind: Kind::Binary(Operator::LeadsTo, trigger, goal), .. }, lets)) =
            statements.split_last()
        else {
            self.error(body.span, "a liveness property has the form `P leads_to Q`");
            return;
        };
        let frame =
            Frame { locals: domains.locals, ..Frame::new("a liveness property", Effects::PURE) };
        let ([trigger, goal], _) = self.in_frame(frame, |checker| {
            let lets: Vec<Expr> = lets.iter().map(|line| checker.statement(line)).collect();
            [trigger, goal].map(|side| {
                let mut lines = lets.clone();
                lines.push(checker.check(side, &Type::Bool));
                let mut block = Expr::new(Op::Block, lines, Type::Bool, side.span);
                checker.finish(&mut block);
                block
            })
        });
        let mut instances = Vec::new();
        if self.problems.count() == 0 {
            match self.program.domain(&parameters, &[], &mut ()) {
                Ok(tuples) => instances = tuples,
                Err(fault) => drop(self.error(name.span, fault.message)),
            }
        }
        let requests = instances.iter().map(|tuple| write_arguments(&parameters, tuple, &|_| None));
        let kind = PropertyKind::Liveness(requests.collect());
        self.property(name, kind, Property::LeadsTo { trigger, goal, instances });
    }
}

impl<'f> Checker<'f> {
    /// Notes every declared name. Returns the declarations, less any whose name was taken.
    fn register(&mut self) -> Vec<&'f ast::Declaration> {
        let (mut taken, mut accepted) = (BTreeMap::new(), Vec::new());
        for (index, declaration) in self.declarations.iter().enumerate() {
            let ast::Declaration { name, item } = declaration;
            let space = match item {
                Item::Alias(_) | Item::Enum(_) | Item::Token { .. } => "type",
                Item::Const { .. } | Item::State { .. } => "value",
                Item::Helper { .. } => "helper",
                Item::Routine { .. } => "routine",
                Item::Invariant(_) | Item::Reachable(_) | Item::Liveness { .. } => "property",
                Item::Init(_) => "init",
                Item::Bound(_) | Item::Terminal(_) => "",
            };
            let first = *taken.entry((space, &name.text)).or_insert(name.span);
            if first != name.span && !space.is_empty() {
                let line = self.program.sources.line(first);
                self.error(
                    name.span,
                    format!("`{}` is already declared, on line {line}", name.text),
                );
            } else if space == "type" && BUILT_IN_TYPES.contains(&name.text.as_str()) {
                self.error(name.span, format!("`{}` is a built-in type", name.text));
            } else {
                self.register_one(declaration, index);
                accepted.push(declaration);
            }
        }
        accepted
    }

    fn register_one(&mut self, ast::Declaration { name, item }: &ast::Declaration, index: usize) {
        let (globals, text) = (&mut self.globals, name.text.clone());
        match item {
            Item::Const { .. } => drop(globals.constants.insert(text, Progress::Waiting(index))),
            Item::Helper { .. } => drop(globals.helpers.insert(text, Progress::Waiting(index))),
            Item::Alias(_) => drop(globals.types.insert(text, Progress::Waiting(index))),
            Item::Enum(variants) => {
                for variant in variants {
                    let enums = globals.variants.entry(variant.name.text.clone()).or_default();
                    enums.extend((enums.last() != Some(&text)).then(|| text.clone()));
                }
                globals.types.insert(text, Progress::Waiting(index));
            }
            Item::Token { .. } if self.signature.tokens.len() == MAX_TOKEN_TYPES => {
                self.error(
                    name.span,
                    format!("a contract has at most {MAX_TOKEN_TYPES} token types"),
                );
            }
            Item::Token { literal, is_reusable } => {
                let ty = Type::Token(TokenType(self.signature.tokens.len() as u16), text.clone());
                globals.types.insert(text.clone(), Progress::Done(Some(ty)));
                let (never_issued, is_reusable) = (literal.to_json(&Type::Error), *is_reusable);
                self.signature.tokens.push(TokenDeclaration {
                    name: text,
                    never_issued,
                    is_reusable,
                });
            }
            _ => {}
        }
    }
}
