//! After a suite, steers toward what the system's own choices left uncovered.
//!
//! A suite is planned before the system has picked any branch. Here each call is chosen from the
//! states that the oracle says the system is in.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};

use super::session::{Halt, Session};
use super::tokens;
use crate::coverage::{Coverage, Reach};
use crate::generate::Goal;
use crate::graph::{StateGraph, StateId};
use crate::model::Model;

/// How often a transition is aimed at in vain before the system is taken never to choose it.
const TRIES: u8 = 8;

pub(super) struct Replanner<'g, M: Model> {
    model: &'g M,
    graph: &'g StateGraph<'g, M::State>,
    goal: Goal,
    /// How often each transition has been aimed at in vain.
    misses: Vec<u8>,
}

impl<'g, M: Model> Replanner<'g, M> {
    /// `None` if the goal is not a part of the graph to cover.
    pub fn new(model: &'g M, graph: &'g StateGraph<'g, M::State>, goal: Goal) -> Option<Self> {
        let misses = vec![0; graph.transition_count()];
        let has_parts = !matches!(goal, Goal::Races | Goal::Faults | Goal::Random);
        has_parts.then_some(Replanner { model, graph, goal, misses })
    }

    /// Whether a new scenario could cover more.
    pub fn has_aim(&self, coverage: &Coverage) -> bool {
        self.nearest(self.graph.initial(), &|edge| self.is_wanted(coverage, edge)).is_some()
    }

    /// Makes up to `length` calls, each on a shortest way to something that is not covered.
    pub fn steer(
        &mut self,
        session: &mut Session<M>,
        coverage: &Coverage,
        length: usize,
    ) -> Result<(), Halt> {
        let graph = self.graph;
        let mut reached = HashSet::default();
        while session.trace.len() < length && !session.has_lost {
            let possibilities = session.profile.possibilities().into_iter();
            let here: Vec<_> =
                possibilities.filter_map(|it| Some((graph.find(&it.state)?, it))).collect();
            let is_wanted = |edge| !reached.contains(&edge) && self.is_wanted(coverage, edge);
            let Some((first, aim)) = self.nearest(here.iter().map(|it| it.0), &is_wanted) else {
                break;
            };
            let edge = graph.all_edges()[first];
            let label = graph.label(edge.label);
            let at = here.iter().find(|(id, _)| *id == graph.source(first));
            let step = at.and_then(|(_, at)| tokens::step_of(self.model, at, &label.call));
            let step = step.filter(|step| session.profile.permits(std::slice::from_ref(step)));
            let Some(step) = step else {
                self.misses[first] += 1;
                continue;
            };
            match session.call(step) {
                Err(Halt::Barred(_)) => break,
                result => result?,
            }
            let target = graph.state(edge.to);
            let is_hit = session.response().is_some_and(|seen| label.response.matches(seen))
                && session.profile.states().contains(&&target);
            // Whether a hit is credited shows only later. If it is not, it was a miss too.
            self.misses[first] += u8::from(!is_hit || first == aim);
            reached.extend((is_hit && first == aim).then_some(aim));
        }
        Ok(())
    }

    fn is_wanted(&self, coverage: &Coverage, edge: usize) -> bool {
        let to = self.graph.all_edges()[edge];
        let label = self.graph.label(to.label);
        let reach = match self.goal {
            Goal::Outcomes => coverage.outcome(label.call.operation, &label.outcome),
            Goal::States => coverage.state(to.to),
            _ => coverage.transition(edge),
        };
        reach != Reach::Covered
    }

    /// The first and last calls, as edges, on a shortest way from one of `starts` to a wanted one.
    fn nearest(
        &self,
        starts: impl Iterator<Item = StateId>,
        is_wanted: &dyn Fn(usize) -> bool,
    ) -> Option<(usize, usize)> {
        let mut queue: VecDeque<StateId> = starts.collect();
        let mut firsts: HashMap<StateId, Option<usize>> =
            queue.iter().map(|&id| (id, None)).collect();
        while let Some(state) = queue.pop_front() {
            for index in self.graph.edge_range(state).filter(|&it| self.misses[it] < TRIES) {
                let edge = self.graph.all_edges()[index];
                let operation = self.graph.label(edge.label).call.operation;
                let is_call = !self.model.signature().operation(operation).is_action;
                let first = firsts[&state].or(is_call.then_some(index));
                if is_call && is_wanted(index) {
                    return Some((first?, index));
                }
                firsts.entry(edge.to).or_insert_with(|| {
                    queue.push_back(edge.to);
                    first
                });
            }
        }
        None
    }
}
