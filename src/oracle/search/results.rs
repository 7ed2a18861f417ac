//! What a search found: survivors, orders and dead ends.

use super::nodes::NONE;
use super::{Search, Survivor, Via};
use crate::model::Model;
use crate::oracle::event::Request;
use crate::oracle::rejection::Placed;
use crate::oracle::rules::Effect;

/// How much to say of each place in an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::oracle) enum Detail {
    Steps,
    Calls,
    States,
}

impl<M: Model> Search<'_, '_, M> {
    /// The nodes that explain the whole history.
    pub fn goals(&self) -> impl Iterator<Item = u32> {
        self.goals.iter().copied().filter(|&node| !self.nodes.all[node as usize].is_outdone)
    }

    /// The explanation that ends at `node`, without its facts.
    pub fn survivor(&self, node: u32) -> Survivor<M::State> {
        let lost = self.schedule.slots[self.schedule.answered..].iter();
        let spent = lost.filter(|slot| self.nodes.lost(slot.bit).get(self.nodes.row(node)));
        Survivor {
            world: self.moves.world(self.nodes.all[node as usize].world).clone(),
            spent: spent.map(|slot| slot.event.index).collect(),
            facts: Default::default(),
        }
    }

    /// The nodes that have placed the most calls.
    pub fn furthest(&self) -> impl Iterator<Item = u32> {
        let reach = |node: u32| (self.nodes.progress(node), self.nodes.all[node as usize].position);
        let all = 0..self.nodes.all.len() as u32;
        let best = all.clone().map(reach).max();
        all.filter(move |&node| {
            Some(reach(node)) == best && !self.nodes.all[node as usize].is_outdone
        })
    }

    /// The answered calls that could come next after `node`, as far as time goes, by end.
    pub fn remaining(&self, node: u32) -> impl Iterator<Item = usize> {
        self.open_calls(node, false)
    }

    /// The lost calls that could still take effect after `node`.
    pub fn pending(&self, node: u32) -> impl Iterator<Item = usize> {
        let (position, answered) = (self.nodes.all[node as usize].position, self.schedule.answered);
        (answered..self.schedule.slots.len()).filter(move |&call| {
            self.schedule.has_started(call, position as usize)
                && !self.nodes.lost(call - answered).get(self.nodes.row(node))
        })
    }

    fn open_calls(&self, node: u32, are_done: bool) -> impl Iterator<Item = usize> {
        let open = self.schedule.open(self.nodes.all[node as usize].position as usize);
        open.iter().map(|&call| call as usize).filter(move |&call| {
            self.nodes.done(self.schedule.slots[call].bit).get(self.nodes.row(node)) == are_done
        })
    }

    /// The order that leads to `node`. Each place comes with an instant at which it can be, by
    /// which the orders of separate keys are merged.
    pub fn order(&self, node: u32, detail: Detail) -> Vec<(u64, Placed)> {
        let parent =
            |&node: &u32| Some(self.nodes.all[node as usize].parent).filter(|it| *it != NONE);
        let path: Vec<u32> = std::iter::successors(Some(node), parent).collect();
        // A call that changed nothing at first may take effect later, and then that place counts.
        let mut last_place = vec![None; self.schedule.slots.len()];
        let (mut places, mut past) = (Vec::new(), 0);
        for &node in path.iter().rev() {
            match self.nodes.all[node as usize].via {
                Via::Call(call) => {
                    last_place[call as usize] = Some(places.len());
                    places.push((node, Some(call as usize)));
                }
                Via::Action => places.push((node, None)),
                Via::Start(_) | Via::Retire => {}
            }
            let position = self.nodes.all[node as usize].position as usize;
            let ended = std::mem::replace(&mut past, position)..position;
            for call in ended.chain(self.open_calls(node, true)) {
                if last_place[call].is_none() {
                    last_place[call] = Some(places.len());
                    places.push((node, Some(call)));
                }
            }
        }
        let (mut instant, mut order) = (0, Vec::new());
        for (index, (node, call)) in places.into_iter().enumerate() {
            let event = call.map(|call| &self.schedule.slots[call].event);
            if call.is_some_and(|call| last_place[call] != Some(index))
                || event.is_some_and(|event| matches!(event.request, Request::Report(_)))
            {
                continue;
            }
            instant = instant.max(event.map_or(0, |event| event.start));
            let call = match event {
                Some(_) if detail == Detail::Steps => String::new(),
                Some(event) => event.step.with_reply(),
                None => self.action_into(node),
            };
            let world = self.moves.world(self.nodes.all[node as usize].world);
            let state = (detail == Detail::States).then(|| self.moves.rules.state_json(world));
            order.push((instant, Placed { step: event.map(|event| event.index), call, state }));
        }
        order
    }

    /// The action that led to `node`, as people read it.
    fn action_into(&self, node: u32) -> String {
        let (node, rules) = (self.nodes.all[node as usize], self.moves.rules);
        let from = self.moves.world(self.nodes.all[node.parent as usize].world);
        let calls = rules.action_calls(from);
        let leads_here = calls.iter().flatten().find(|call| {
            let mut arrives = false;
            rules.act(from, call, &mut |effect| {
                let here = self.moves.world(node.world);
                arrives |= matches!(effect, Effect::Fits { next: Some(next), .. } if next == *here);
            });
            arrives
        });
        leads_here.map_or_default(|call| rules.describe(from, call))
    }
}
