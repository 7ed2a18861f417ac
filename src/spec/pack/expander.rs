//! Expanding a row by typed calls, with no JSON unless a label or a fault needs it.

use std::sync::atomic::Ordering;

use super::encode::Encoder;
use super::{MAY_BE_CUT, SpecPacking};
use crate::model::packing::{Expander, Label, LabelTable, Successors, merge_branches, words_for};
use crate::model::{Branch, Call, Fault, FaultKind, OperationId, Predicate};
use crate::spec::outcome::Ending;
use crate::spec::scene::{self, Effects, Scene};
use crate::spec::{Data, Outcome};
use crate::value::{Json, Text};

pub(in crate::spec) struct SpecExpander<'a, S> {
    packing: &'a SpecPacking<'a, S>,
    labels: Option<&'a LabelTable>,
    /// Whether a step that does not choose needs nothing but its next state.
    is_plain: bool,
    words: usize,
    encoder: Encoder<'a>,
    items: Vec<u64>,
    scene: Scene,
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
        let spec = packing.spec;
        SpecExpander {
            packing,
            labels,
            is_plain: labels.is_none() && spec.tokens.is_empty(),
            words: words_for(packing.columns.bits()),
            encoder: Encoder::new(&packing.strings),
            items: Vec::new(),
            scene: Scene::new(spec.token_names.clone(), Vec::new()),
            live: Vec::new(),
            tested: None,
            tested_row: Vec::new(),
            outcomes: vec![Vec::new(); spec.rules.len()],
            branches: Vec::new(),
            expanded: 0,
        }
    }

    /// Adds the transitions of one call, whose closure is `body`.
    #[inline(always)]
    pub fn call(
        &mut self,
        operation: OperationId,
        state: &S,
        body: impl Fn() -> Outcome<S>,
        request: &dyn Fn() -> Result<Json, Fault>,
        out: &mut Successors,
    ) {
        let mut is_pending = false;
        scene::each_branch(body, |outcome, effects| match (outcome, effects) {
            (Ok(Outcome { ending: Ending::Impossible | Ending::Unspecified(_) }), _) => {}
            (Ok(Outcome { ending: Ending::Step { name, next, .. } }), None) if self.is_plain => {
                self.note(operation, name, out);
                match &next {
                    Some(next) if next != state => self.push(next, out),
                    _ => out.loops += 1,
                }
            }
            (outcome, effects) => {
                is_pending = true;
                self.keep(operation, state, outcome, effects, request, out);
            }
        });
        if is_pending {
            self.flush(operation, state, request, out);
        }
    }

    #[inline]
    fn note(&mut self, operation: OperationId, outcome: &'static str, out: &mut Successors) {
        let known = &mut self.outcomes[operation.0 as usize];
        if !known.iter().any(|other| std::ptr::eq(*other, outcome) || *other == outcome) {
            known.push(outcome);
            out.outcomes.push((operation, Text::new_static(outcome)));
        }
    }

    #[inline(never)]
    fn push(&mut self, state: &S, out: &mut Successors) {
        let start = out.rows.len();
        out.rows.extend(std::iter::repeat_n(0, self.words));
        if !self.packing.pack_with(&mut self.encoder, state, &mut out.rows[start..]) {
            out.rows.truncate(start);
            out.misfit = true;
        }
    }

    #[inline(never)]
    fn keep(
        &mut self,
        operation: OperationId,
        state: &S,
        outcome: Result<Outcome<S>, Fault>,
        effects: Option<Effects>,
        request: &dyn Fn() -> Result<Json, Fault>,
        out: &mut Successors,
    ) {
        if let Ok(Outcome { ending: Ending::Step { name, .. } }) = outcome {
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

    #[inline(never)]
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
            match (self.labels, &next) {
                (Some(labels), _) => {
                    let call = match request() {
                        Ok(request) => Call { operation, request },
                        Err(fault) => return out.faults.push((None, fault)),
                    };
                    out.labels.push(labels.intern(&Label { call, outcome, response, renaming }));
                    self.push(next.as_ref().unwrap_or(state), out);
                }
                (None, Some(next)) => self.push(next, out),
                (None, None) => out.loops += 1,
            }
        }
        self.branches = branches;
    }
}

impl<S: Data> Expander for SpecExpander<'_, S> {
    fn expand(&mut self, row: &[u64], out: &mut Successors) {
        let spec = self.packing.spec;
        let state = self.packing.unpack_with(&mut self.items, row);
        self.expanded += 1;
        match spec.count_tokens(&state) {
            Ok(live) => self.live = live,
            Err(fault) => return out.faults.push((None, fault)),
        }
        let mut scene = std::mem::take(&mut self.scene);
        scene.live.clone_from(&self.live);
        scene.enter(self.labels.is_some(), || {
            for (operation, rule) in (0..).map(OperationId).zip(&spec.rules) {
                if let Err(fault) = rule.expand(spec, operation, &state, self, out) {
                    out.faults.push((None, fault));
                }
            }
        });
        self.scene = scene;
    }

    fn test(&mut self, row: &[u64], predicate: Predicate) -> Result<bool, Box<Fault>> {
        let packing = self.packing;
        if predicate == Predicate::Bound && packing.columns.flags(row) & MAY_BE_CUT == 0 {
            return Ok(true);
        }
        if self.tested_row != row {
            self.tested = None;
            row.clone_into(&mut self.tested_row);
        }
        let state = self.tested.get_or_insert_with(|| packing.unpack_with(&mut self.items, row));
        self.scene.live = packing.spec.count_tokens(state)?;
        Ok(self.scene.enter(false, || packing.spec.decide(state, predicate))?)
    }
}

impl<S> Drop for SpecExpander<'_, S> {
    fn drop(&mut self) {
        self.packing.expanded.fetch_add(self.expanded, Ordering::Relaxed);
    }
}
