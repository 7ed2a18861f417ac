//! Random contracts that type-check, and whose `bound` keeps their state spaces finite.
//!
//! They use maps, sets, lists, records, optionals, enums, tokens, helpers, branches and
//! properties. A few meet evaluation errors, or break their invariants.

mod expressions;
mod statements;
mod types;

use std::fmt::Write as _;

use self::types::Type;

/// The source of the contract with this seed.
pub fn contract(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut generator = Generator {
        has_tokens: random.u8(..3) == 0,
        is_risky: random.u8(..5) == 0,
        random,
        names: Vec::new(),
        helpers: Vec::new(),
        names_made: 0,
        can_draw: false,
    };
    generator.contract()
}

struct Generator {
    random: fastrand::Rng,
    has_tokens: bool,
    /// Whether to write operations that can fail, such as indexing without a test.
    is_risky: bool,
    /// The state variables, then the locals in scope.
    names: Vec<Named>,
    /// The pure helpers: name, parameter and result.
    helpers: Vec<(String, Type, Type)>,
    names_made: usize,
    /// Whether the expression being written may draw a token.
    can_draw: bool,
}

#[derive(Clone)]
struct Named {
    name: String,
    ty: Type,
    is_mutable: bool,
}

impl Generator {
    fn contract(&mut self) -> String {
        let mut text = String::from("contract Random\n");
        text +=
            "enum Color { Red, Green, Blue }\nenum Note { Blank, Mark(int), Both(Color, bool) }\n";
        if self.has_tokens {
            text += "token Id = \"never\"\ntoken Tag = 0 reusable\n";
        }
        for _ in 0..self.random.usize(2..=4) {
            let (name, ty) = (self.new_name(), self.state_type());
            _ = writeln!(text, "state {name}: {ty} = {}", self.initial(&ty));
            _ = writeln!(text, "bound {{ {} }}", self.is_small(&name, &ty));
            self.names.push(Named { name, ty, is_mutable: true });
        }
        for _ in 0..self.random.usize(..3) {
            text += &self.helper();
        }
        let (name, ty) = (self.new_name(), Type::Int);
        let body = self.with_local(&name, &ty, |generator| generator.statements(1));
        _ = writeln!(text, "fn effect({name}: int) {{\n{body}}}");
        if self.one_in(4) {
            _ = writeln!(text, "init {{\neither {{}} or {{\n{}}}\n}}", self.write());
        }
        for index in 0..self.random.usize(3..=5) {
            text += &self.routine(index);
        }
        text += &self.stir();
        text + &self.properties()
    }

    /// An operation that nothing guards, so that few contracts are stuck near their first state.
    fn stir(&mut self) -> String {
        let (name, ty) = (self.new_name(), self.key_type_in_use());
        let domain = self.domain(&ty);
        let writes = self.with_local(&name, &ty, |generator| [(); 5].map(|()| generator.write()));
        let branches = writes.join("} or {\n");
        format!("operation Stir({name}: {ty} in {domain}) {{\neither {{\n{branches}}}\n}}\n")
    }

    fn helper(&mut self) -> String {
        let (name, parameter) = (self.new_name(), self.new_name());
        let (from, to) = (self.known_type(), self.known_type());
        let body = self.with_local(&parameter, &from, |generator| {
            let (test, early) =
                (generator.expression(&Type::Bool, 1), generator.expression(&to, 1));
            format!("if {test} {{ return {early} }}\n{}", generator.expression(&to, 2))
        });
        let text = format!("fn {name}({parameter}: {from}) -> {to} {{\n{body}\n}}\n");
        self.helpers.push((name, from, to));
        text
    }

    fn routine(&mut self, index: usize) -> String {
        let in_scope = self.names.len();
        let mut parameters = Vec::new();
        for _ in 0..self.random.usize(..3) {
            let (name, ty) = (self.new_name(), self.key_type_in_use());
            parameters.push(format!("{name}: {ty} in {}", self.domain(&ty)));
            self.names.push(Named { name, ty, is_mutable: false });
        }
        let mut body = String::new();
        let is_action = self.one_in(4);
        let responds = !is_action && !self.one_in(3);
        if responds && self.one_in(2) {
            let test = self.expression(&Type::Bool, 2);
            _ = writeln!(body, "if {test} {{ respond refused {{ status: 400 }} }}");
        }
        body += &(self.statements(2) + &self.write());
        if self.one_in(5) {
            _ = writeln!(body, "effect({})", self.expression(&Type::Int, 1));
        }
        if responds {
            let ty = self.known_type();
            let value = self.expression(&ty, 2);
            _ = writeln!(body, "respond done {{ status: one_of(200, 201), body: {value} }}");
        }
        self.names.truncate(in_scope);
        let kind = if is_action { "fair action" } else { "operation" };
        format!("{kind} Step{index}({}) {{\n{body}}}\n", parameters.join(", "))
    }

    fn properties(&mut self) -> String {
        let [a, b, c, d, e] = [(); 5].map(|()| self.expression(&Type::Bool, 3));
        let invariant = if self.one_in(4) { format!("{a} || {b}") } else { format!("{a} || !{a}") };
        let terminal = if self.one_in(4) { d.as_str() } else { "true" };
        let liveness = if self.one_in(4) {
            format!("liveness Ends {{ {d} leads_to {e} }}\n")
        } else {
            String::new()
        };
        format!(
            "invariant Safe {{ {invariant} }}\nreachable Goal {{ {c} }}\nterminal {{ {terminal} }}\n{liveness}"
        )
    }

    /// A test that only finitely many values pass.
    fn is_small(&mut self, value: &str, ty: &Type) -> String {
        let each = self.new_name();
        match ty {
            Type::Int => format!("{value} in -1..=3"),
            Type::Decimal => format!("{value} in [0, 0.5, 1, 1.5]"),
            Type::String => format!("{value}.len() <= 1"),
            Type::Note => {
                format!("(match {value} {{ Mark({each}) => {each} in 0..3, _ => true }})")
            }
            Type::Optional(inner) => {
                format!(
                    "(if let {each} = {value} {{ {} }} else {{ true }})",
                    self.is_small(&each, inner)
                )
            }
            Type::List(element) | Type::Set(element) => {
                format!(
                    "{value}.len() <= 2 && {value}.all(|{each}| {})",
                    self.is_small(&each, element)
                )
            }
            Type::Map(key, entry) => {
                let keys = self.is_small(&format!("{value}.keys()"), &Type::Set(key.clone()));
                format!("{keys} && {value}.values().all(|{each}| {})", self.is_small(&each, entry))
            }
            Type::Pair(..) | Type::Record(..) => {
                let parts = ty.fields().into_iter();
                let parts = parts.map(|(name, ty)| self.is_small(&format!("{value}.{name}"), ty));
                parts.collect::<Vec<_>>().join(" && ")
            }
            Type::Bool | Type::Color | Type::Token(_) => "true".into(),
        }
    }

    fn one_in(&mut self, chances: u8) -> bool {
        self.random.u8(..chances) == 0
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())].clone()
    }

    fn new_name(&mut self) -> String {
        self.names_made += 1;
        format!("v{}", self.names_made)
    }

    fn with_local<T>(&mut self, name: &str, ty: &Type, part: impl FnOnce(&mut Self) -> T) -> T {
        let in_scope = self.names.len();
        self.names.push(Named { name: name.into(), ty: ty.clone(), is_mutable: false });
        let written = part(self);
        self.names.truncate(in_scope);
        written
    }
}
