//! Static types, and how they relate.

use std::fmt;
use std::sync::Arc;

use crate::model::Shape;
use crate::value::{Json, Text, TokenType};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Type {
    Bool,
    Int,
    Decimal,
    String,
    Token(TokenType, Text),
    Enum(Arc<Enum>),
    /// Never of another optional. Build it with [`Type::optional`].
    Optional(Arc<Type>),
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>, Arc<Type>),
    Tuple(Arc<[Type]>),
    /// The fields are in name order.
    Record(Arc<[(Text, Type)]>),
    Pattern,
    /// What a statement gives.
    Unit,
    /// Has no values, so it fits anywhere: the type of `respond`, and of the elements of `[]`.
    Never,
    /// Fits every type, so that one mistake gives one message.
    Error,
}

#[derive(Debug)]
pub(crate) struct Enum {
    pub name: Text,
    pub variants: Vec<Variant>,
}

#[derive(Debug)]
pub(crate) struct Variant {
    pub name: Text,
    /// Its name in JSON.
    pub spelling: Text,
    pub payload: Vec<Type>,
}

impl PartialEq for Enum {
    fn eq(&self, other: &Enum) -> bool {
        self.name == other.name
    }
}

impl Enum {
    pub fn position(&self, name: &str) -> Option<usize> {
        self.variants.iter().position(|variant| variant.name == name)
    }

    pub fn is_plain(&self) -> bool {
        self.variants.iter().all(|variant| variant.payload.is_empty())
    }
}

impl Type {
    pub fn optional(self) -> Type {
        match self {
            // A pattern can match null by itself.
            Type::Optional(_) | Type::Pattern | Type::Error => self,
            _ => Type::Optional(Arc::new(self)),
        }
    }

    pub fn list(self) -> Type {
        Type::List(Arc::new(self))
    }

    pub fn set(self) -> Type {
        Type::Set(Arc::new(self))
    }

    pub fn map(key: Type, value: Type) -> Type {
        Type::Map(Arc::new(key), Arc::new(value))
    }

    pub fn pair(first: Type, second: Type) -> Type {
        Type::Tuple(Arc::new([first, second]))
    }

    pub fn is_optional(&self) -> bool {
        matches!(self, Type::Optional(_))
    }

    /// `T` for `T?`, and any other type itself.
    pub fn present(&self) -> &Type {
        if let Type::Optional(inner) = self { inner } else { self }
    }

    /// The element type of a list or set.
    pub fn element(&self) -> Option<&Type> {
        match self {
            Type::List(element) | Type::Set(element) => Some(element),
            Type::Never | Type::Error => Some(self),
            _ => None,
        }
    }

    /// The type of a record's or tuple's field, or of a list's element.
    pub fn part(&self, index: usize) -> &Type {
        match self {
            Type::Tuple(parts) => &parts[index],
            Type::Record(fields) => &fields[index].1,
            _ => self.element().unwrap_or(&Type::Error),
        }
    }

    /// A record's field: its index and type.
    pub fn field(&self, name: &str) -> Option<(usize, &Type)> {
        let Type::Record(fields) = self else { return None };
        let index = fields.binary_search_by(|(field, _)| field.as_str().cmp(name)).ok()?;
        Some((index, &fields[index].1))
    }

    /// Whether `test` holds for a type directly inside this one. It stops at the first.
    pub fn any_child(&self, mut test: impl FnMut(&Type) -> bool) -> bool {
        match self {
            Type::Optional(inner) | Type::List(inner) | Type::Set(inner) => test(inner),
            Type::Map(key, value) => test(key) || test(value),
            Type::Tuple(parts) => parts.iter().any(test),
            Type::Record(fields) => fields.iter().any(|(_, ty)| test(ty)),
            Type::Enum(of) => of.variants.iter().flat_map(|variant| &variant.payload).any(test),
            _ => false,
        }
    }

    /// Whether `test` holds for this type or for any inside it.
    pub fn holds(&self, test: &impl Fn(&Type) -> bool) -> bool {
        test(self) || self.any_child(|child| child.holds(test))
    }

    pub fn holds_tokens(&self) -> bool {
        self.holds(&|ty| matches!(ty, Type::Token(..)))
    }

    pub fn holds_token(&self, of: TokenType) -> bool {
        self.holds(&|ty| matches!(ty, Type::Token(other, _) if *other == of))
    }

    pub fn holds_pattern(&self) -> bool {
        self.holds(&|ty| matches!(ty, Type::Pattern))
    }

    /// Whether a map with this key type is a JSON object, not an array of pairs.
    pub fn is_object_key(&self) -> bool {
        match self {
            Type::String | Type::Int | Type::Token(..) | Type::Never => true,
            Type::Enum(of) => of.is_plain(),
            _ => false,
        }
    }

