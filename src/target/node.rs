//! TOML values that know their place in the file, so that every error can name it.

use std::time::Duration;

use toml::Spanned;
use toml::de::DeValue;

use super::TargetError;

/// The text of a target file.
pub(super) struct Source<'a> {
    pub file: &'a str,
    pub text: &'a str,
}

impl Source<'_> {
    pub fn error(&self, offset: usize, message: impl Into<String>) -> TargetError {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        TargetError { file: self.file.into(), place: Some((line, column)), message: message.into() }
    }
}

/// A value, and the key that it is under.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    source: &'a Source<'a>,
    pub key: &'a str,
    pub value: &'a DeValue<'a>,
    offset: usize,
}

pub(super) type Read<T> = Result<T, TargetError>;

impl<'a> Node<'a> {
    pub fn root(source: &'a Source<'a>, value: &'a DeValue<'a>) -> Node<'a> {
        Node { source, key: "the target", value, offset: 0 }
    }

    fn child(self, key: &'a str, value: &'a Spanned<DeValue<'a>>) -> Node<'a> {
        Node { source: self.source, key, value: value.get_ref(), offset: value.span().start }
    }

    pub fn error(self, message: impl Into<String>) -> TargetError {
        self.source.error(self.offset, message)
    }

    pub fn expected(self, what: &str) -> TargetError {
        self.error(format!("`{}` must be {what}", self.key))
    }

    pub fn get(self, key: &'a str) -> Option<Node<'a>> {
        Some(self.child(key, self.value.as_table()?.get(key)?))
    }

    /// Reads the value under `key`, if there is one.
    pub fn read<T>(self, key: &'a str, read: impl FnOnce(Node<'a>) -> Read<T>) -> Read<Option<T>> {
        self.get(key).map(read).transpose()
    }

    pub fn require(self, key: &'a str) -> Read<Node<'a>> {
        self.get(key).ok_or_else(|| self.error(format!("`{}` needs `{key}`", self.key)))
    }

    /// The fields of a table, in the order written.
    pub fn fields(self) -> Read<Vec<Node<'a>>> {
        let table = self.value.as_table().ok_or_else(|| self.expected("a table"))?;
        let mut fields: Vec<_> =
            table.iter().map(|(key, value)| self.child(key.get_ref(), value)).collect();
        fields.sort_by_key(|field| field.offset);
        Ok(fields)
    }

    /// Refuses a table with any key but these.
    pub fn allow(self, keys: &[&str]) -> Read<()> {
        match self.fields()?.into_iter().find(|field| !keys.contains(&field.key)) {
            None => Ok(()),
            Some(field) => Err(field.error(format!(
                "`{}` has no setting `{}`{}",
                self.key,
                field.key,
                hint(field.key, keys.iter().copied())
            ))),
        }
    }

    pub fn items(self) -> Read<Vec<Node<'a>>> {
        let items = self.value.as_array().ok_or_else(|| self.expected("an array"))?;
        Ok(items.iter().map(|item| self.child(self.key, item)).collect())
    }

    pub fn string(self) -> Read<&'a str> {
        self.value.as_str().ok_or_else(|| self.expected("a string"))
    }

    pub fn boolean(self) -> Read<bool> {
        self.value.as_bool().ok_or_else(|| self.expected("`true` or `false`"))
    }

    /// A string, number or boolean, as text.
    pub fn scalar(self) -> Read<String> {
        match self.value {
            DeValue::String(text) => Ok(text.to_string()),
            DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
                .map(|number| number.to_string())
                .map_err(|_| self.expected("a smaller number")),
            DeValue::Float(number) => Ok(number.as_str().trim_start_matches('+').to_owned()),
            DeValue::Boolean(value) => Ok(value.to_string()),
            DeValue::Datetime(time) => Ok(time.to_string()),
            _ => Err(self.expected("a string, a number or a boolean")),
        }
    }

    pub fn whole_number(self, range: std::ops::RangeInclusive<i64>) -> Read<i64> {
        let number = self.scalar().ok().and_then(|text| crate::Json::parse(&text).ok()?.as_int());
        number.filter(|number| range.contains(number)).ok_or_else(|| {
            self.expected(&format!("a whole number from {} to {}", range.start(), range.end()))
        })
    }

    pub fn duration(self) -> Read<Duration> {
        let duration = self.scalar().ok().and_then(|text| parse_duration(&text));
        duration
            .filter(|duration| !duration.is_zero())
            .ok_or_else(|| self.expected("a time above zero and up to a day, such as \"500ms\""))
    }
}

/// Reads `1.5s` or `200ms`, up to a day. A bare number is seconds.
pub(crate) fn parse_duration(text: &str) -> Option<Duration> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    };
    duration.filter(|duration| duration.as_secs() <= 24 * 60 * 60)
}

/// The end of a message about an unknown name: the one that was likely meant, or all of them.
pub(crate) fn hint<'n>(name: &str, known: impl Iterator<Item = &'n str>) -> String {
    let known: Vec<_> = known.collect();
    let distance =
        |other: &str| strsim::damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase());
    match known.iter().min_by_key(|other| distance(other)) {
        None => String::new(),
        Some(near) if distance(near) <= name.len() / 3 => format!("; did you mean `{near}`?"),
        Some(_) => format!("; there is `{}`", known.join("`, `")),
    }
}
