//! Soak runs: clients that call at random, all at once, for a set time.
//!
//! Where the same calls are allowed in every state, clients run freely, and the history is judged
//! at the end. Where a call needs a token or has a precondition, choosing one takes knowing the
//! state, so clients go in rounds, and each round is judged before the next is chosen.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::poll::{client_calls, is_read, reads};
use super::race::{Tickets, entry_of, together};
use super::session::{Halt, Session, is_accident, record, within};
use super::{Client, Progress, Soak, tokens};
use crate::graph::StateGraph;
use crate::model::{Call, Model, Predicate};
use crate::oracle;
use crate::trace::{Entry, Scenario, Step};

/// The widest round. Every order of its calls is checked before they are made.
const MAX_ROUND: usize = 8;
/// How many calls of a round may make the state larger. Each is chosen without regard to the
/// others, so together they can leave the bounds.
const MAX_GROWING: usize = 2;
/// One round in so many may leave the bounds, since a bound on a counter would end all writing.
const ROUNDS_PER_STRAY: u8 = 8;
/// No round leaves the bounds while the system may be in more states than this. Each piece of
/// pending work doubles them, and so the cost of every call.
const MAX_POSSIBILITIES: usize = 4;
/// How many calls are drawn in search of one that changes the state, for every other pick.
const DRAWS_FOR_A_WRITE: usize = 8;
/// How many rounds there are between resets, in a run without faults.
const ROUNDS: usize = 200;
/// How many calls are tried in states of the graph, and as many beyond it, to see if any is barred.
const SAMPLED_CALLS: usize = 50_000;
/// How many calls are made between looks at the memory.
const CALLS_PER_LOOK: u64 = 1024;
/// The longest that a client waits after a loss.
const MAX_BACKOFF: Duration = Duration::from_millis(500);
/// The least time that checking a history gets. A long run's gets three times its own.
const CHECKING_TIME: Duration = Duration::from_secs(60);

/// Calls by operation, so that one with a large domain does not crowd out the others.
struct Menu(Vec<Vec<Call>>);

impl Menu {
    fn new(calls: &[Call]) -> Menu {
        Menu(calls.chunk_by(|a, b| a.operation == b.operation).map(<[Call]>::to_vec).collect())
    }

    fn pick(&self, random: &mut Rng) -> Option<&Call> {
        let calls = random.choice(&self.0)?;
        random.choice(calls)
    }
}

pub(super) struct Soaker {
    soak: Soak,
    random: Rng,
    began: Instant,
    calls: u64,
    /// If clients can run freely: all calls, and those that never change anything.
    free: Option<(Menu, Menu)>,
}

impl Soaker {
    pub fn new<M: Model>(model: &M, graph: &StateGraph<M::State>, soak: Soak) -> Soaker {
        let mut random = Rng::with_seed(soak.seed);
        let free = free_calls(model, graph, &mut random);
        Soaker { soak, random, began: Instant::now(), calls: 0, free }
    }

    /// Whether there is time for another history.
    pub fn has_time(&self) -> bool {
        self.began.elapsed() < self.soak.duration
    }

    /// Whether to make another call. An outage gets `patience` more, to show what it has lost.
    fn goes_on(&self, backoff: Duration, patience: Duration) -> bool {
        let overtime = self.began.elapsed().checked_sub(self.soak.duration);
        overtime.is_none_or(|overtime| !backoff.is_zero() && overtime < patience)
    }

    /// Makes one history.
    pub fn play<M: Model>(&mut self, session: &mut Session<M>) -> Result<(), Halt> {
        if self.calls == 0 || self.free.is_some() {
            self.began = Instant::now();
        }
        if self.free.is_none() {
            return self.go_in_rounds(session);
        }
        self.run_freely(session)?;
        session.rig.options.tell(Progress::Checking(self.calls));
        let limits = within(&session.rig.limits, CHECKING_TIME.max(3 * self.began.elapsed()));
        let history = Scenario { name: String::new(), entries: std::mem::take(&mut session.trace) };
        let judged = oracle::verify(session.rig.model, &history, &limits);
        session.trace = history.entries;
        judged.map_err(|rejection| Halt::of(rejection, false))?;
        session.rig.check_interrupt()?;
        if self.has_time() {
            let stop = session.rig.limits.expired().unwrap_or(crate::Stop::Memory);
            return Err(Halt::Stopped(stop));
        }
        ends_answered(&session.trace, self.soak.clients)
    }