    /// Whether every value of this type is, as it stands, a value of `wanted`.
    pub fn fits(&self, wanted: &Type) -> bool {
        match (self, wanted) {
            (Type::Never | Type::Error, _) | (_, Type::Error) => true,
            (_, Type::Optional(wanted)) => self.present().fits(wanted),
            (Type::List(a), Type::List(b)) | (Type::Set(a), Type::Set(b)) => a.fits(b),
            (Type::Map(a, x), Type::Map(b, y)) => a.fits(b) && x.fits(y),
            (Type::Tuple(a), Type::Tuple(b)) => {
                a.len() == b.len() && a.iter().zip(&**b).all(|(a, b)| a.fits(b))
            }
            (Type::Record(a), Type::Record(b)) => {
                same_names(a, b) && a.iter().zip(&**b).all(|(a, b)| a.1.fits(&b.1))
            }
            _ => self == wanted,
        }
    }

    /// The least type that both may have, given that int literals can be decimals.
    pub fn join(&self, other: &Type) -> Option<Type> {
        Some(match (self, other) {
            (Type::Error, _) | (_, Type::Error) => Type::Error,
            (Type::Never, ty) | (ty, Type::Never) => ty.clone(),
            (Type::Unit, ty) | (ty, Type::Unit) if *ty != Type::Unit => return None,
            (Type::Pattern, _) | (_, Type::Pattern) => Type::Pattern,
            (Type::Optional(_), _) | (_, Type::Optional(_)) => {
                self.present().join(other.present())?.optional()
            }
            (Type::Int, Type::Decimal) | (Type::Decimal, Type::Int) => Type::Decimal,
            (Type::List(a), Type::List(b)) => a.join(b)?.list(),
            (Type::Set(a), Type::Set(b)) => a.join(b)?.set(),
            (Type::Map(a, x), Type::Map(b, y)) => Type::map(a.join(b)?, x.join(y)?),
            (Type::Tuple(a), Type::Tuple(b)) if a.len() == b.len() => {
                Type::Tuple(a.iter().zip(&**b).map(|(a, b)| a.join(b)).collect::<Option<_>>()?)
            }
            (Type::Record(a), Type::Record(b)) if same_names(a, b) => {
                let fields = a.iter().zip(&**b).map(|(a, b)| Some((a.0.clone(), a.1.join(&b.1)?)));
                Type::Record(fields.collect::<Option<_>>()?)
            }
            _ => return (self == other).then(|| self.clone()),
        })
    }

    pub fn shape(&self) -> Shape {
        match self.present() {
            Type::Bool => Shape::Bool,
            Type::Int | Type::Decimal => Shape::Number,
            Type::String => Shape::String,
            Type::Enum(of) if of.is_plain() => Shape::String,
            Type::Token(of, _) => Shape::Token(*of),
            Type::Map(..) => Shape::Map,
            _ => Shape::Other,
        }
    }

    /// The type with each enum's variants too. Fingerprints are made of this text.
    pub fn spelled_out(&self) -> String {
        self.spell(true)
    }

    fn spell(&self, with_variants: bool) -> String {
        let one = |ty: &Type| ty.spell(with_variants);
        let many = |types: &[Type]| types.iter().map(one).collect::<Vec<_>>().join(", ");
        match self {
            Type::Bool => "bool".into(),
            Type::Int => "int".into(),
            Type::Decimal => "decimal".into(),
            Type::String => "string".into(),
            Type::Token(_, name) => name.to_string(),
            Type::Enum(of) if with_variants => {
                let variants = of.variants.iter().map(|variant| match &variant.payload[..] {
                    [] => field_name(&variant.spelling),
                    payload => format!("{}({})", field_name(&variant.spelling), many(payload)),
                });
                format!("{} {{ {} }}", of.name, variants.collect::<Vec<_>>().join(", "))
            }
            Type::Enum(of) => of.name.to_string(),
            Type::Optional(inner) if **inner == Type::Never => "none".into(),
            Type::Optional(inner) => format!("{}?", one(inner)),
            Type::List(element) => format!("list<{}>", one(element)),
            Type::Set(element) => format!("set<{}>", one(element)),
            Type::Map(key, value) => format!("map<{}, {}>", one(key), one(value)),
            Type::Tuple(parts) => format!("({})", many(parts)),
            Type::Record(fields) => {
                let fields =
                    fields.iter().map(|(name, ty)| format!("{}: {}", field_name(name), one(ty)));
                format!("{{ {} }}", fields.collect::<Vec<_>>().join(", "))
            }
            Type::Pattern => "pattern".into(),
            Type::Unit => "()".into(),
            Type::Never | Type::Error => "_".into(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.spell(false))
    }
}

fn same_names(a: &[(Text, Type)], b: &[(Text, Type)]) -> bool {
    a.iter().map(|field| &field.0).eq(b.iter().map(|field| &field.0))
}

fn field_name(name: &str) -> String {
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_word { name.into() } else { Json::from(name).to_string() }
}
