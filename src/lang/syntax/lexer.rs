//! Source text to lexemes.

use std::sync::LazyLock;

use logos::Logos;
use regex::Regex;

use crate::lang::error::Problems;
use crate::lang::source::Span;

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t\n]+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
pub(super) enum Class {
    /// Anything outside ASCII is taken in here and judged afterwards, to keep the automaton small.
    #[regex(r"([a-zA-Z_]|[^\x00-\x7f])([a-zA-Z0-9_]|[^\x00-\x7f])*")]
    Word,
    #[regex(r"[0-9][0-9_]*")]
    Int,
    #[regex(r"[0-9][0-9_]*\.[0-9][0-9_]*")]
    Decimal,
    #[regex(r#""([^"\\\n]|\\[^\n])*"?"#)]
    String,
    #[regex(r"[-+*/%<>=!?.,:;|(){}\[\]]|[-+*/<>=!]=|&&|\|\||\?\?|\.\.=?|[-=]>")]
    Symbol,
    /// Text that is no lexeme, and has been reported.
    Invalid,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Lexeme<'s> {
    pub class: Class,
    pub text: &'s str,
    pub span: Span,
    pub starts_line: bool,
}

/// The lexemes of `text`, ending with [`Class::End`].
pub(super) fn lex<'s>(source: u32, text: &'s str, problems: &mut Problems) -> Vec<Lexeme<'s>> {
    let mut lexemes: Vec<Lexeme> = Vec::new();
    let mut last_end = 0;
    for (class, range) in Class::lexer(text).spanned() {
        let starts_line = lexemes.is_empty() || text[last_end..range.start].contains('\n');
        last_end = range.end;
        let span = Span { source, start: range.start as u32, end: range.end as u32 };
        let mut lexeme = Lexeme {
            class: class.unwrap_or(Class::Invalid),
            text: &text[range],
            span,
            starts_line,
        };
        if let Some((at, stray)) = stray_character(&lexeme) {
            let start = span.start + at as u32;
            report(stray, Span { source, start, end: start + stray.len_utf8() as u32 }, problems);
            lexeme.class = Class::Invalid;
        }
        lexemes.push(lexeme);
        if problems.is_full() {
            break;
        }
    }
    let span = Span { source, start: last_end as u32, end: last_end as u32 };
    lexemes.push(Lexeme { class: Class::End, text: "", span, starts_line: true });
    lexemes
}

fn stray_character(lexeme: &Lexeme) -> Option<(usize, char)> {
    static NOT_IN_A_NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[^\p{XID_Start}_]|\P{XID_Continue}").expect("the regex is well-formed")
    });
    let at = match lexeme.class {
        Class::Invalid => 0,
        Class::Word if !lexeme.text.is_ascii() => NOT_IN_A_NAME.find(lexeme.text)?.start(),
        _ => return None,
    };
    Some((at, lexeme.text[at..].chars().next()?))
}

fn report(stray: char, span: Span, problems: &mut Problems) {
    let shown = if stray == '\'' { stray.to_string() } else { stray.escape_debug().to_string() };
    let problem = problems.add(span, format!("unexpected character `{shown}`"));
    match stray {
        '\'' | '“' | '”' | '`' => problem.help("strings are written in straight double quotes"),
        '#' => problem.help("comments start with `//`"),
        '&' => problem.help("did you mean `&&`?"),
        _ => {}
    }
}
