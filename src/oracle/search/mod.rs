//! The search for an order that explains a history.
//!
//! This is Lowe's just-in-time linearization ("Testing for linearizability", 2017): walk the ends
//! of the calls in order, and give a call its place no sooner than something needs it. On top:
//!
//! - A call that fits and changes nothing is placed at once. Unless it can only read, it stays free
//!   to take effect later instead, so this loses no order where it would change another state.
//! - Of two nodes that differ only in which calls they have spent, the thriftier outdoes the other.
//! - Of equal calls, only the one that must come first is tried.
//! - Lost calls and actions are tried last, and breadth first, so as few as will do are used.
//! - An action that is confined to a key waits until a call of that key is under way.
//! - Where the state grows like a log, orders that lead toward the next read are tried first.

mod agenda;
mod moves;
mod nodes;
mod results;
mod schedule;

use std::sync::Arc;

use self::agenda::{Agenda, Frame};
use self::moves::{Moves, Targets};
pub(super) use self::nodes::Via;
use self::nodes::{NONE, Nodes};
pub(super) use self::results::Detail;
use self::schedule::Schedule;
use super::event::Event;
use super::rules::{Rules, World};
use super::shared::Facts;
use crate::limits::{Limits, Stop};
use crate::model::Model;
use crate::value::Json;

/// How many calls ahead the next read is looked for.
const LOOKAHEAD: usize = 64;

/// How much dearer a call of the model is than a step of the search, in a budget.
const CALL_COST: u64 = 4;

/// One explanation of the trace so far.
#[derive(Clone, Debug)]
pub(super) struct Survivor<S> {
    pub world: World<S>,
    /// The indexes of the lost steps that have taken effect.
    pub spent: Vec<usize>,
    /// What it has covered, and the other survivors may not have.
    pub facts: Facts<S>,
}

/// What a search is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Aim {
    /// Any one explanation.
    One,
    /// Every world at the last response.
    All,
    /// Those, and all that lost calls and actions can make of them.
    Closure,
    /// Every explanation up to the last response, with no short cuts, to see what they share.
    Paths,
}

/// Why a search returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Explained,
    Unexplained,
    /// The budget is used up. The search can go on.
    Paused,
    Stopped(Stop),
}

/// What has been seen of an operation: whether to look ahead for its calls that change nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Habit {
    Unknown,
    Writes,
    Reads,
    /// The model says that it never writes.
    OnlyReads,
}

pub(super) struct Search<'r, 'm, M: Model> {
    aim: Aim,
    pub schedule: Schedule,
    pub moves: Moves<'r, 'm, M>,
    pub nodes: Nodes,
    /// The nodes at which every answered call is in the past.
    goals: Vec<u32>,
    /// Every step from node to node, if the aim is [`Aim::Paths`].
    pub edges: Vec<(u32, Via, u32)>,
    agenda: Agenda,
    /// Whether to ask of each new node if it is on the way to the next read.
    looks_ahead: bool,
    habits: Vec<Habit>,
    steps: u64,
    /// The most calls that any node has placed.
    pub progress: u32,
    /// The row of the node being made.
    row: Vec<u64>,
}

impl<'r, 'm, M: Model> Search<'r, 'm, M> {
    pub fn new(
        rules: &'r Rules<'m, M>,
        starts: &[Survivor<M::State>],
        events: Vec<Arc<Event>>,
        key: Option<Json>,
        aim: Aim,
    ) -> Self {
        let schedule = Schedule::new(events);
        let lost = schedule.slots.len() - schedule.answered;
        let nodes = Nodes::new(schedule.width, lost, aim != Aim::Paths);
        // With one order there is nothing to choose, and actions can undo any straying.
        let has_choices = schedule.width > 1 || lost > 0;
        let looks_ahead = aim == Aim::One && has_choices && rules.actions.is_empty();
        let operations = rules.model.signature().operations.iter();
        let habits =
            operations.map(|it| if it.is_read_only { Habit::OnlyReads } else { Habit::Unknown });
        let mut search = Search {
            aim,
            schedule,
            moves: Moves::new(rules, key),
            row: nodes.empty_row(),
            nodes,
            goals: Vec::new(),
            edges: Vec::new(),
            agenda: Agenda::default(),
            looks_ahead,
            // The last is for reports of the state.
            habits: habits.chain([Habit::OnlyReads]).collect(),
            steps: 0,
            progress: 0,
        };
        for (index, start) in (0..).zip(starts) {
            search.row.fill(0);
            for slot in &search.schedule.slots[search.schedule.answered..] {
                if start.spent.contains(&slot.event.index) {
                    search.nodes.lost(slot.bit).set(&mut search.row);
                }
            }
            let world = search.moves.intern(start.world.clone());
            search.descend(0, world, NONE, Via::Start(index));
        }
        search
    }

