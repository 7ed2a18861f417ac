//! Expanding many rows at once, from what the memo has.
//!
//! Each stage is one short loop over all their calls. `WORDS` is the width of a row, or 0 for any:
//! at a known width, the loops over words vanish.

use super::{ContractExpander, DISTANCE_SHIFT, NO_TRANSITION, ONE_LOOP, UNKNOWN, WITHIN_BOUND};
use crate::lang::pack::ContractPacking;
use crate::lang::pack::bits::low_bits;
use crate::lang::pack::memo::{Descent, Gate, Lookup, MOST_LOOKUPS, Trees};
use crate::lang::pack::questions::{GROUP_CALLS, Group, Questions};
use crate::model::OperationId;
use crate::model::packing::{Origin, Standing, Successors, row_at, same, width};

/// Marks a lookup that stands for all the calls of an operation, whose domain is not in the memo.
const WHOLE_DOMAIN: u32 = 1 << 31;
/// Gates are made anew after this many expansions, or sooner at the start of a search.
const GATE_LIFE: u64 = 1 << 14;
/// Later groups have no gate, since each worker has its own.
const MOST_GATES: usize = 64;

/// What the stages hand to each other.
pub struct Stages {
    /// One for each group.
    gates: Vec<Gate>,
    gates_expire: u64,
    lookups: [Lookup; MOST_LOOKUPS],
    descent: Descent,
    /// Each record to replay, and its source.
    records: [(u32, u32); MOST_LOOKUPS],
}

impl Stages {
    fn new(groups: usize) -> Box<Stages> {
        Box::new(Stages {
            gates: (0..groups).map(|_| Gate::default()).collect(),
            gates_expire: GATE_LIFE / 512,
            lookups: [Lookup::default(); MOST_LOOKUPS],
            descent: Descent::new(),
            records: [(0, 0); MOST_LOOKUPS],
        })
    }
}

impl ContractExpander<'_> {
    pub(super) fn expand_block<const WORDS: usize>(
        &mut self,
        sources: &[u64],
        out: &mut Successors,
    ) {
        let groups = &self.packing.questions.groups;
        let mut stages = self.stages.take().unwrap_or_else(|| Stages::new(groups.len()));
        if self.expansions >= stages.gates_expire {
            self.renew_gates(&mut stages);
        }
        self.look_up::<WORDS>(&mut stages, sources, out);
        self.stages = Some(stages);
    }

    fn renew_gates(&self, stages: &mut Stages) {
        let ContractPacking { questions, memo, .. } = self.packing;
        for (gate, group) in stages.gates.iter_mut().zip(&questions.groups).take(MOST_GATES) {
            if let Group::Fixed(calls) = group {
                let roots = calls.clone().map(|call| self.call_tree(call));
                *gate = Gate::new(memo.trees(), roots, [NO_TRANSITION, ONE_LOOP]);
            }
        }
        stages.gates_expire = self.expansions + self.expansions.min(GATE_LIFE);
    }

    fn call_tree(&self, call: u32) -> usize {
        self.packing.questions.call_tree(call, self.labels.is_some())
    }

    /// Begins a lookup for each call of each source that may have a target.
    #[inline(never)]
    fn look_up<const WORDS: usize>(
        &mut self,
        stages: &mut Stages,
        sources: &[u64],
        out: &mut Successors,
    ) {
        let ContractPacking { questions, memo, .. } = self.packing;
        let (trees, first_tree, words) =
            (memo.trees(), self.call_tree(0), width::<WORDS>(out.words));
        let mut count = 0;
        for index in 0..sources.len() / words {
            let Some(source) = out.take_source().map(u32::from) else { break };
            let row = row_at(sources, index, words);
            self.expansions += 1;
            let begin = |call| {
                Lookup::begin(
                    trees,
                    Questions::later_call_tree(first_tree, call),
                    row,
                    call,
                    source,
                )
            };
            for (index, group) in questions.groups.iter().enumerate() {
                if count > MOST_LOOKUPS - GROUP_CALLS {
                    self.take_all::<WORDS>(stages, std::mem::take(&mut count), sources, out);
                }
                match *group {
                    Group::Fixed(ref calls) => {
                        let [refused, loops] = stages.gates[index].ask(row);
                        out.counts[source as usize] += loops.count_ones();
                        let (first, mut open) =
                            (calls.start, low_bits(calls.len()) & !(refused | loops));
                        while open != 0 {
                            stages.lookups[count] = begin(first + open.trailing_zeros());
                            (count, open) = (count + 1, open & (open - 1));
                        }
                    }
                    Group::Varying(operation) => match trees.find(operation.0 as usize, row) {
                        UNKNOWN => {
                            stages.lookups[count] =
                                Lookup::unanswered(WHOLE_DOMAIN | operation.0, source);
                            count += 1;
                        }
                        record => {
                            for call in calls_in(trees, record) {
                                if count == MOST_LOOKUPS {
                                    self.take_all::<WORDS>(
                                        stages,
                                        std::mem::take(&mut count),
                                        sources,
                                        out,
                                    );
                                }
                                stages.lookups[count] = begin(call);
                                count += 1;
                            }
                        }
                    },
                }
            }
        }
        self.take_all::<WORDS>(stages, count, sources, out);
    }

    /// Adds the transitions of the first `count` lookups to `out`, in order.
    #[inline(never)]
    fn take_all<const WORDS: usize>(
        &mut self,
        stages: &mut Stages,
        count: usize,
        sources: &[u64],
        out: &mut Successors,
    ) {
        let (trees, words) = (self.packing.memo.trees(), width::<WORDS>(out.words));
        let Stages { lookups, descent, records, .. } = stages;
        descent.run(trees, &mut lookups[..count], sources, words);
        let mut rest = &lookups[..count];
        loop {
            let taken = self.take_known::<WORDS>(rest, records, sources, out);
            let Some((missed, later)) = rest[taken..].split_first() else { break };
            self.take_missed::<WORDS>(*missed, records, sources, out);
            rest = later;
        }
    }

    /// Takes lookups up to the first that has no answer, and returns how many.
    #[inline(never)]
    fn take_known<const WORDS: usize>(
        &self,
        lookups: &[Lookup],
        records: &mut [(u32, u32); MOST_LOOKUPS],
        sources: &[u64],
        out: &mut Successors,
    ) -> usize {
        let (trees, words) = (self.packing.memo.trees(), width::<WORDS>(out.words));
        let (counts, mut taken, mut kept, mut transitions) = (&mut out.counts[..], 0, 0, 0);
        for lookup in lookups {
            let answer = lookup.finish(trees, sources, words);
            if answer == UNKNOWN {
                break;
            }
            // Which have a record is hard to predict, so all are read as if they had.
            let has_record = answer > ONE_LOOP;
            let count = trees.word(answer as usize) as u32 * u32::from(has_record);
            counts[lookup.source as usize] += count + u32::from(answer == ONE_LOOP);
            records[kept] = (answer, lookup.source);
            kept += usize::from(has_record);
            transitions += count as usize;
            taken += 1;
        }
        match self.labels {
            _ if kept == 0 => {}
            None => replay::<WORDS, false>(trees, &records[..kept], transitions, sources, out),
            Some(_) => replay::<WORDS, true>(trees, &records[..kept], transitions, sources, out),
        }
        taken
    }

    /// Looks again, since an earlier row may have filled the gap, and else evaluates.
    #[inline(never)]
    fn take_missed<const WORDS: usize>(
        &mut self,
        Lookup { question, source, .. }: Lookup,
        records: &mut [(u32, u32); MOST_LOOKUPS],
        sources: &[u64],
        out: &mut Successors,
    ) {
        let (trees, row) = (self.packing.memo.trees(), row_at(sources, source as usize, out.words));
        let mut take_call = |this: &mut Self, call: u32, out: &mut Successors| {
            let tree = this.call_tree(call);
            let lookup = Lookup::begin(trees, tree, row, call, source);
            if this.take_known::<WORDS>(&[lookup], records, sources, out) == 0 {
                this.evaluate_call(call, tree, row, out);
                out.credit(source as u8);
            }
        };
        if question & WHOLE_DOMAIN == 0 {
            return take_call(self, question, out);
        }
        let operation = OperationId(question & !WHOLE_DOMAIN);
        let calls = match trees.find(operation.0 as usize, row) {
            UNKNOWN => self.evaluate_domain(operation, row),
            record => Ok(calls_in(trees, record).collect()),
        };
        match calls {
            Ok(calls) => calls.into_iter().for_each(|call| take_call(self, call, out)),
            Err(fault) => {
                out.faults.push((None, fault));
                out.credit(source as u8);
            }
        }
    }
}

