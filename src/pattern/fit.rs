//! Matching a response against a pattern, which gives values to the tokens that it shows.

use std::cell::Cell;
use std::fmt::Display;
use std::mem::take;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::assignment::Assignment;
use super::{Mismatch, Pattern, STATUS, is_error_status};
use crate::value::{Json, Object, Text, Token, pointer_part};

/// How many guesses at which token is which one match may make. Tokens that look alike can be
/// told apart in factorially many ways.
const MAX_GUESSES: u32 = 20_000;

/// What is known of tokens when a response is matched.
pub trait TokenValues {
    /// The token's value, if it has one yet.
    fn value(&self, token: Token) -> Option<&Json>;

    /// Why a token with no value cannot take this one, as what was expected in its place.
    fn refuse(&self, _token: Token, _value: &Json) -> Option<String> {
        None
    }

    /// The token's name in messages.
    fn name(&self, token: Token) -> Text {
        format!("token #{}", token.rank).into()
    }
}

/// Knows no token, so each may be any value.
pub struct NoTokens;

impl TokenValues for NoTokens {
    fn value(&self, _: Token) -> Option<&Json> {
        None
    }
}

/// The values that a response gives to tokens that had none, in order of token.
pub type Shown = Vec<(Token, Json)>;

type Ways = SmallVec<Shown, 1>;

/// How a response fits a pattern.
#[derive(Clone, Debug)]
pub struct Fit {
    /// Each distinct way to read the response; none if it does not fit.
    pub ways: SmallVec<Shown, 1>,
    /// False if there were too many readings to try, so that some are missing.
    pub is_complete: bool,
}

impl Pattern {
    /// Every way in which a whole response fits.
    pub fn fit(&self, response: &Json, tokens: &dyn TokenValues) -> Fit {
        let mut matcher = Matcher::new(tokens, false);
        let mut ways = SmallVec::from([Shown::new()]);
        if !matcher.response(self, response, &mut ways) {
            ways.clear();
        }
        Fit { ways, is_complete: matcher.guesses.get() <= MAX_GUESSES }
    }

    /// Whether a whole response fits, whatever the values of the tokens.
    pub fn matches(&self, response: &Json) -> bool {
        !self.fit(response, &NoTokens).ways.is_empty()
    }

    /// Why a whole response does not fit, if it does not.
    pub fn mismatch(&self, response: &Json, tokens: &dyn TokenValues) -> Option<Mismatch> {
        let mut matcher = Matcher::new(tokens, true);
        let fits = matcher.response(self, response, &mut SmallVec::from([Shown::new()]));
        matcher.mismatch.filter(|_| !fits)
    }
}

/// Each method narrows `ways` to the readings in which its part fits, and says if any is left.
struct Matcher<'t> {
    tokens: &'t dyn TokenValues,
    explains: bool,
    /// The last failure, if the matcher explains. Its path grows as the calls return.
    mismatch: Option<Mismatch>,
    guesses: Cell<u32>,
}

impl<'t> Matcher<'t> {
    fn new(tokens: &'t dyn TokenValues, explains: bool) -> Self {
        Matcher { tokens, explains, mismatch: None, guesses: Cell::new(0) }
    }

    fn response(&mut self, pattern: &Pattern, seen: &Json, ways: &mut Ways) -> bool {
        let Some(status) = seen.get(STATUS).filter(|status| is_error_status(status)) else {
            return self.value(pattern, Some(seen), ways);
        };
        if let Pattern::OneOf(options) = pattern {
            return self.any(options, ways, |this, option, ways| this.response(option, seen, ways))
                || self.fail_at(pattern, Some(seen));
        }
        if pattern.has_status() {
            return self.value(pattern, Some(seen), ways);
        }
        self.fail(Some(status), || "a status below 400".into()) || self.inside(STATUS)
    }