    /// The work done so far, in the units of a budget.
    pub fn work(&self) -> u64 {
        self.steps + CALL_COST * self.moves.calls_run
    }

    /// Searches until there is an answer, or the work done in all reaches `budget`.
    pub fn run(&mut self, budget: u64, limits: &Limits) -> Status {
        let mut next_look = 0;
        while self.aim != Aim::One || self.goals.is_empty() {
            let work = self.work();
            if work >= budget {
                return Status::Paused;
            }
            if work >= next_look {
                next_look = work + 16 * CALL_COST;
                if let Some(stop) = self.limit_reached(limits) {
                    return Status::Stopped(stop);
                }
            }
            let Some(frame) = self.agenda.take() else { break };
            self.step(frame);
        }
        if self.goals.is_empty() { Status::Unexplained } else { Status::Explained }
    }

    fn limit_reached(&mut self, limits: &Limits) -> Option<Stop> {
        let most = limits.max_states.unwrap_or(u64::MAX).min(u64::from(NONE / 2));
        if self.nodes.all.len() as u64 > most {
            return Some(Stop::States);
        }
        if !self.moves.pulse() {
            return None;
        }
        let needed = (self.nodes.next_growth()
            + self.moves.next_growth()
            + self.agenda.next_growth()) as u64;
        limits.expired().or_else(|| (limits.memory_left() <= needed).then_some(Stop::Memory))
    }

    /// Does the next piece of a frame's work.
    fn step(&mut self, mut frame: Frame) {
        self.steps += 1;
        if let Some(&node) = frame.nodes.get(frame.called as usize) {
            match self.next_call(node, frame.moves_tried as usize) {
                Some(next) => frame.moves_tried = next as u32,
                None => (frame.called, frame.moves_tried) = (frame.called + 1, 0),
            }
        } else {
            self.idle(frame.nodes[frame.idled as usize], &mut frame);
            frame.idled += 1;
        }
        let can_idle =
            !self.schedule.lost_classes.is_empty() || !self.moves.rules.actions.is_empty();
        if (if can_idle { frame.idled } else { frame.called } as usize) < frame.nodes.len() {
            self.agenda.put_back(frame, self.aim == Aim::One && self.schedule.width > 1);
        }
    }

