//! What a running closure can reach besides its arguments: choices, tokens and the real response.
//!
//! A closure that chooses is run again for each combination of its choices, so every branch has
//! its own tokens, observations and panics.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{data, panics};
use crate::model::{DeadEnd, Fault};
use crate::pattern::Mismatch;
use crate::value::{Json, Text, Token, TokenType};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Closed,
    WithPatterns,
    WithoutPatterns,
}

thread_local! {
    static MODE: Cell<Mode> = const { Cell::new(Mode::Closed) };
    /// Whether the closure has chosen, drawn or observed. Most never do, and so skip `SCENE`.
    static HAS_EFFECTS: Cell<bool> = const { Cell::new(false) };
    static SCENE: RefCell<Box<Scene>> = RefCell::default();
}

#[derive(Default)]
pub(super) struct Scene {
    pub token_names: Vec<&'static str>,
    /// How many tokens of each type the state holds.
    pub live: Vec<i32>,
    pub seen: Option<Json>,
    /// Whether any run has observed.
    pub wants_response: bool,
    /// For each choice on the way to this branch, the option taken and how many there are.
    choices: Vec<(usize, usize)>,
    chosen: usize,
    effects: Effects,
}

/// What one run did besides returning.
#[derive(Default)]
pub(super) struct Effects {
    pub drawn: Vec<Token>,
    pub observed: Vec<(Text, Json)>,
    /// A value that the run observed and the real response lacks, so this branch did not happen.
    pub refuted: Option<Box<DeadEnd>>,
}

impl Scene {
    pub fn new(token_names: Vec<&'static str>, live: Vec<i32>) -> Box<Scene> {
        Box::new(Scene { token_names, live, ..Scene::default() })
    }

    /// A scene with no tokens.
    pub fn blank() -> Box<Scene> {
        Box::default()
    }

    /// Runs `body` in this scene, and makes a fault of its panic. Scenes nest, so a contract may
    /// consult another.
    #[inline(always)]
    pub fn enter<T>(
        self: &mut Box<Self>,
        with_patterns: bool,
        body: impl FnOnce() -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        SCENE.with_borrow_mut(|current| std::mem::swap(current, self));
        let mode = if with_patterns { Mode::WithPatterns } else { Mode::WithoutPatterns };
        let outer = (MODE.replace(mode), HAS_EFFECTS.replace(false));
        let result = panics::catch(body).flatten();
        undo_effects();
        SCENE.with_borrow_mut(|current| std::mem::swap(current, self));
        MODE.set(outer.0);
        HAS_EFFECTS.set(outer.1);
        result
    }

    /// Ends a run, and says whether another combination of choices is left.
    fn rewind(&mut self) -> (Effects, bool) {
        self.choices.truncate(std::mem::take(&mut self.chosen));
        while self.choices.pop_if(|(taken, count)| *taken + 1 >= *count).is_some() {}
        let is_left = self.choices.last_mut().map(|(taken, _)| *taken += 1).is_some();
        (std::mem::take(&mut self.effects), is_left)
    }

    fn token_type(&self, name: &str) -> usize {
        data::token_type(&self.token_names, name)
            .map_or_else(|error| panic!("{error}"), |of| of.0.into())
    }
}

pub(super) fn is_open() -> bool {
    MODE.get() != Mode::Closed
}

/// Whether `pattern!` has to build its pattern: a search that only checks properties reads none.
#[inline]
pub fn wants_patterns() -> bool {
    MODE.get() != Mode::WithoutPatterns
}

/// Runs `body` once for each of its branches.
#[inline]
pub(super) fn each_branch<T>(
    body: impl Fn() -> T,
    mut emit: impl FnMut(Result<T, Fault>, Option<Effects>),
) {
    loop {
        let result = panics::catch(&body);
        if !HAS_EFFECTS.get() {
            return emit(result, None);
        }
        let (effects, is_left) = end_run();
        emit(result, Some(effects));
        if !is_left {
            return;
        }
    }
}

#[inline(never)]
fn end_run() -> (Effects, bool) {
    HAS_EFFECTS.set(false);
    SCENE.with_borrow_mut(|scene| scene.rewind())
}