    fn value(&mut self, pattern: &Pattern, seen: Option<&Json>, ways: &mut Ways) -> bool {
        let fits = match (pattern, seen) {
            (Pattern::Any, _) | (Pattern::Absent | Pattern::Is(Json::Null), None) => true,
            (Pattern::Is(expected), Some(seen)) if expected == seen => true,
            (Pattern::Is(Json::Array(_) | Json::Object(_)), Some(_)) => {
                return pattern.opened().is_some_and(|parts| self.value(&parts, seen, ways));
            }
            (Pattern::Record(fields), Some(Json::Object(object))) => {
                // A wrong status is the likeliest cause of whatever else is wrong.
                let first = fields.iter().find(|(name, _)| self.explains && name == STATUS);
                return first.into_iter().chain(fields).all(|(name, field)| {
                    self.value(field, object.get(name), ways) || self.inside(name)
                });
            }
            (Pattern::Map(entries), Some(Json::Object(object))) => {
                return self.map(entries, object, ways);
            }
            (Pattern::List(items) | Pattern::Unordered(items), Some(Json::Array(elements)))
                if items.len() != elements.len() =>
            {
                let (count, pattern) = (items.len(), self.describe(pattern));
                let plural = if count == 1 { "" } else { "s" };
                return self.fail(seen, || format!("{count} element{plural}, {pattern}"));
            }
            (Pattern::List(items), Some(Json::Array(elements))) => {
                return items.iter().zip(elements).enumerate().all(|(index, (item, element))| {
                    self.value(item, Some(element), ways) || self.inside(index)
                });
            }
            (Pattern::Unordered(items), Some(whole @ Json::Array(elements))) => {
                return self.unordered(items, elements, whole, ways);
            }
            (Pattern::OneOf(options), _) => {
                self.any(options, ways, |this, option, ways| this.value(option, seen, ways))
            }
            (Pattern::Between(low, high), Some(seen)) => {
                let number = match seen {
                    Json::HugeNumber(text) => text.parse().ok(),
                    _ => seen.as_decimal(),
                };
                number.is_some_and(|number| (*low..=*high).contains(&number))
            }
            (Pattern::Like(example), _) => example.kind() == seen.unwrap_or(&Json::Null).kind(),
            (Pattern::Contains(part), Some(Json::String(text))) => text.contains(part.as_str()),
            (Pattern::Joined(parts), Some(Json::String(text))) => self.joined(parts, text, ways),
            (Pattern::Passes(test), _) => (test.passes)(seen.unwrap_or(&Json::Null)),
            (Pattern::Token(token), Some(seen)) if *seen != Json::Null => {
                return self.token(*token, seen, ways);
            }
            _ => false,
        };
        fits || self.fail_at(pattern, seen)
    }

    fn token(&mut self, token: Token, seen: &Json, ways: &mut Ways) -> bool {
        let tokens = self.tokens;
        if let Some(value) = tokens.value(token) {
            return value == seen || self.fail_at(&Pattern::Token(token), Some(seen));
        }
        if let Some(expected) = tokens.refuse(token, seen) {
            return self.fail(Some(seen), || expected);
        }
        ways.retain_mut(|shown| match shown.binary_search_by_key(&token, |(token, _)| *token) {
            Ok(index) => shown[index].1 == *seen,
            Err(index) => {
                let is_new = !shown.iter().any(|(it, value)| it.of == token.of && value == seen);
                shown.insert(index, (token, seen.clone()));
                is_new
            }
        });
        let expected = || format!("{}, with one value of its own", tokens.name(token));
        !ways.is_empty() || self.fail(Some(seen), expected)
    }

    /// Keeps the readings in which `fits` holds of any option.
    fn any<T>(
        &mut self,
        options: impl IntoIterator<Item = T>,
        ways: &mut Ways,
        mut fits: impl FnMut(&mut Self, T, &mut Ways) -> bool,
    ) -> bool {
        let before = take(ways);
        for option in options {
            let mut trial = before.clone();
            if fits(self, option, &mut trial) {
                ways.append(&mut trial);
            }
        }
        ways.sort();
        ways.dedup();
        !ways.is_empty()
    }