#[inline(always)]
fn calls_in(trees: Trees<'_>, record: u32) -> impl Iterator<Item = u32> {
    let record = record as usize;
    (0..trees.word(record) as usize).map(move |index| trees.word(record + 1 + index) as u32)
}

/// Adds the targets of calls' records to `out`. Self-loops without labels are left out.
#[inline(always)]
fn replay<const WORDS: usize, const HAS_LABELS: bool>(
    trees: Trees,
    records: &[(u32, u32)],
    transitions: usize,
    sources: &[u64],
    out: &mut Successors,
) {
    let (words, mut len) = (width::<WORDS>(out.words), out.origins.len());
    out.rows.resize((len + transitions) * words, 0);
    out.origins.resize(len + transitions, Origin::default());
    let (rows, origins) = (&mut out.rows[..], &mut out.origins[..]);
    for &(record, source) in records {
        let (row, mut transition) = (row_at(sources, source as usize, words), record as usize);
        let head = trees.reader(transition, 1 + words);
        let (count, distance) = (head(0) as u32, (head(0) >> DISTANCE_SHIFT) as u32);
        for _ in 0..count {
            transition += 1 + words;
            let body = trees.reader(transition, 1 + words);
            let target = &mut rows[len * words..][..words];
            for at in 0..words {
                target[at] = row[at] & head(1 + at) | body(1 + at);
            }
            if distance > 0 {
                let copied = trees.reader(transition + 1 + words, words);
                for at in 0..words {
                    let above = row.get(at + 1).map_or(0, |word| word << (64 - distance));
                    target[at] |= (row[at] >> distance | above) & copied(at);
                }
            }
            let is_loop = !HAS_LABELS && same(target, row);
            let label = body(0);
            let standing =
                if label & WITHIN_BOUND == 0 { Standing::Unknown } else { Standing::Within };
            origins[len] = Origin { source: source as u8, standing };
            // Whether it is a loop is hard to predict, so this does not branch on it.
            len += usize::from(!is_loop);
            if HAS_LABELS {
                out.labels.push(label as u32);
            }
        }
    }
    out.rows.truncate(len * words);
    out.origins.truncate(len);
}
