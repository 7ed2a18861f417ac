//! Expanding a row by typed calls, with no JSON unless a label or a fault needs it.

use std::mem::needs_drop;
use std::sync::atomic::Ordering;

use super::encode::Encoder;
use super::makeup::Makeup;
use super::recent::Recent;
use super::{IS_SAFELY_CUT, IS_WHOLE, SpecPacking};
use crate::model::packing::{
    Expander, Label, LabelTable, Packing, Standing, Successors, merge_branches, words_for,
};
use crate::model::{Branch, Call, Fault, FaultKind, OperationId, Predicate};
use crate::spec::outcome::Ending;
use crate::spec::scene::{self, Effects, Scene};
use crate::spec::{Data, Outcome};
use crate::value::{Json, Text};

const MOST_WAITING_BYTES: usize = 256;

pub(in crate::spec) struct SpecExpander<'a, S> {
    packing: &'a SpecPacking<'a, S>,
    labels: Option<&'a LabelTable>,
    /// Whether a step that does not choose needs nothing but its next state.
    is_plain: bool,
    words: usize,
    encoder: Encoder<'a>,
    recent: Recent<S>,
    /// Small successors, not yet packed. Reading a state that has just been changed would stall.
    waiting: Vec<Option<S>>,
    /// `None` while it is entered.
    scene: Option<Box<Scene>>,
    /// How many tokens of each type the state being expanded has.
    live: Vec<i32>,
    /// The last state tested, since its other properties come next.
    tested: Option<S>,
    tested_row: Vec<u64>,
    /// The outcomes of each operation that have been reported.
    outcomes: Vec<Vec<&'static str>>,
    /// The branches of the call under way, unless it is plain.
    branches: Vec<Branch<S>>,
    expanded: u64,
}

impl<'a, S: Data> SpecExpander<'a, S> {
    pub(super) fn new(packing: &'a SpecPacking<'a, S>, labels: Option<&'a LabelTable>) -> Self {
        let (spec, words) = (packing.spec, words_for(packing.columns.bits()));
        SpecExpander {
            packing,
            labels,
            is_plain: labels.is_none() && spec.tokens.is_empty(),
            words,
            encoder: Encoder::new(&packing.strings),
            recent: Recent::new(words),
            waiting: Vec::new(),
            scene: Some(Scene::new(spec.token_names.clone(), Vec::new())),
            live: Vec::new(),
            tested: None,
            tested_row: Vec::new(),
            outcomes: vec![Vec::new(); spec.rules.len()],
            branches: Vec::new(),
            expanded: 0,
        }
    }

    /// Adds the transitions of a call that may have any number of branches.
    #[inline(never)]
    pub fn add_call(
        &mut self,
        operation: OperationId,
        state: &S,
        body: &dyn Fn() -> Outcome<S>,
        request: &dyn Fn() -> Result<Json, Fault>,
        out: &mut Successors,
    ) {
        self.push_waiting(state, out);
        scene::each_branch(body, |outcome, effects| {
            self.keep(operation, state, outcome, effects, request, out);
        });
        self.flush(operation, state, request, out);
    }

    /// The usual case of [`add_call`](Self::add_call), much faster: there is no label to make, and
    /// `body` does not choose. Otherwise this adds nothing and returns false.
    #[inline(always)]
    pub fn add_plain_call(
        &mut self,
        operation: OperationId,
        body: impl FnOnce() -> Outcome<S>,
        out: &mut Successors,
    ) -> bool {
        if !self.is_plain {
            return false;
        }
        // It is used where it lies: a copy would wait for the stores that have just made it.
        let mut outcome = body();
        if scene::undo_effects() {
            return false;
        }
        if let Ending::Step(name) = outcome.ending {
            self.note(operation, name, out);
            if outcome.next.is_none() {
                out.loops += 1;
            } else if needs_drop::<S>() || size_of::<S>() > MOST_WAITING_BYTES {
                self.push(&mut outcome.next, out);
            } else {
                self.waiting.push(outcome.next.take());
            }
        }
        true
    }

    #[inline(never)]
    fn push_waiting(&mut self, state: &S, out: &mut Successors) {
        let mut waiting = std::mem::take(&mut self.waiting);
        for next in &mut waiting {
            if next.as_ref() == Some(state) {
                out.loops += 1;
            } else {
                self.push(next, out);
            }
        }
        waiting.clear();
        self.waiting = waiting;
    }

    #[inline(always)]
    fn note(&mut self, operation: OperationId, outcome: &'static str, out: &mut Successors) {
        let known = &mut self.outcomes[operation.0 as usize];
        if !known.iter().any(|other| std::ptr::eq(*other, outcome)) {
            known.push(outcome);
            out.outcomes.push((operation, Text::new_static(outcome)));
        }
    }

    /// Adds the row of `next`, and may take it.
    #[inline(always)]
    fn push(&mut self, next: &mut Option<S>, out: &mut Successors) {
        let Some(state) = next else { return };
        if self.packing.makeup != Makeup::Unknown {
            self.push_unknown(state, out);
            return;
        }
        match self.recent.get(state) {
            Ok(&[word]) => out.rows.push(word),
            Ok(row) => out.rows.extend_from_slice(row),
            Err(hash) => {
                let row = self.push_unknown(state, out);
                if let Some(row) = row.filter(|row| self.packing.columns.flags(row) & IS_WHOLE == 0)
                {
                    self.recent.insert(hash, next, row);
                }
            }
        }
    }