    fn joined(&mut self, parts: &[Pattern], text: &str, ways: &mut Ways) -> bool {
        let Some((first, rest)) = parts.split_first() else { return text.is_empty() };
        if let Some(known) = self.known(first) {
            let tail = text.strip_prefix(known.to_key().as_str());
            return tail.is_some_and(|tail| self.joined(rest, tail, ways));
        }
        let ends = text.char_indices().map(|(at, character)| at + character.len_utf8());
        let next = rest.first().and_then(|part| self.known(part)).map(Json::to_key);
        let ends = ends.filter(|&end| match &next {
            Some(next) => text[end..].starts_with(next.as_str()),
            None => !rest.is_empty() || end == text.len(),
        });
        self.any(ends, ways, |this, end, ways| {
            this.guess()
                && this.any(readings(&text[..end]), ways, |this, value, ways| {
                    this.value(first, Some(&value), ways)
                })
                && this.joined(rest, &text[end..], ways)
        })
    }

    fn map(&mut self, entries: &[(Pattern, Pattern)], object: &Object, ways: &mut Ways) -> bool {
        let mut named = foldhash::HashSet::default();
        let mut unnamed = Vec::new();
        for (key, value) in entries {
            let Some(name) = self.known(key).map(Json::to_key) else {
                unnamed
                    .push(Pattern::List(vec![Pattern::Joined(vec![key.clone()]), value.clone()]));
                continue;
            };
            if !self.value(value, object.get(&name), ways) {
                return self.inside(name);
            }
            named.insert(name);
        }
        let others: Vec<_> = object.iter().filter(|(name, _)| !named.contains(name)).collect();
        if let Some((name, extra)) = others.get(unnamed.len()) {
            return self.fail(Some(extra), || "no such entry".into()) || self.inside(name);
        }
        if unnamed.is_empty() {
            return true;
        }
        let pair = |(name, value): &&(Text, Json)| vec![name.clone().into(), value.clone()].into();
        let pairs: Vec<Json> = others.iter().map(pair).collect();
        (pairs.len() == unnamed.len() && self.unordered(&unnamed, &pairs, &Json::Null, ways))
            || self.fail_at(&Pattern::Map(entries.to_vec()), Some(&object.clone().into()))
    }

    fn unordered(
        &mut self,
        items: &[Pattern],
        elements: &[Json],
        whole: &Json,
        ways: &mut Ways,
    ) -> bool {
        let tokens = self.tokens;
        let (buckets, bucket_of) = self.buckets(items, elements);
        let candidates = |item: usize| buckets[bucket_of[item]].as_slice();
        let mut alone = Matcher::new(tokens, false);
        let mut fits = |item: usize, element: usize| {
            alone.value(&items[item], Some(&elements[element]), &mut SmallVec::from([Shown::new()]))
        };
        let found = Assignment::find(items.len(), &candidates, &mut fits);
        let mut open = match found {
            Ok(assignment) => vec![(assignment, take(ways))],
            Err((item, mut assignment)) => {
                for later in (item + 1..items.len()).filter(|_| self.explains) {
                    assignment.place(later, &candidates, &mut fits);
                }
                self.guesses.set(self.guesses.get().max(alone.guesses.get()));
                // With one element to spare, that element is what is wrong.
                if let [spare] = assignment.free().collect::<Vec<_>>()[..] {
                    self.value(&items[item], Some(&elements[spare]), ways);
                    return self.inside(spare);
                }
                let item = self.describe(&items[item]);
                return self.fail(Some(whole), || format!("one more element like {item}"));
            }
        };
        // Only where an element shows a new token does it matter which element is which.
        for (index, item) in items.iter().enumerate() {
            if !item.has_token(&mut |token| tokens.value(token).is_none()) {
                continue;
            }
            for (assignment, ways) in take(&mut open) {
                let mut tried: Vec<&Json> = Vec::new();
                for &element in candidates(index) {
                    if tried.contains(&&elements[element]) {
                        continue;
                    }
                    // The first choice is free, so a fit is still found once the guesses run out.
                    if !open.is_empty() && !self.guess() {
                        break;
                    }
                    let Some(next) = assignment.pin(index, element, &candidates, &mut fits) else {
                        continue;
                    };
                    tried.push(&elements[element]);
                    let mut ways = ways.clone();
                    if self.value(item, Some(&elements[element]), &mut ways) {
                        open.push((next, ways));
                    }
                }
            }
        }
        self.guesses.set(self.guesses.get().max(alone.guesses.get()));
        ways.extend(open.into_iter().flat_map(|(_, ways)| ways));
        ways.sort();
        ways.dedup();
        !ways.is_empty() || self.fail_at(&Pattern::Unordered(items.to_vec()), Some(whole))
    }

