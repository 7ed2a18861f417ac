//! Random expressions. Each has exactly the type asked for, with no help from its context, and
//! can take a method without more brackets.

use super::Generator;
use super::types::{Type, literals};

impl Generator {
    pub(super) fn expression(&mut self, ty: &Type, depth: u8) -> String {
        if (depth == 0 || self.one_in(2))
            && !self.one_in(5)
            && let Some(path) = self.path_to(ty)
        {
            return path;
        }
        let Some(depth) = depth.checked_sub(1) else { return self.literal(ty, 0) };
        match self.random.u8(..12) {
            0 | 1 => self.literal(ty, depth),
            2..=4 => self.of_any_type(ty, depth),
            _ => self.of_type(ty, depth),
        }
    }

    /// A name in scope, or a field, entry or element of one, that has this type.
    fn path_to(&mut self, ty: &Type) -> Option<String> {
        let mut paths = Vec::new();
        for named in self.names.clone() {
            paths.extend((named.ty == *ty).then(|| named.name.clone()));
            let fields = named.ty.fields().into_iter().filter(|(_, field)| *field == ty);
            paths.extend(fields.map(|(field, _)| format!("{}.{field}", named.name)));
            let (key, entry) = match &named.ty {
                Type::Map(key, entry) if **key != *ty => (&**key, &**entry),
                Type::List(element) if *ty != Type::Int => (&Type::Int, &**element),
                _ => continue,
            };
            if entry.optional() == *ty {
                paths.push(format!("{}.get({})", named.name, self.literal(key, 0)));
            } else if entry == ty && self.is_risky && self.one_in(4) {
                paths.push(format!("{}[{}]", named.name, self.literal(key, 0)));
            }
        }
        (!paths.is_empty()).then(|| self.pick(&paths))
    }

    fn literal(&mut self, ty: &Type, depth: u8) -> String {
        match ty {
            Type::Token(name) if self.can_draw && !self.one_in(3) => format!("{name}.fresh()"),
            Type::Token(name) => {
                format!("{name}.all().{}().unwrap()", self.pick(&["first", "last"]))
            }
            Type::Optional(inner) => {
                let index = self.pick(&[0, 0, 1]);
                format!("[{}].get({index})", self.expression(inner, depth))
            }
            Type::List(element) => {
                let [a, b] = [(); 2].map(|()| self.expression(element, depth));
                format!("[{a}, {b}].take({})", self.random.u8(..3))
            }
            Type::Set(element) => format!("set{{{}}}", self.expression(element, depth)),
            Type::Map(key, entry) => {
                format!("map{{{}: {}}}", self.expression(key, depth), self.expression(entry, depth))
            }
            Type::Pair(a, b) => {
                format!("({}, {})", self.expression(a, depth), self.expression(b, depth))
            }
            Type::Record(a, b) => {
                format!(
                    "({{ b: {}, a: {} }})",
                    self.expression(b, depth),
                    self.expression(a, depth)
                )
            }
            _ => self.pick(literals(ty)).into(),
        }
    }

    /// The forms that can give any type.
    fn of_any_type(&mut self, ty: &Type, depth: u8) -> String {
        let (other, name, first) = (self.known_type(), self.new_name(), self.expression(ty, depth));
        let helpers: Vec<_> = self.helpers.iter().filter(|(_, _, to)| to == ty).cloned().collect();
        match self.random.u8(..8) {
            0 | 1 if !helpers.is_empty() => {
                let (helper, from, _) = self.pick(&helpers);
                format!("{helper}({})", self.expression(&from, depth))
            }
            0..=2 => format!("({} ?? {first})", self.expression(&ty.optional(), depth)),
            3 => {
                let (test, second) =
                    (self.expression(&Type::Bool, depth), self.expression(ty, depth));
                format!("(if {test} {{ {first} }} else {{ {second} }})")
            }
            4 => {
                let (optional, inner) = self.optional(&other, depth);
                let second = self.with_local(&name, &inner, |g| g.expression(ty, depth));
                format!("(if let {name} = {optional} {{ {second} }} else {{ {first} }})")
            }
            5 => {
                let note = self.expression(&Type::Note, depth);
                let second = self.with_local(&name, &Type::Int, |g| g.expression(ty, depth));
                format!(
                    "(match {note} {{ Mark({name}) => {second}, Blank | Both(_, _) => {first} }})"
                )
            }
            6 => {
                let (source, each) = (self.sequence(&other, depth), self.new_name());
                let body = self.with_local(&name, ty, |g| g.body(&each, &other, ty, depth));
                format!("{source}.fold({first}, |{name}, {each}| {body})")
            }
            _ => {
                let (source, test) =
                    (self.sequence(ty, depth), self.closure(ty, &Type::Bool, depth));
                format!("({source}.find({test}) ?? {first})")
            }
        }
    }

    /// An optional, and the type inside it.
    pub(super) fn optional(&mut self, ty: &Type, depth: u8) -> (String, Type) {
        let inner = if let Type::Optional(inner) = ty { inner } else { ty };
        (self.expression(&ty.optional(), depth), inner.clone())
    }