    /// Tries the moves of `node` from number `tried` on, until one leads somewhere new, and gives
    /// the number of the next. Move 0 retires a call; move `n` places the `n`th open call.
    fn next_call(&mut self, node: u32, tried: usize) -> Option<usize> {
        let at = self.nodes.all[node as usize];
        let position = at.position as usize;
        if at.is_outdone || position == self.schedule.answered {
            return None;
        }
        let first = self.schedule.slots[position].bit;
        let is_done = |node| self.nodes.done(first).get(self.nodes.row(node));
        let is_unseen = match at.via {
            Via::Call(call) => call as usize >= self.schedule.answered,
            via => via == Via::Action,
        };
        // An unseen step can as well be taken after the call has been retired.
        let was_done =
            || self.nodes.all[at.parent as usize].position == at.position && is_done(at.parent);
        if tried == 0 && is_done(node) && !(is_unseen && was_done()) {
            self.row.copy_from_slice(self.nodes.row(node));
            self.nodes.spent(first).set(&mut self.row);
            self.descend(at.position, at.world, node, Via::Retire);
        }
        for number in tried.max(1)..=self.schedule.open(position).len() {
            if self.agenda.has_news() {
                return Some(number);
            }
            let (earlier, rest) = self.schedule.open(position).split_at(number - 1);
            let (call, row) = (rest[0], self.nodes.row(node));
            let slot = &self.schedule.slots[call as usize];
            let (done, spent) = (self.nodes.done(slot.bit), self.nodes.spent(slot.bit));
            let was_done = done.get(row);
            let goes_first = |&other: &u32| {
                let other = &self.schedule.slots[other as usize];
                other.class == slot.class && !self.nodes.done(other.bit).get(row)
            };
            if spent.get(row) || earlier.iter().any(goes_first) {
                continue;
            }
            for target in self.targets(at.world, call as usize) {
                let world = self.moves.target(target);
                if world == at.world && was_done {
                    continue;
                }
                self.row.copy_from_slice(self.nodes.row(node));
                done.set(&mut self.row);
                if world != at.world || self.aim == Aim::Paths {
                    spent.set(&mut self.row);
                }
                self.descend(at.position, world, node, Via::Call(call));
            }
        }
        None
    }

    /// Tries each lost call and action after `node`, which is in `frame`.
    fn idle(&mut self, node: u32, frame: &mut Frame) {
        let at = self.nodes.all[node as usize];
        let position = at.position as usize;
        if at.is_outdone || (position == self.schedule.answered && self.aim != Aim::Closure) {
            return;
        }
        for class in 0..self.schedule.lost_classes.len() {
            let calls = &self.schedule.lost_classes[class];
            if !self.schedule.has_started(calls[0], position) {
                break;
            }
            let (row, answered) = (self.nodes.row(node), self.schedule.answered);
            let unspent = calls.iter().find(|&&call| !self.nodes.lost(call - answered).get(row));
            if let Some(&call) = unspent.filter(|&&call| self.schedule.has_started(call, position))
            {
                let slot = &self.schedule.slots[call];
                let targets = self.moves.of_event(at.world, slot.class, &slot.event);
                self.drift(node, frame, Via::Call(call as u32), targets);
            }
        }
        let is_lazy = matches!(self.aim, Aim::One | Aim::All) && self.moves.key.is_none();
        if !is_lazy || self.moves.rules.actions.is_empty() {
            let targets = self.moves.of_actions(at.world);
            return self.drift(node, frame, Via::Action, targets);
        }
        let open = self.schedule.open(position).iter().map(|&call| call as usize);
        let mut tried = Vec::new();
        for call in open.chain(self.pending(node)).collect::<Vec<_>>() {
            let slot = &self.schedule.slots[call];
            let targets = self.moves.of_actions_before(at.world, slot.class, &slot.event);
            if !tried.contains(&targets) {
                tried.push(targets.clone());
                self.drift(node, frame, Via::Action, targets);
            }
        }
    }

    fn drift(&mut self, node: u32, frame: &mut Frame, via: Via, targets: Targets) {
        let at = self.nodes.all[node as usize];
        for target in targets {
            let world = self.moves.target(target);
            if world == at.world {
                continue;
            }
            self.row.copy_from_slice(self.nodes.row(node));
            if let Via::Call(call) = via {
                self.nodes.lost(call as usize - self.schedule.answered).set(&mut self.row);
            }
            let Some(child) = self.arrive(at.position, world, node, via) else { continue };
            if self.nodes.progress(child) > self.nodes.progress(node) || self.is_stray(child) {
                self.plan(child);
            } else {
                frame.nodes.push(child);
            }
        }
    }

    fn descend(&mut self, position: u32, world: u32, parent: u32, via: Via) {
        if let Some(node) = self.arrive(position, world, parent, via) {
            self.plan(node);
        }
    }