    fn run_freely<M: Model>(&mut self, session: &mut Session<M>) -> Result<(), Halt> {
        let Some((all, harmless)) = &self.free else { return Ok(()) };
        let (rig, accepts_losses) = (&mut *session.rig, session.accepts_losses);
        let (signature, options, limits) = (rig.model.signature(), rig.options, &rig.limits);
        let log = Mutex::new((&mut session.trace, &mut rig.journal));
        let (tickets, calls, is_over) =
            (Tickets::default(), AtomicU64::new(0), AtomicBool::new(false));
        let seeds: Vec<u64> = (0..self.soak.clients).map(|_| self.random.u64(..)).collect();
        let is_on = |backoff| self.goes_on(backoff, options.poll_timeout);
        let call_away = |number: u32, seed, client: &mut dyn Client| -> Result<(), Halt> {
            let (mut random, mut backoff) = (Rng::with_seed(seed), Duration::ZERO);
            while is_on(backoff) && !is_over.load(Relaxed) && limits.expired().is_none() {
                // Each lost write doubles the oracle's work, so an outage is sat out with reads.
                let read = harmless.pick(&mut random).filter(|_| !backoff.is_zero());
                let Some(call) = read.or_else(|| all.pick(&mut random)) else { break };
                let name = signature.operation(call.operation).name.clone();
                let mut step =
                    Step { client: Some(number.into()), ..Step::new(name, call.request.clone()) };
                let answer = tickets.call(client, &mut step)?;
                let fault = record(&mut step, answer, accepts_losses);
                backoff = next_backoff(backoff, is_accident(&step));
                {
                    let (trace, journal) = &mut *log.lock().expect("no holder panics");
                    trace.push(step.into());
                    journal.iter_mut().zip(trace.last()).try_for_each(|(to, it)| to.write(it))?;
                }
                fault.map_or(Ok(()), |cause| Err(Halt::Failed(cause)))?;
                let made = calls.fetch_add(1, Relaxed) + 1;
                if made.is_multiple_of(CALLS_PER_LOOK) {
                    options.tell(Progress::Soaking(made));
                    // Half is kept for checking the history.
                    is_over.fetch_or(limits.memory_left() < limits.max_memory / 2, Relaxed);
                }
                std::thread::sleep(backoff);
            }
            Ok(())
        };
        let clients = (1..).zip(seeds).zip(rig.driver.clients(self.soak.clients)?).collect();
        let endings = together(clients, |((number, seed), client)| {
            call_away(number, seed, client).inspect_err(|_| is_over.store(true, Relaxed))
        });
        self.calls += calls.into_inner();
        endings
            .into_iter()
            .collect::<Result<(), _>>()
            .or_else(|halt| rig.check_interrupt().and(Err(halt)))
    }

    fn go_in_rounds<M: Model>(&mut self, session: &mut Session<M>) -> Result<(), Halt> {
        let mut backoff = Duration::ZERO;
        // A reset in an outage would fail, and one after it would hide what the outage lost.
        let rounds = if session.accepts_losses { usize::MAX } else { ROUNDS };
        while self.goes_on(backoff, session.rig.poll_timeout)
            && session.trace.len() < rounds
            && session.profile.is_exact()
        {
            let round = self.choose_round(session, !backoff.is_zero());
            if round.is_empty() && session.trace.is_empty() {
                return Err(Halt::Barred("the contract allows no call at the start".into()));
            } else if round.is_empty() {
                break;
            }
            self.calls += round.len() as u64;
            session.make(entry_of(round))?;
            session.rig.options.tell(Progress::Soaking(self.calls));
            let made = session.trace.last().map_or(&[][..], Entry::steps);
            backoff = next_backoff(backoff, made.iter().all(is_accident));
            session.rig.pause(backoff)?;
        }
        ends_answered(&session.trace, self.soak.clients)
    }

