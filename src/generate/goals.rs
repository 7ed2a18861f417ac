//! Plans the routes for each goal.

use super::board::{Board, Cut};
use super::effects::{Evidence, Prover};
use super::finale::Finale;
use super::network::{Move, Network, Node, ROOT};
use super::planner::{Budget, Plan, Planner, Walk};
use super::report::{Findings, Proofs, Share};
use super::tour::Tour;
use super::{Goal, Route, drops, races, stale};
use crate::coverage::{Atlas, Spot, Way};
use crate::limits::{Limits, Stop};
use crate::model::{Predicate, PropertyKind};

pub(super) struct Goals<'a, 'g> {
    pub board: &'a Board,
    pub atlas: &'a mut Atlas<'g>,
    pub budget: Budget,
    /// The longest tour that is worth holding in memory.
    pub max_tour: u64,
    pub limits: &'a Limits,
    pub findings: &'a mut Findings,
}

impl Goals<'_, '_> {
    pub fn routes(mut self, goal: Goal, width: usize) -> Result<Vec<Route>, Stop> {
        let (board, length) = (self.board, self.budget.length);
        let (mut plan, extras) = match goal {
            Goal::Outcomes => (self.spend(|goals, planner| goals.pursue_outcomes(planner)), vec![]),
            Goal::States => (self.states(), vec![]),
            Goal::Transitions => (self.transitions(), stale::routes(board, self.atlas, length)),
            Goal::Effects => (self.effects(), stale::routes(board, self.atlas, length)),
            Goal::Pairs => (self.pairs(), stale::routes(board, self.atlas, length)),
            Goal::Races => (Plan::default(), self.races(width)),
            Goal::Faults => (Plan::default(), drops::routes(board, self.atlas, length - 1)),
            Goal::Random => Default::default(),
        };
        let mut routes: Vec<Route> = plan.walks.drain(..).map(Route::from).collect();
        let (walks, cases) = (routes.len(), extras.len());
        let short = extras.into_iter().filter(|route| route.calls() <= length);
        routes.extend(short.filter(|route| plan.spend(route.calls(), self.budget)));
        if matches!(goal, Goal::Races | Goal::Faults) {
            self.findings.cases = Some(Share::new(routes.len() - walks, cases));
        }
        self.findings.ran_out_of_calls = plan.ran_out || board.cut == Some(Cut::OverBudget);
        plan.stop.or_else(|| self.limits.expired()).map_or(Ok(routes), Err)
    }

    fn spend(&self, plan: impl FnOnce(&Self, &mut Planner)) -> Plan {
        let mut planner = Planner::new(&self.board.network, self.budget, self.limits);
        plan(self, &mut planner);
        planner.finish()
    }

    /// The plan, unless it overruns the budget; then outcomes come first, states next, and the
    /// transitions last.
    fn or_by_priority(&self, whole: Option<Plan>, tour: &Tour, required: &[bool]) -> Plan {
        whole.filter(|plan| !plan.ran_out).unwrap_or_else(|| {
            let plan = self.spend(|goals, planner| {
                goals.pursue_outcomes(planner);
                goals.pursue_states(planner);
                planner.follow(&tour.moves, required);
                if tour.moves.is_empty() {
                    let unneeded = required.iter().map(|is_required| !is_required).collect();
                    planner.pursue(unneeded, |step| [step.0 as usize]);
                }
            });
            Plan { ran_out: true, ..plan }
        })
    }

    /// Meets each key that every branch of some move gives, then each that any branch gives.
    fn pursue(&self, planner: &mut Planner, met: Vec<bool>, key: impl Fn(Way) -> Option<usize>) {
        let board = self.board;
        planner.pursue(met.clone(), |step| {
            let ways = board.ways(step);
            key(ways[0]).filter(|&first| ways[1..].iter().all(|&way| key(way) == Some(first)))
        });
        if !self.atlas.is_deterministic() {
            planner.pursue(met, |step| {
                let inside = board.spots(board.network.to(step)).into_iter();
                let inside = inside.filter(|&spot| self.atlas.is_inside(spot));
                let onward = inside.flat_map(|spot| self.atlas.edges(spot));
                let actions = onward
                    .filter(|way| self.atlas.is_action(self.atlas.answers()[way.answer].call));
                board.ways(step).into_iter().chain(actions).filter_map(&key)
            });
        }
    }