/// Forgets what the last run chose, drew and observed, and says whether there was any of that.
#[inline(always)]
pub(super) fn undo_effects() -> bool {
    #[cold]
    fn undo() {
        end_run();
        SCENE.with_borrow_mut(|scene| scene.choices.clear());
    }
    HAS_EFFECTS.get() && {
        undo();
        true
    }
}

/// Runs a property or a domain, which has just one result.
#[inline(always)]
pub(super) fn pure<T>(body: impl FnOnce() -> T) -> Result<T, Fault> {
    let result = panics::catch(body);
    if undo_effects() {
        return Err(Fault::error("a property or a domain cannot choose, observe or draw a token"));
    }
    result
}

/// As [`pure`], and faster for not saying what went wrong.
#[inline(always)]
pub(super) fn try_pure<T>(body: impl FnOnce() -> T) -> Option<T> {
    let result = catch_unwind(AssertUnwindSafe(body)).ok();
    if undo_effects() { None } else { result }
}

#[track_caller]
fn with_effects<T>(change: impl FnOnce(&mut Scene) -> T) -> T {
    assert!(is_open(), "only an operation or an action can choose, observe or draw a token");
    HAS_EFFECTS.set(true);
    SCENE.with_borrow_mut(|scene| change(scene))
}

pub(super) fn with_token_names<T>(read: impl FnOnce(&[&'static str]) -> T) -> T {
    SCENE.with_borrow(|scene| read(&scene.token_names))
}

/// The rank of a new token of the named type.
#[track_caller]
pub fn draw(name: &str) -> i32 {
    with_effects(|scene| {
        let index = scene.token_type(name);
        let of = TokenType(index as u16);
        let earlier = scene.effects.drawn.iter().filter(|token| token.of == of).count();
        let rank = scene.live[index] + earlier as i32 + 1;
        scene.effects.drawn.push(Token { of, rank });
        rank
    })
}

/// The ranks of the tokens of the named type in the state, and then the stale one.
pub fn ranks(name: &str) -> impl Iterator<Item = i32> + use<> {
    (1..=SCENE.with_borrow(|scene| scene.live[scene.token_type(name)])).chain([0])
}

/// The option that this branch takes; `None` if there are none.
#[track_caller]
pub fn pick<T>(options: impl IntoIterator<Item = T>) -> Option<T> {
    let options: Vec<T> = options.into_iter().collect();
    let taken = with_effects(|scene| {
        if scene.chosen == scene.choices.len() {
            scene.choices.push((0, options.len()));
        }
        scene.chosen += 1;
        scene.choices[scene.chosen - 1].0
    });
    options.into_iter().nth(taken)
}

/// Splits the step in two: `true` in the first branch, and `false` in the second.
///
/// # Panics
/// Outside an operation or action.
#[track_caller]
pub fn either() -> bool {
    pick([true, false]) == Some(true)
}

/// The value that the real response has at a JSON pointer. Where there is no response, as in
/// exploration, it is `example`. A response with no `T` there does not fit this branch.
///
/// # Panics
/// Outside an operation or action, or if `example` holds a token.
#[track_caller]
pub fn observe<T: Serialize + DeserializeOwned>(pointer: &str, example: T) -> T {
    let found = with_effects(|scene| {
        scene.wants_response = true;
        scene.seen.as_ref().map(|seen| seen.pointer(pointer).cloned().unwrap_or_default())
    });
    let read = found.as_ref().map(data::from_response);
    let location = std::panic::Location::caller();
    let refuted = matches!(read, Some(None)).then(|| {
        let expected = format!("a value like {}", data::plain(&example).brief());
        let seen = SCENE.with_borrow(|scene| scene.seen.as_ref()?.pointer(pointer).cloned());
        let mismatch = Mismatch { path: pointer.into(), expected, seen };
        Box::new(DeadEnd::Unobserved(mismatch, *panics::place(location)))
    });
    let value = read.flatten().unwrap_or(example);
    let json = found.unwrap_or_else(|| data::plain(&value));
    with_effects(|scene| {
        scene.effects.refuted = scene.effects.refuted.take().or(refuted);
        scene.effects.observed.push((pointer.into(), json));
    });
    value
}