    /// Calls that the contract allows in any order, and that mostly keep to its bounds.
    fn choose_round<M: Model>(&mut self, session: &Session<M>, is_in_outage: bool) -> Vec<Step> {
        let model = session.rig.model;
        let all = session.profile.possibilities();
        let mut may_stray =
            all.len() <= MAX_POSSIBILITIES && self.random.u8(..ROUNDS_PER_STRAY) == 0;
        let Some(at) = self.random.choice(all) else { return Vec::new() };
        let harmless = if is_in_outage { reads(model, &at.state) } else { Vec::new() };
        let calls = if harmless.is_empty() { client_calls(model, &at.state) } else { harmless };
        let menu = Menu::new(&calls);
        let width = if is_in_outage { 1 } else { self.soak.clients.min(MAX_ROUND) };
        let (mut round, mut growing) = (Vec::new(), 0);
        // Most calls are refused or only read, and it takes two writes to lose an update.
        let is_write = |call: &&Call| !is_read(model, &at.state, call);
        let picks = (0..4 * width).filter_map(|_| {
            let draws = if self.random.bool() { DRAWS_FOR_A_WRITE } else { 0 };
            let write = (0..draws).find_map(|_| menu.pick(&mut self.random).filter(is_write));
            write.or_else(|| menu.pick(&mut self.random))
        });
        let picks: Vec<_> = picks.collect();
        let rest = calls.iter().map(|call| (call, true));
        for (call, is_last_resort) in picks.into_iter().map(|call| (call, false)).chain(rest) {
            if round.len() == width || (is_last_resort && !round.is_empty()) {
                break;
            }
            let growth = Growth::of(model, &at.state, call);
            let is_fit = match growth {
                Growth::None => true,
                Growth::Bounded => growing < MAX_GROWING,
                Growth::Unbounded => is_last_resort || std::mem::take(&mut may_stray),
            };
            let Some(step) = tokens::step_of(model, &at, call).filter(|_| is_fit) else { continue };
            round.push(step);
            if session.profile.permits(&round) {
                growing += usize::from(growth > Growth::None);
            } else {
                round.pop();
            }
        }
        round
    }
}

fn next_backoff(backoff: Duration, was_lost: bool) -> Duration {
    if was_lost {
        (2 * backoff).clamp(Duration::from_millis(2), MAX_BACKOFF)
    } else {
        Duration::ZERO
    }
}

/// A system that went down and stayed down has not shown that it kept what it had.
fn ends_answered(trace: &[Entry], clients: usize) -> Result<(), Halt> {
    let steps = trace.iter().flat_map(Entry::steps);
    let unanswered = steps.rev().take_while(|step| is_accident(step)).count();
    if unanswered < clients.max(5) {
        return Ok(());
    }
    Err(Halt::Undecided(format!("its last {unanswered} calls were lost")))
}

/// How much larger a call can make the state.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Growth {
    None,
    /// Larger, but inside the bounds.
    Bounded,
    Unbounded,
}

impl Growth {
    fn of<M: Model>(model: &M, state: &M::State, call: &Call) -> Growth {
        let size = |state| model.state_to_json(state).to_string().len();
        let branches = model.step(state, call, None);
        let nexts = branches.iter().flatten().filter_map(|branch| branch.next.as_ref());
        let growths = nexts.filter(|next| size(next) > size(state)).map(|next| {
            match model.test(next, Predicate::Bound) {
                Ok(true) => Growth::Bounded,
                _ => Growth::Unbounded,
            }
        });
        growths.max().unwrap_or(Growth::None)
    }
}

/// All calls, and those that never change anything, if the same calls are allowed in every state
/// that is tried: states of the graph, and those on random walks past its bounds.
fn free_calls<M: Model>(
    model: &M,
    graph: &StateGraph<M::State>,
    random: &mut Rng,
) -> Option<(Menu, Menu)> {
    let start = graph.state(graph.initial().next()?);
    let calls = client_calls(model, &start);
    if calls.is_empty() || !model.signature().tokens.is_empty() {
        return None;
    }
    let mut writes = vec![false; calls.len()];
    let mut successors = |state: &M::State| {
        let mut successors = Vec::new();
        for (call, writes) in calls.iter().zip(&mut writes) {
            let branches = Some(model.step(state, call, None)).filter(|it| !it.is_empty())?;
            for branch in branches {
                let next = branch.ok()?.next.filter(|next| next != state);
                *writes |= next.is_some();
                successors.extend(next);
            }
        }
        (client_calls(model, state) == calls).then_some(successors)
    };
    let samples = SAMPLED_CALLS.div_ceil(calls.len());
    for id in graph.states().step_by(graph.state_count().div_ceil(samples)) {
        successors(&graph.state(id))?;
    }
    let mut state = start.clone();
    for _ in 0..samples.min(2000) {
        state = random.choice(successors(&state)?).unwrap_or_else(|| start.clone());
    }
    let harmless = calls.iter().zip(writes).filter(|(_, writes)| !writes);
    let harmless: Vec<Call> = harmless.map(|(call, _)| call.clone()).collect();
    Some((Menu::new(&calls), Menu::new(&harmless)))
}
