//! Whether a `match` covers every value, after Maranget, "Warnings for pattern matching".

use super::Checker;
use crate::lang::ir::Binder;
use crate::lang::source::Span;
use crate::lang::types::Type;
use crate::lang::value::Value;

/// The question is hard in general, so the search gives up after this many rows.
const MAX_ROWS: usize = 1_000_000;
/// It also recurses once for each column.
const MAX_COLUMNS: usize = 1_000;

impl Checker<'_> {
    pub(super) fn check_exhaustive(&mut self, arms: &[Binder], ty: &Type, span: Span) {
        if ty.holds(&|part| *part == Type::Error) {
            return;
        }
        let mut search = Search { rows_left: MAX_ROWS };
        match search.uncovered(arms.iter().map(|arm| vec![arm]).collect(), &[ty], 0) {
            Ok(None) => {}
            Ok(Some(example)) => {
                self.error(span, format!("this `match` does not cover `{}`", example[0]))
                    .help("add an arm for it, or `_ => ...` for the rest");
            }
            Err(TooHard) => {
                self.error(span, "this `match` is too intricate to check").help("end it with `_`");
            }
        }
    }
}

/// What an arm asks of each column. The next column is the last.
type Row<'b> = Vec<&'b Binder>;

struct TooHard;

/// One way to build a value of a type.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Bool(bool),
    None,
    Present,
    Variant(usize),
    Fields,
}

struct Search {
    rows_left: usize,
}

impl Search {
    /// A value for each column, as source text, that no row fits.
    fn uncovered(
        &mut self,
        mut rows: Vec<Row>,
        columns: &[&Type],
        depth: usize,
    ) -> Result<Option<Vec<String>>, TooHard> {
        if rows.iter().any(|row| row.iter().all(|binder| is_wild(binder))) {
            return Ok(None);
        }
        let Some((&ty, rest)) = columns.split_last() else { return Ok(Some(Vec::new())) };
        self.rows_left = self.rows_left.checked_sub(rows.len() + columns.len()).ok_or(TooHard)?;
        if depth > MAX_COLUMNS {
            return Err(TooHard);
        }
        rows = rows.into_iter().flat_map(split_alternatives).collect();
        let is_tested = rows.iter().any(|row| !is_wild(row[row.len() - 1]));
        let forms = if is_tested || rows.is_empty() && depth == 0 { forms(ty) } else { Vec::new() };
        if forms.is_empty() {
            rows.retain_mut(|row| row.pop().is_some_and(is_wild));
            let example = self.uncovered(rows, rest, depth + 1)?;
            return Ok(example.map(|others| others.into_iter().chain(["_".into()]).collect()));
        }
        for (form, parts) in forms {
            let rows = rows.iter().filter_map(|row| specialize(row, form, parts.len())).collect();
            let columns: Vec<&Type> = rest.iter().chain(parts.iter().rev()).copied().collect();
            if let Some(mut example) = self.uncovered(rows, &columns, depth + 1)? {
                let parts: Vec<String> = example.drain(rest.len()..).rev().collect();
                example.push(describe(form, ty, &parts));
                return Ok(Some(example));
            }
        }
        Ok(None)
    }
}

fn is_wild(binder: &Binder) -> bool {
    matches!(binder, Binder::Ignore | Binder::Local(..))
}

fn split_alternatives(row: Row) -> Vec<Row> {
    let Some((Binder::AnyOf(alternatives), rest)) = row.split_last() else { return vec![row] };
    alternatives.iter().flat_map(|each| split_alternatives([rest, &[each]].concat())).collect()
}

/// Every form of `ty` with the types of its parts; none if there are too many to list.
fn forms(ty: &Type) -> Vec<(Form, Vec<&Type>)> {
    match ty {
        Type::Bool => vec![(Form::Bool(false), Vec::new()), (Form::Bool(true), Vec::new())],
        Type::Optional(inner) => vec![(Form::None, Vec::new()), (Form::Present, vec![inner])],
        Type::Tuple(parts) => vec![(Form::Fields, parts.iter().collect())],
        Type::Record(fields) => vec![(Form::Fields, fields.iter().map(|(_, ty)| ty).collect())],
        Type::Enum(of) => {
            let variants = of.variants.iter().enumerate();
            variants
                .map(|(at, variant)| (Form::Variant(at), variant.payload.iter().collect()))
                .collect()
        }
        _ => Vec::new(),
    }
}

/// What `row` asks of a value of this form, if it can fit one.
fn specialize<'b>(row: &Row<'b>, form: Form, arity: usize) -> Option<Row<'b>> {
    let (&head, rest) = row.split_last()?;
    let mut parts = vec![&Binder::Ignore; arity];
    match (head, form) {
        (Binder::Ignore | Binder::Local(..), _) | (Binder::Equals(Value::None), Form::None) => {}
        (Binder::Equals(Value::None), _) => return None,
        (Binder::Present(inner), Form::Present) => parts[0] = inner,
        (_, Form::Present) => parts[0] = head,
        (Binder::Equals(Value::Bool(value)), Form::Bool(wanted)) if *value == wanted => {}
        (Binder::Variant(index, payload), Form::Variant(wanted)) if *index as usize == wanted => {
            parts = payload.iter().collect();
        }
        (Binder::Fields(fields), Form::Fields) => {
            fields.iter().for_each(|(index, binder)| parts[*index] = binder);
        }
        _ => return None,
    }
    Some(rest.iter().copied().chain(parts.into_iter().rev()).collect())
}

fn describe(form: Form, ty: &Type, parts: &[String]) -> String {
    match (form, ty) {
        (Form::Bool(value), _) => value.to_string(),
        (Form::None, _) => "none".into(),
        (Form::Present, _) => parts.concat(),
        (Form::Variant(index), Type::Enum(of)) if parts.is_empty() => {
            of.variants[index].name.to_string()
        }
        (Form::Variant(index), Type::Enum(of)) => {
            format!("{}({})", of.variants[index].name, parts.join(", "))
        }
        (_, Type::Record(fields)) => {
            let fields =
                fields.iter().zip(parts).map(|((name, _), part)| format!("{name}: {part}"));
            format!("{{ {} }}", fields.collect::<Vec<_>>().join(", "))
        }
        _ => format!("({})", parts.join(", ")),
    }
}