    fn pursue_outcomes(&self, planner: &mut Planner) {
        let atlas = &*self.atlas;
        let outcome = |way: Way| Some(atlas.answers()[way.answer].outcome.0 as usize);
        self.pursue(planner, vec![false; atlas.outcomes().len()], outcome);
        for (index, property) in atlas.signature.properties.iter().enumerate() {
            let holds = |spot| atlas.test(spot, Predicate::Property(index));
            if property.kind == PropertyKind::Reachable && !atlas.initial().all(holds) {
                let is_goal: Vec<bool> = atlas.states().map(holds).collect();
                let meets = |way: Way| (atlas.is_inside(way.to) && is_goal[way.to]).then_some(0);
                self.pursue(planner, vec![false], meets);
            }
        }
    }

    fn pursue_states(&self, planner: &mut Planner) {
        let mut met = vec![false; self.atlas.state_count()];
        if let [Spot(only)] = self.atlas.initial().collect::<Vec<_>>()[..] {
            met[only as usize] = true;
        }
        self.pursue(planner, met, |way| self.atlas.is_inside(way.to).then_some(way.to.0 as usize));
    }

    fn states(&self) -> Plan {
        let mut plan = self.spend(|goals, planner| goals.pursue_states(planner));
        if plan.ran_out {
            return self.spend(|goals, planner| {
                goals.pursue_outcomes(planner);
                goals.pursue_states(planner);
            });
        }
        // Even the initial state needs a scenario to be covered.
        if let (true, Some(step)) = (plan.walks.is_empty(), self.board.network.nth_move(ROOT, 0)) {
            plan.add(Walk { moves: vec![step], focus: 0 }, self.budget);
        }
        plan
    }

    /// The tour, and for each move whether it is required. Other work can go on `meanwhile`.
    fn tour<T: Send + Default>(
        &mut self,
        meanwhile: impl FnOnce(&mut Atlas) -> T + Send,
    ) -> (Tour, Vec<bool>, T) {
        let moves = self.board.covering_moves(self.atlas, self.budget.length);
        let (tour, other) = match moves.len() as u64 {
            least if least > self.budget.calls => {
                (Tour { moves: Vec::new(), lower_bound: least }, T::default())
            }
            _ => rayon::join(
                || Tour::through(&self.board.network, &moves, self.max_tour, self.limits),
                || meanwhile(self.atlas),
            ),
        };
        // Between beliefs, other moves than these might cover the same transitions in fewer calls.
        let is_one_to_one = moves.len() == self.board.network.move_count();
        self.findings.lower_bound =
            (self.atlas.is_deterministic() && is_one_to_one).then_some(tour.lower_bound);
        let mut required = vec![false; self.board.network.move_count()];
        moves.into_iter().for_each(|step| required[step] = true);
        (tour, required, other)
    }

    /// Follows `tour`, proving the targets of its first `proved` moves.
    fn follow(
        &self,
        tour: &Tour,
        required: &[bool],
        proof: Option<(&mut Prover, usize)>,
    ) -> Option<Plan> {
        if tour.lower_bound > self.budget.calls || (tour.moves.is_empty() && tour.lower_bound > 0) {
            return None;
        }
        let mut planner = Planner::new(&self.board.network, self.budget, self.limits);
        let (prover, proved) = proof.map_or((None, 0), |(prover, proved)| (Some(prover), proved));
        planner.set_prover(prover);
        planner.follow(&tour.moves[..proved], required);
        planner.set_prover(None);
        planner.follow(&tour.moves[proved..], required);
        if !self.atlas.is_deterministic() {
            self.pursue_outcomes(&mut planner);
            self.pursue_states(&mut planner);
        }
        Some(planner.finish())
    }

