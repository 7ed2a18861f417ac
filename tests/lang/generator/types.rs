//! Random types, and their simplest values.

use std::fmt;

use super::Generator;

#[derive(Clone, PartialEq)]
pub enum Type {
    Bool,
    Int,
    Decimal,
    String,
    Color,
    Note,
    Token(&'static str),
    Optional(Box<Type>),
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>, Box<Type>),
    Pair(Box<Type>, Box<Type>),
    /// With the fields `a` and `b`.
    Record(Box<Type>, Box<Type>),
}

impl Type {
    pub fn optional(&self) -> Type {
        if let Type::Optional(_) = self { self.clone() } else { Type::Optional(self.boxed()) }
    }

    pub fn boxed(&self) -> Box<Type> {
        Box::new(self.clone())
    }

    pub fn fields(&self) -> Vec<(&'static str, &Type)> {
        match self {
            Type::Pair(first, second) => vec![("0", first), ("1", second)],
            Type::Record(a, b) => vec![("a", a), ("b", b)],
            _ => Vec::new(),
        }
    }

    /// This type and all those inside it.
    fn parts(&self) -> Vec<Type> {
        let inside = match self {
            Type::Optional(a) | Type::List(a) | Type::Set(a) => a.parts(),
            Type::Map(a, b) | Type::Pair(a, b) | Type::Record(a, b) => {
                [a.parts(), b.parts()].concat()
            }
            _ => Vec::new(),
        };
        [vec![self.clone()], inside].concat()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Bool => f.write_str("bool"),
            Type::Int => f.write_str("int"),
            Type::Decimal => f.write_str("decimal"),
            Type::String => f.write_str("string"),
            Type::Color => f.write_str("Color"),
            Type::Note => f.write_str("Note"),
            Type::Token(name) => f.write_str(name),
            Type::Optional(inner) => write!(f, "{inner}?"),
            Type::List(element) => write!(f, "list<{element}>"),
            Type::Set(element) => write!(f, "set<{element}>"),
            Type::Map(key, value) => write!(f, "map<{key}, {value}>"),
            Type::Pair(first, second) => write!(f, "({first}, {second})"),
            Type::Record(a, b) => write!(f, "{{ a: {a}, b: {b} }}"),
        }
    }
}

impl Generator {
    fn scalar_type(&mut self) -> Type {
        if self.has_tokens && self.one_in(2) {
            return Type::Token(self.pick(&["Id", "Id", "Tag"]));
        }
        self.pick(&[
            Type::Bool,
            Type::Int,
            Type::Int,
            Type::Decimal,
            Type::String,
            Type::Color,
            Type::Note,
        ])
    }

    fn any_type(&mut self, depth: u8) -> Type {
        if depth == 0 {
            return self.scalar_type();
        }
        let (a, b) = (self.any_type(depth - 1), self.any_type(depth - 1));
        match self.random.u8(..10) {
            0 => a.optional(),
            1 => Type::List(a.boxed()),
            2 => Type::Set(a.boxed()),
            3 => Type::Map(a.boxed(), b.boxed()),
            4 | 5 => Type::Map(self.scalar_type().boxed(), b.boxed()),
            6 => Type::Pair(a.boxed(), b.boxed()),
            7 => Type::Record(a.boxed(), b.boxed()),
            _ => a,
        }
    }

    /// A type that has a constant value, which a bare token has not.
    pub(super) fn state_type(&mut self) -> Type {
        fn needs_a_token(ty: &Type) -> bool {
            matches!(ty, Type::Token(_)) || ty.fields().iter().any(|(_, ty)| needs_a_token(ty))
        }
        let depth = self.pick(&[1, 1, 2, 2, 3]);
        let ty = self.any_type(depth);
        if needs_a_token(&ty) { ty.optional() } else { ty }
    }

    /// A type that occurs in the names in scope.
    pub(super) fn known_type(&mut self) -> Type {
        let known: Vec<Type> = self.names.iter().flat_map(|named| named.ty.parts()).collect();
        self.pick(&known)
    }

    /// A type for a parameter: most often one that occurs in the state, and has no parts.
    pub(super) fn key_type_in_use(&mut self) -> Type {
        let candidates = [(); 4].map(|()| self.known_type());
        let scalar = candidates.iter().find(|ty| ty.parts().len() == 1);
        scalar.unwrap_or(&candidates[0]).clone()
    }

    pub(super) fn initial(&mut self, ty: &Type) -> String {
        let has_tokens = ty.parts().iter().any(|part| matches!(part, Type::Token(_)));
        match ty {
            Type::List(element) if !has_tokens && self.one_in(2) => {
                format!("[{}, {}]", self.initial(element), self.initial(element))
            }
            Type::Optional(_) => "none".into(),
            Type::List(_) => "[]".into(),
            Type::Set(_) => "set{}".into(),
            Type::Map(..) => "map{}".into(),
            Type::Pair(a, b) => format!("({}, {})", self.initial(a), self.initial(b)),
            Type::Record(a, b) => format!("{{ a: {}, b: {} }}", self.initial(a), self.initial(b)),
            _ => self.pick(literals(ty)).into(),
        }
    }

    pub(super) fn domain(&mut self, ty: &Type) -> String {
        match (ty, literals(ty)) {
            (Type::Token(name), _) => format!("{name}.all()"),
            (_, literals) if !literals.is_empty() && !self.one_in(4) => {
                format!("[{}]", literals.join(", "))
            }
            _ => self.sequence(ty, 1),
        }
    }
}

/// A few values of a type that has no parts and is no token.
pub fn literals(ty: &Type) -> &'static [&'static str] {
    match ty {
        Type::Bool => &["false", "true"],
        Type::Int => &["0", "1", "2"],
        Type::Decimal => &["0.0", "0.5", "1.0"],
        Type::String => &["\"\"", "\"a\"", "\"b\""],
        Type::Color => &["Red", "Green", "Blue"],
        Type::Note => &["Blank", "Mark(1)", "Both(Red, true)"],
        _ => &[],
    }
}