    /// Groups elements by the plain values that the items fix, so that a long list is not
    /// compared pair by pair. Gives the groups, and the one in which each item must look.
    fn buckets(&self, items: &[Pattern], elements: &[Json]) -> (Vec<Vec<usize>>, Vec<usize>) {
        let mut buckets = vec![(0..elements.len()).collect(), Vec::new()];
        let fields: Vec<Option<&str>> = match items.first() {
            _ if items.len() <= 8 => return (buckets, vec![0; items.len()]),
            Some(Pattern::Record(fields)) => (fields.iter())
                .filter(|(_, field)| self.scalar(field).is_some())
                .map(|(name, _)| Some(name.as_str()))
                .collect(),
            _ => vec![None],
        };
        let mut by_key = HashMap::default();
        for (index, element) in elements.iter().enumerate() {
            let part = |field: &Option<&str>| field.map_or(Some(element), |name| element.get(name));
            let key: Vec<&Json> = fields.iter().map(|it| part(it).unwrap_or(&Json::Null)).collect();
            let bucket = *by_key.entry(key).or_insert(buckets.len());
            buckets.resize(buckets.len().max(bucket + 1), Vec::new());
            buckets[bucket].push(index);
        }
        let bucket_of = items.iter().map(|item| {
            let key = fields.iter().map(|field| match (field, item) {
                (None, _) => self.scalar(item),
                (Some(name), Pattern::Record(fields)) => {
                    self.scalar(&fields.iter().find(|(it, _)| it == name)?.1)
                }
                _ => None,
            });
            key.collect::<Option<Vec<_>>>().map_or(0, |key| *by_key.get(&key).unwrap_or(&1))
        });
        let bucket_of = bucket_of.collect();
        (buckets, bucket_of)
    }

    fn known<'p>(&self, pattern: &'p Pattern) -> Option<&'p Json>
    where
        't: 'p,
    {
        match pattern {
            Pattern::Token(token) => self.tokens.value(*token),
            _ => pattern.exact(),
        }
    }

    fn scalar<'p>(&self, pattern: &'p Pattern) -> Option<&'p Json>
    where
        't: 'p,
    {
        self.known(pattern).filter(|json| !matches!(json, Json::Array(_) | Json::Object(_)))
    }

    /// Counts a guess, and says whether it may be made.
    fn guess(&self) -> bool {
        self.guesses.set(self.guesses.get().saturating_add(1));
        self.guesses.get() <= MAX_GUESSES
    }

    fn describe(&self, pattern: &Pattern) -> String {
        let token = |token| match self.tokens.value(token) {
            Some(value) => value.brief().into(),
            None => self.tokens.name(token),
        };
        if self.explains { pattern.readable(&token) } else { String::new() }
    }

    #[inline]
    fn fail_at(&mut self, pattern: &Pattern, seen: Option<&Json>) -> bool {
        self.explains && {
            let expected = self.describe(pattern);
            self.fail(seen, || expected)
        }
    }

    fn fail(&mut self, seen: Option<&Json>, expected: impl FnOnce() -> String) -> bool {
        if self.explains {
            let (path, seen) = (String::new(), seen.cloned());
            self.mismatch = Some(Mismatch { path, expected: expected(), seen });
        }
        false
    }

    /// Notes that the failure was below the field or index `name`.
    fn inside(&mut self, name: impl Display) -> bool {
        if let Some(mismatch) = &mut self.mismatch {
            mismatch.path = format!("/{}{}", pointer_part(&name.to_string()), mismatch.path);
        }
        false
    }
}

/// The values that are written as `text` in a key or in joined text.
fn readings(text: &str) -> impl Iterator<Item = Json> {
    let other = Json::parse(text).ok().filter(|json| json.as_str().is_none());
    [Json::from(text)].into_iter().chain(other.filter(|json| json.to_key() == text))
}