    fn transitions(&mut self) -> Plan {
        let (tour, required, ()) = self.tour(|_| ());
        self.or_by_priority(self.follow(&tour, &required, None), &tour, &required)
    }

    fn effects(&mut self) -> Plan {
        let (tour, required, evidence) = self.tour(|atlas| Some(Evidence::new(atlas)));
        let Some(evidence) = evidence else { return self.or_by_priority(None, &tour, &required) };
        let mut prover = Prover::new(&evidence, self.board, self.atlas, self.budget.length);
        let mut proved = tour.moves.len();
        let mut plan = self.follow(&tour, &required, Some((&mut prover, proved)));
        // Transitions come before their proofs, so a tight budget proves only some.
        while plan.as_ref().is_some_and(|plan| plan.ran_out) && proved > 0 {
            proved = if proved < tour.moves.len() / 16 { 0 } else { proved * 2 / 3 };
            plan = self.follow(&tour, &required, Some((&mut prover, proved)));
        }
        let mut plan = self.or_by_priority(plan, &tour, &required);
        plan.ran_out |= proved < tour.moves.len();
        prover.repair(&mut plan, self.budget);
        let proved = evidence.is_exact().then(|| Share::new(plan.proved, self.atlas.edge_count()));
        self.findings.proofs = Some(Proofs::new(self.atlas, proved, evidence.twins()));
        plan
    }

    /// Tours the line graph, whose nodes are the board's moves and whose moves are pairs of them.
    fn pairs(&mut self) -> Plan {
        let network = &self.board.network;
        let node = |step: Move| Node(step.0 + 1);
        let steps = || (0..network.move_count() as u32).map(Move);
        let onward = |step| network.moves(network.to(step));
        let starts = network.moves(ROOT).map(|step| (ROOT, node(step)));
        let pairs = steps().flat_map(|step| onward(step).map(move |next| (node(step), node(next))));
        let (total, most) =
            (steps().map(|step| onward(step).len()).sum(), self.max_tour as usize / 2);
        let line = Network::new(network.move_count() + 1, starts.chain(pairs.take(most)));
        let wanted: Vec<Move> = line.moves_within(self.budget.length).collect();
        let tour = Tour::through(&line, &wanted, self.max_tour, self.limits);
        let mut planner = Planner::new(&line, self.budget, self.limits);
        planner.follow(&tour.moves, &vec![true; line.move_count()]);
        let mut plan = planner.finish();

        let mut is_made = vec![false; line.move_count()];
        for step in plan.walks.iter_mut().flat_map(|walk| &mut walk.moves) {
            is_made[*step] = line.from(*step) != ROOT;
            *step = Move(line.to(*step).0 - 1);
        }
        if plan.ran_out || tour.moves.is_empty() || total > most {
            plan = self.transitions_then(plan);
            self.findings.lower_bound = None;
            is_made.fill(false);
            for pair in plan.walks.iter().flat_map(|walk| walk.moves.windows(2)) {
                let offset = onward(pair[0]).next().map_or(0, |first| pair[1].0 - first.0);
                line.nth_move(node(pair[0]), offset).into_iter().for_each(|it| is_made[it] = true);
            }
        }
        let made = is_made.iter().filter(|&&is_made| is_made).count();
        self.findings.pairs = Some(Share::new(made, total));
        plan
    }

    /// Every transition, and then as much of `extra` as there are calls left for.
    fn transitions_then(&mut self, extra: Plan) -> Plan {
        let mut plan = self.transitions();
        extra.walks.into_iter().for_each(|walk| _ = plan.add(walk, self.budget));
        Plan { ran_out: self.board.network.move_count() > 0, ..plan }
    }

    fn races(&mut self, width: usize) -> Vec<Route> {
        let races = races::find(self.board, self.atlas, width, self.budget.length - 1);
        let route = |race: races::Race| {
            let mut finale = Finale::new(self.board, self.atlas, race.node);
            finale.add(self.atlas, &race.entrants.iter().map(|it| it.play).collect::<Vec<_>>())?;
            Some(finale.finish(self.board, self.atlas))
        };
        races.into_iter().filter_map(route).collect()
    }
}