    fn of_type(&mut self, ty: &Type, depth: u8) -> String {
        let other = self.known_type();
        // Each placeholder is filled only if its template is picked.
        let templates: &[&str] = match ty {
            Type::Bool => &[
                "(!SAME)",
                "(SAME && SAME)",
                "(SAME || SAME)",
                "(SAME implies SAME)",
                "(OTHER == OTHER)",
                "(OTHER != OTHER)",
                "(OTHER < OTHER)",
                "(INT >= INT)",
                "(OTHER in OTHERS)",
                "(OTHER not in OTHERS)",
                "OTHERS.all(TEST)",
                "OTHERS.any(TEST)",
                "OTHERS.is_empty()",
                "(MAYBE == none)",
                "(MAYBE != none)",
                "(OTHER == MAYBE)",
                "OTHERS.to_set().is_subset(OTHERS.to_set())",
            ],
            Type::Int => &[
                "(SAME + 1)",
                "((SAME + SAME) % 3)",
                "(SAME - SAME).abs()",
                "SAME.min(SAME)",
                "(SAME * SAME)",
                "OTHERS.len()",
                "OTHERS.count(TEST)",
                "OTHERS.map(MAPPER).sum()",
                "(OTHERS.to_list().index_of(OTHER) ?? 0)",
                "(SAME / DIVISOR)",
            ],
            Type::Decimal => &[
                "(SAME + 0.5)",
                "(SAME - SAME).abs()",
                "(SAME * SAME).round(0)",
                "INT.to_decimal()",
                "(-SAME).max(0)",
                "OTHERS.map(MAPPER).sum()",
            ],
            Type::String => &[
                "(SAME + SAME)",
                "INT.to_string()",
                "SAME.upper().lower()",
                "OTHERS.map(MAPPER).join(SAME)",
            ],
            Type::Note => &["Mark(INT)", "Both(Green, OTHERS.is_empty())"],
            Type::Optional(_) => &["ELEMENTS.min()", "ELEMENTS.max()", "ELEMENTS.to_list().last()"],
            Type::List(_) => &[
                "(SAME + SAME).take(2)",
                "SAME.reversed()",
                "SAME.skip(1)",
                "ELEMENTS.sorted()",
                "SAME.filter(KEEP)",
                "ELEMENTS.sorted_by(KEEP)",
                "OTHERS.flat_map(MAPPER)",
            ],
            Type::Set(_) => &[
                "SAME.union(SAME)",
                "SAME.intersection(SAME)",
                "SAME.difference(SAME)",
                "SAME.filter(KEEP)",
                "ELEMENTS.to_set()",
                "SAME.subsets().max().unwrap()",
            ],
            Type::Map(..) => &["SAME.entries().skip(1).to_map()", "ELEMENTS.to_map(VALUE)"],
            Type::Record(..) => &["({ ..SAME, a: SAME.a })"],
            Type::Color | Type::Token(_) | Type::Pair(..) => {
                &["(OTHERS.map(MAPPER).first() ?? SAME)"]
            }
        };
        let template = self.pick(templates);
        let words = template.split_inclusive(|c: char| !c.is_ascii_alphabetic());
        let fill = |piece: &str| {
            let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
            self.placeholder(word, ty, &other, depth) + &piece[word.len()..]
        };
        words.map(fill).collect()
    }

    fn placeholder(&mut self, word: &str, ty: &Type, other: &Type, depth: u8) -> String {
        let (element, entry) = match ty {
            Type::Optional(element) | Type::List(element) | Type::Set(element) => (&**element, ty),
            Type::Map(key, entry) => (&**key, &**entry),
            _ => (ty, ty),
        };
        match word {
            "SAME" => self.expression(ty, depth),
            "OTHER" => self.expression(other, depth),
            "MAYBE" => self.expression(&other.optional(), depth),
            "INT" => self.expression(&Type::Int, depth),
            "DIVISOR" if self.is_risky => self.expression(&Type::Int, depth),
            "DIVISOR" => "2".into(),
            "OTHERS" => self.sequence(other, depth),
            "ELEMENTS" => self.sequence(element, depth),
            "TEST" => self.closure(other, &Type::Bool, depth),
            "MAPPER" => self.closure(other, ty, depth),
            "KEEP" => self.closure(element, &Type::Bool, depth),
            "VALUE" => self.closure(element, entry, depth),
            _ => word.into(),
        }
    }

    /// A list or set of these, in the state if it has one.
    pub(super) fn sequence(&mut self, element: &Type, depth: u8) -> String {
        let mut found = Vec::new();
        for named in &self.names {
            let name = &named.name;
            match &named.ty {
                Type::List(of) | Type::Set(of) if **of == *element => found.push(name.clone()),
                Type::Map(key, entry) => {
                    let pair = Type::Pair(key.clone(), entry.clone());
                    let views = [("keys", &**key), ("values", &**entry), ("entries", &pair)];
                    let views = views.into_iter().filter(|(_, ty)| *ty == element);
                    found.extend(views.map(|(view, _)| format!("{name}.{view}()")));
                }
                _ => {}
            }
        }
        match element {
            _ if !found.is_empty() && !self.one_in(5) => self.pick(&found),
            Type::Int if self.one_in(2) => format!("(0..={}.min(2))", self.expression(element, 0)),
            Type::Token(name) => format!("{name}.all()"),
            _ => format!("[{}, {}]", self.expression(element, depth), self.expression(element, 0)),
        }
    }

    pub(super) fn closure(&mut self, from: &Type, to: &Type, depth: u8) -> String {
        let name = self.new_name();
        if let Type::Pair(first, second) = from {
            let other = self.new_name();
            let body = self.with_local(&name, first, |g| g.body(&other, second, to, depth));
            return format!("|({name}, {other})| {body}");
        }
        format!("|{name}| {}", self.body(&name, from, to, depth))
    }

    fn body(&mut self, parameter: &str, from: &Type, to: &Type, depth: u8) -> String {
        let could_draw = std::mem::take(&mut self.can_draw);
        let body = self.with_local(parameter, from, |generator| generator.expression(to, depth));
        self.can_draw = could_draw;
        body
    }
}
