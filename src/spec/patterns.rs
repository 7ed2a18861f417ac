//! The `pattern!` macro, and the matchers that go in it.

use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::data::{self, plain};
use super::scene;
use crate::pattern::{Pattern, Test};
use crate::value::{Json, Text};

/// A response pattern in JSON's syntax, in which any value may be a Rust expression.
///
/// An object written here allows extra fields, as does a struct; a map does not. A set matches in
/// any order. `null` and `None` also match an absent field.
///
/// ```
/// use statewalk::prelude::*;
///
/// let balance = 70;
/// let ok = pattern!({ "status": one_of![200, 201], "body": { "balance": balance, "at": like("noon") } });
/// ```
///
/// A search that only checks properties does not evaluate the expressions.
#[macro_export]
macro_rules! pattern {
    ($($pattern:tt)+) => {
        if $crate::spec::for_macros::wants_patterns() {
            $crate::pattern_part!($($pattern)+)
        } else {
            $crate::Pattern::Any
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! pattern_part {
    // Each rule takes one field or element: first those in JSON's syntax, then an expression.
    (@fields [$($done:expr,)*]) => { $crate::Pattern::Record(::std::vec![$($done),*]) };
    (@fields [$($done:expr,)*] $name:tt : $value:tt $(, $($rest:tt)*)?) => {
        $crate::pattern_part!(@fields [$($done,)* ($name.into(), $crate::pattern_part!($value)),] $($($rest)*)?)
    };
    (@fields [$($done:expr,)*] $name:tt : $value:expr $(, $($rest:tt)*)?) => {
        $crate::pattern_part!(@fields [$($done,)*] $name : $value $(, $($rest)*)?)
    };
    (@items [$($done:expr,)*]) => { ::std::vec![$($done),*] };
    (@items [$($done:expr,)*] $item:tt $(, $($rest:tt)*)?) => {
        $crate::pattern_part!(@items [$($done,)* $crate::pattern_part!($item),] $($($rest)*)?)
    };
    (@items [$($done:expr,)*] $item:expr $(, $($rest:tt)*)?) => {
        $crate::pattern_part!(@items [$($done,)*] $item $(, $($rest)*)?)
    };
    (null) => { $crate::Pattern::Is($crate::Json::Null) };
    ({ $($fields:tt)* }) => { $crate::pattern_part!(@fields [] $($fields)*) };
    ([ $($items:tt)* ]) => { $crate::Pattern::List($crate::pattern_part!(@items [] $($items)*)) };
    ($value:expr) => { $crate::spec::ToPattern::to_pattern(&$value) };
}

/// Matches what any of its patterns matches. A fake sends the first.
#[macro_export]
macro_rules! one_of {
    ($($patterns:tt)+) => { $crate::Pattern::OneOf($crate::pattern_part!(@items [] $($patterns)+)) };
}

/// Matches its parts joined as one string, which can show a token: `text!["/posts/", id]`.
#[macro_export]
macro_rules! text {
    ($($parts:tt)+) => { $crate::Pattern::Joined($crate::pattern_part!(@items [] $($parts)+)) };
}

/// What can stand in a [`pattern!`](crate::pattern!): a pattern, or any value that serde can write.
pub trait ToPattern {
    /// The pattern that this stands for.
    ///
    /// # Panics
    /// If the value cannot be serialized, or holds a token that is not declared.
    fn to_pattern(&self) -> Pattern;
}

impl ToPattern for Pattern {
    fn to_pattern(&self) -> Pattern {
        self.clone()
    }
}

impl<T: Serialize + ?Sized> ToPattern for T {
    #[track_caller]
    fn to_pattern(&self) -> Pattern {
        match scene::with_token_names(|tokens| data::to_pattern(self, tokens)) {
            Ok(pattern) => pattern,
            Err(error) => panic!("{error}"),
        }
    }
}

/// Matches an array of these, in order.
pub fn list(items: impl IntoIterator<Item: ToPattern>) -> Pattern {
    Pattern::List(items.into_iter().map(|item| item.to_pattern()).collect())
}

/// Matches an array of these, in any order.
pub fn unordered(items: impl IntoIterator<Item: ToPattern>) -> Pattern {
    Pattern::Unordered(items.into_iter().map(|item| item.to_pattern()).collect())
}

/// Matches a number in this range, ends included. A fake sends `low`.
///
/// # Panics
/// If an end is not a number of at most 28 digits.
#[track_caller]
pub fn between(low: impl Serialize, high: impl Serialize) -> Pattern {
    let ends = plain(low).as_decimal().zip(plain(high).as_decimal());
    let (low, high) = ends.expect("`between` takes two numbers");
    Pattern::Between(low, high)
}

/// Matches any value of the example's JSON type.
#[track_caller]
pub fn like(example: impl Serialize) -> Pattern {
    Pattern::Like(plain(example))
}

/// Matches a string with this text in it.
pub fn contains(text: impl Into<Text>) -> Pattern {
    Pattern::Contains(text.into())
}

/// Matches a string in which the regex finds a match. A fake sends `example`.
///
/// # Panics
/// If the regex is not valid.
#[track_caller]
pub fn matches(regex: &str, example: &str) -> Pattern {
    static COMPILED: LazyLock<DashMap<(Text, Text), Pattern>> = LazyLock::new(DashMap::new);
    let entry = COMPILED.entry((regex.into(), example.into()));
    match entry.or_try_insert_with(|| Pattern::regex(regex, example.into())) {
        Ok(pattern) => pattern.clone(),
        Err(error) => panic!("{error}"),
    }
}

/// Matches where there is no such field.
pub fn absent() -> Pattern {
    Pattern::Absent
}

/// Matches a value that reads as a `T` and passes `test`. A fake sends `example`.
///
/// Messages quote `description`, and two of these count as one pattern if their descriptions and
/// examples are equal, so describe any value that `test` captures.
#[track_caller]
pub fn satisfies<T: Serialize + DeserializeOwned>(
    description: impl Into<Text>,
    example: T,
    test: impl Fn(&T) -> bool + Send + Sync + 'static,
) -> Pattern {
    let passes = move |json: &Json| {
        data::from_response(json).is_some_and(|value| {
            scene::Scene::blank().enter(true, || scene::pure(|| test(&value))) == Ok(true)
        })
    };
    let (argument, example) = (description.into(), plain(example));
    Pattern::Passes(Arc::new(Test {
        name: "satisfies",
        argument,
        example,
        passes: Box::new(passes),
    }))
}
