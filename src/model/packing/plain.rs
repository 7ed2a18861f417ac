//! The packing that suits any model: a row is the number of a whole, interned state.

use super::{Expander, Label, LabelTable, Packing, Repack, Successors, merge_branches};
use crate::model::{Branch, Call, Fault, FaultKind, Interner, Model, Predicate};

pub(in crate::model) struct PlainPacking<'m, M: Model + ?Sized> {
    model: &'m M,
    states: Interner<M::State>,
}

impl<'m, M: Model + ?Sized> PlainPacking<'m, M> {
    pub(in crate::model) fn new(model: &'m M) -> Self {
        PlainPacking { model, states: Interner::default() }
    }
}

impl<M: Model + ?Sized> Packing<M::State> for PlainPacking<'_, M> {
    fn bits(&self) -> usize {
        32
    }

    fn pack(&self, state: &M::State, row: &mut [u64]) -> bool {
        row[0] = self.states.intern(state).into();
        true
    }

    fn unpack(&self, row: &[u64]) -> M::State {
        self.states.get(row[0] as u32).clone()
    }

    fn widen(&mut self) -> Repack {
        Box::new(|old, new| new.copy_from_slice(old))
    }

    fn expander<'a>(&'a self, labels: Option<&'a LabelTable>) -> Box<dyn Expander + 'a> {
        Box::new(PlainExpander { model: self.model, states: &self.states, labels })
    }
}

struct PlainExpander<'a, M: Model + ?Sized> {
    model: &'a M,
    states: &'a Interner<M::State>,
    labels: Option<&'a LabelTable>,
}

impl<M: Model + ?Sized> PlainExpander<'_, M> {
    fn expand_call(&self, source: u32, call: &Call, out: &mut Successors) {
        let mut branches = Vec::new();
        for branch in self.model.step(self.states.get(source), call, None) {
            match branch {
                Ok(Branch { outcome, line, response, next, renaming, observed }) => {
                    let next = Some(next.map_or(source, |next| self.states.intern(&next)));
                    branches.push(Branch { outcome, line, response, next, renaming, observed });
                }
                Err(fault) if fault.kind == FaultKind::Assumption => {}
                Err(fault) => out.faults.push((Some(call.clone()), fault)),
            }
        }
        merge_branches(&mut branches);
        for Branch { outcome, response, next, renaming, .. } in branches {
            out.rows.extend(next.map(u64::from));
            out.outcomes.push((call.operation, outcome.clone()));
            if let Some(labels) = self.labels {
                let label = Label { call: call.clone(), outcome, response, renaming };
                out.labels.push(labels.intern(&label));
            }
        }
    }
}

impl<M: Model + ?Sized> Expander for PlainExpander<'_, M> {
    fn expand(&mut self, sources: &[u64], out: &mut Successors) {
        out.each_source(sources, |row, out| {
            let source = row[0] as u32;
            for (operation, _) in self.model.signature().each_operation() {
                match self.model.calls(self.states.get(source), operation) {
                    Ok(calls) => calls.iter().for_each(|call| self.expand_call(source, call, out)),
                    Err(fault) => out.faults.push((None, fault)),
                }
            }
        });
    }

    fn test(&mut self, row: &[u64], predicate: Predicate) -> Result<bool, Box<Fault>> {
        Ok(self.model.test(self.states.get(row[0] as u32), predicate)?)
    }
}