    #[inline(never)]
    fn push_unknown<'o>(&mut self, state: &S, out: &'o mut Successors) -> Option<&'o [u64]> {
        let start = out.rows.len();
        match self.words {
            1 => out.rows.push(0),
            words => out.rows.resize(start + words, 0),
        }
        if self.packing.pack_with(&mut self.encoder, state, &mut out.rows[start..]) {
            return Some(&out.rows[start..]);
        }
        out.rows.truncate(start);
        out.misfit = true;
        None
    }

    #[inline(always)]
    fn in_scene<T>(
        &mut self,
        state: &S,
        with_patterns: bool,
        body: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let spec = self.packing.spec;
        let live = (!spec.tokens.is_empty()).then(|| spec.count_tokens(state)).transpose()?;
        let mut scene = self.scene.take().expect("an expander does not call itself");
        if let Some(live) = live {
            scene.live.clone_from(&live);
            self.live = live;
        }
        let result = scene.enter(with_patterns, || body(self));
        self.scene = Some(scene);
        result
    }

    /// Expands `state`. The error is a panic, after which `out` is as it was.
    fn try_expand(&mut self, state: &S, out: &mut Successors) -> Result<(), Fault> {
        let spec = self.packing.spec;
        let before = (out.rows.len(), out.labels.len(), out.faults.len(), out.loops);
        let result = self.in_scene(state, self.labels.is_some(), |this| {
            for (operation, rule) in (0..).map(OperationId).zip(&spec.rules) {
                if let Err(fault) = rule.expand(spec, operation, state, this, out) {
                    out.faults.push((None, fault));
                }
            }
            this.push_waiting(state, out);
            Ok(())
        });
        if result.is_err() {
            out.rows.truncate(before.0);
            out.labels.truncate(before.1);
            out.faults.truncate(before.2);
            out.loops = before.3;
            self.branches.clear();
            self.waiting.clear();
        }
        result
    }

    fn keep(
        &mut self,
        operation: OperationId,
        state: &S,
        outcome: Result<Outcome<S>, Fault>,
        effects: Option<Effects>,
        request: &dyn Fn() -> Result<Json, Fault>,
        out: &mut Successors,
    ) {
        if let Ok(Outcome { ending: Ending::Step(name), .. }) = outcome {
            self.note(operation, name, out);
        }
        let (spec, effects) = (self.packing.spec, effects.unwrap_or_default());
        match outcome.and_then(|outcome| spec.branch(operation, outcome, effects, &self.live)) {
            Ok(branch) => self.branches.extend(branch.map(|mut branch| {
                branch.next.take_if(|next| next == state);
                branch
            })),
            Err(fault) if fault.kind == FaultKind::Assumption => {}
            Err(fault) => {
                out.faults.push((request().ok().map(|request| Call { operation, request }), fault))
            }
        }
    }

    fn flush(
        &mut self,
        operation: OperationId,
        state: &S,
        request: &dyn Fn() -> Result<Json, Fault>,
        out: &mut Successors,
    ) {
        let mut branches = std::mem::take(&mut self.branches);
        merge_branches(&mut branches);
        for Branch { outcome, response, next, renaming, .. } in branches.drain(..) {
            match (self.labels, next) {
                (Some(labels), next) => {
                    let call = match request() {
                        Ok(request) => Call { operation, request },
                        Err(fault) => return out.faults.push((None, fault)),
                    };
                    out.labels.push(labels.intern(&Label { call, outcome, response, renaming }));
                    self.push(&mut next.or_else(|| Some(state.clone())), out);
                }
                (None, None) => out.loops += 1,
                (None, mut next) => self.push(&mut next, out),
            }
        }
        self.branches = branches;
    }
}

impl<S: Data> Expander for SpecExpander<'_, S> {
    fn expand(&mut self, sources: &[u64], out: &mut Successors) {
        out.each_source(sources, |row, out| {
            let state = self.packing.unpack(row);
            self.expanded += 1;
            if self.try_expand(&state, out).is_err() {
                // Plain calls are not guarded one by one. The others are, and say which call failed.
                let was_plain = std::mem::replace(&mut self.is_plain, false);
                let result = self.try_expand(&state, out);
                out.faults.extend(result.err().map(|fault| (None, fault)));
                self.is_plain = was_plain;
            }
        });
        if self.packing.has_bound() {
            for (origin, row) in out.origins.iter_mut().zip(out.rows.chunks_exact(self.words)) {
                let is_within = self.packing.bound_flags(row) == 0;
                origin.standing = if is_within { Standing::Within } else { Standing::Unknown };
            }
        }
    }

    fn test(&mut self, row: &[u64], predicate: Predicate) -> Result<bool, Box<Fault>> {
        let packing = self.packing;
        let flags = packing.bound_flags(row);
        match (predicate, flags) {
            (Predicate::Bound, 0 | IS_SAFELY_CUT) => return Ok(flags == 0),
            (Predicate::Property(index), IS_SAFELY_CUT) if packing.invariants.contains(&index) => {
                return Ok(true);
            }
            _ => {}
        }
        let state = match self.tested.take() {
            Some(state) if self.tested_row.iter().eq(row) => state,
            _ => {
                self.tested_row.clear();
                self.tested_row.extend(row.iter().copied());
                packing.unpack(row)
            }
        };
        let answer = self.in_scene(&state, false, |_| packing.spec.decide(&state, predicate));
        self.tested = Some(state);
        Ok(answer?)
    }
}

impl<S> Drop for SpecExpander<'_, S> {
    fn drop(&mut self) {
        self.packing.expanded.fetch_add(self.expanded, Ordering::Relaxed);
    }
}