    fn plan(&mut self, node: u32) {
        let progress = self.nodes.progress(node);
        self.progress = self.progress.max(progress);
        match self.is_stray(node) {
            true => self.agenda.add_stray(node, progress, self.nodes.hash_of_done(node)),
            false => self.agenda.add(node, progress),
        }
    }

    /// Whether the next read that has no place saw a sequence that this node's state strays from.
    fn is_stray(&mut self, node: u32) -> bool {
        let (at, row) = (self.nodes.all[node as usize], self.nodes.row(node));
        let position = at.position as usize;
        let is_waiting = |&call: &usize| {
            let done = self.nodes.done(self.schedule.slots[call].bit);
            self.habits[self.habit_of(call)] != Habit::Writes
                && !(self.schedule.has_started(call, position) && done.get(row))
        };
        let mut ahead = (position..self.schedule.answered).take(LOOKAHEAD);
        let next_read = self.looks_ahead.then(|| ahead.find(is_waiting)).flatten();
        next_read.is_some_and(|call| {
            let slot = &self.schedule.slots[call];
            self.moves.strays_from(at.world, slot.class, &slot.event)
        })
    }

    /// Makes a node of `self.row`, after moving past spent calls and placing those that change
    /// nothing. Gives it if it is new.
    fn arrive(&mut self, mut position: u32, world: u32, parent: u32, via: Via) -> Option<u32> {
        self.steps += 1;
        let mut has_read = self.aim == Aim::Paths;
        loop {
            self.schedule.reach(position as usize);
            let next = self.schedule.slots[..self.schedule.answered].get(position as usize);
            if let Some(slot) = next.filter(|slot| self.nodes.spent(slot.bit).get(&self.row)) {
                self.nodes.spent(slot.bit).clear(&mut self.row);
                self.nodes.done(slot.bit).clear(&mut self.row);
                position += 1;
                has_read = self.aim == Aim::Paths;
            } else if std::mem::replace(&mut has_read, true) {
                break;
            } else {
                self.place_reads(position as usize, world);
            }
        }
        let added = self.nodes.add(position, world, &self.row, parent, via);
        if self.aim == Aim::Paths {
            let (Ok(node) | Err(node)) = added;
            self.edges.push((parent, via, node));
        }
        if position as usize == self.schedule.answered {
            self.goals.extend(added);
        }
        added.ok()
    }

    fn place_reads(&mut self, position: usize, world: u32) {
        for index in 0..self.schedule.open(position).len() {
            let call = self.schedule.open(position)[index] as usize;
            let (bit, habit) = (self.schedule.slots[call].bit, self.habits[self.habit_of(call)]);
            if !self.nodes.done(bit).get(&self.row)
                && habit != Habit::Writes
                && self.targets(world, call).any(|target| self.moves.target(target) == world)
            {
                self.nodes.done(bit).set(&mut self.row);
                if habit == Habit::OnlyReads {
                    self.nodes.spent(bit).set(&mut self.row);
                }
            }
        }
    }

    /// Where an answered call can lead from a world.
    #[inline]
    fn targets(&mut self, world: u32, call: usize) -> Targets {
        let slot = &self.schedule.slots[call];
        let targets = self.moves.of_event(world, slot.class, &slot.event);
        let habit = self.habit_of(call);
        if matches!(self.habits[habit], Habit::Unknown | Habit::Writes) && !targets.is_empty() {
            let reads = targets.clone().any(|target| self.moves.target(target) == world);
            self.habits[habit] = if reads { Habit::Reads } else { Habit::Writes };
        }
        targets
    }

    fn habit_of(&self, call: usize) -> usize {
        self.schedule.slots[call].operation.map_or(self.habits.len() - 1, |id| id.0 as usize)
    }
}

/// The bytes that a table will take if it doubles before the limits are next looked at.
fn growth(len: usize, capacity: usize, entry_bytes: usize) -> usize {
    const NEAR: usize = 1 << 16;
    if len + NEAR >= capacity { 2 * capacity * entry_bytes } else { 0 }
}
