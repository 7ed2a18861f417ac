//! [`Spec`] as a [`Model`].

use super::outcome::Ending;
use super::pack::SpecPacking;
use super::rule::AnyRule;
use super::scene::{self, Effects, Scene};
use super::{Data, Outcome, Spec, data, panics};
use crate::model::packing::Packing;
use crate::model::{
    BadValue, Branch, Branches, Call, DeadEnd, Expression, Fault, FaultKind, Model, OperationId,
    Predicate, Signature, Variable,
};
use crate::pattern::Pattern;
use crate::value::{Json, Object, Text, TokenType};

/// What a state that is not a struct is called.
const LONE_VARIABLE: &str = "state";

impl<S: Data> Spec<S> {
    pub(super) fn scene(&self, state: &S) -> Result<Box<Scene>, Fault> {
        Ok(Scene::new(self.token_names.clone(), self.count_tokens(state)?))
    }

    fn rule(&self, operation: OperationId) -> &dyn AnyRule<S> {
        &*self.rules[operation.0 as usize]
    }

    /// The state's variables, unless it is one variable itself.
    fn fields(&self) -> Option<Vec<(&'static str, &data::Type)>> {
        self.state_type.fields().filter(|_| !self.state_type.is_unit())
    }

    /// Answers `predicate`, in a scene that has been entered.
    #[inline(always)]
    pub(super) fn decide(&self, state: &S, predicate: Predicate) -> Result<bool, Fault> {
        scene::pure(|| self.holds(state, predicate))
    }

    /// As [`decide`](Self::decide), within [`scene::pure`].
    #[inline(always)]
    pub(super) fn holds(&self, state: &S, predicate: Predicate) -> bool {
        match predicate {
            Predicate::Bound => self.bounds.iter().all(|within| within(state)),
            Predicate::Terminal => self.terminals.iter().any(|is_done| is_done(state)),
            Predicate::Property(index) => self.properties[index].1[0](state),
            Predicate::Trigger(index, instance) => self.properties[index].1[2 * instance](state),
            Predicate::Goal(index, instance) => self.properties[index].1[2 * instance + 1](state),
        }
    }

    /// What a closure's result comes to, unless it is no branch at all.
    pub(super) fn branch(
        &self,
        operation: OperationId,
        outcome: Outcome<S>,
        effects: Effects,
        live: &[i32],
    ) -> Result<Option<Branch<S>>, Fault> {
        let is_action = self.signature().operation(operation).is_action;
        let Outcome { ending, location, response, mut next } = outcome;
        match ending {
            Ending::Impossible => Ok(None),
            Ending::Unspecified => Err(Fault {
                kind: FaultKind::Assumption,
                message: "an assumption does not hold".into(),
                place: Some(panics::place(location)),
            }),
            Ending::Step(name) => Ok(Some(Branch {
                outcome: Text::new_static(name),
                line: location.line(),
                response: response.filter(|_| !is_action).map_or(Pattern::Any, |it| *it),
                renaming: self.settle(next.as_mut(), live, effects.drawn)?,
                next,
                observed: effects.observed,
            })),
        }
    }

    fn branches(&self, scene: &mut Box<Scene>, state: &S, call: &Call) -> Branches<S> {
        let (live, mut branches) = (scene.live.clone(), Vec::new());
        let panic = scene.enter(true, || {
            self.rule(call.operation).run(self, state, &call.request, &mut |outcome, effects| {
                let effects = effects.unwrap_or_default();
                if effects.refuted.is_some() {
                    return;
                }
                let branch = outcome.and_then(|it| self.branch(call.operation, it, effects, &live));
                branches.extend(branch.transpose());
            });
            Ok(())
        });
        branches.extend(panic.err().map(Err));
        branches
    }

    fn check_names(&self) -> Result<(), Fault> {
        let signature = self.signature();
        let lists: [(&str, Vec<&Text>); 3] = [
            ("operation or action", signature.operations.iter().map(|it| &it.name).collect()),
            ("property", signature.properties.iter().map(|it| &it.name).collect()),
            ("token", signature.tokens.iter().map(|it| &it.name).collect()),
        ];
        for (kind, mut names) in lists {
            names.sort();
            if let Some([name, _]) = names.array_windows().find(|[a, b]| a == b) {
                return Err(Fault::error(format!("the {kind} `{name}` is declared twice")));
            }
        }
        Ok(())
    }
}

impl<S: Data> Model for Spec<S> {
    type State = S;

    fn signature(&self) -> &Signature {
        self.signature.get_or_init(|| {
            let tokens = &self.token_names;
            let fields = self.fields().unwrap_or_else(|| vec![(LONE_VARIABLE, &self.state_type)]);
            let variables = fields.into_iter().map(|(name, field)| Variable {
                name: name.into(),
                type_name: field.to_string(),
                shape: field.shape(tokens),
            });
            Signature {
                name: self.name.clone(),
                operations: self.rules.iter().map(|rule| rule.declaration(tokens)).collect(),
                properties: self.properties.iter().map(|(property, _)| property.clone()).collect(),
                variables: variables.collect(),
                tokens: self.tokens.clone(),
            }
        })
    }

    fn initial(&self) -> Result<Vec<S>, Fault> {
        self.check_names()?;
        self.declared_state()?;
        Ok(self.start.clone().map_or_else(|| self.initial.clone(), |state| vec![state]))
    }

    fn start_from(&mut self, state: S) {
        self.start = Some(state);
    }

    fn declared_state(&self) -> Result<S, Fault> {
        self.initial.first().cloned().ok_or_else(|| Fault::error("there is no initial state"))
    }

    fn calls(&self, state: &S, operation: OperationId) -> Result<Vec<Call>, Fault> {
        let requests =
            self.scene(state)?.enter(true, || self.rule(operation).domain(self, state))?;
        Ok(requests.into_iter().map(|request| Call { operation, request }).collect())
    }

    fn step(&self, state: &S, call: &Call, seen: Option<&Json>) -> Branches<S> {
        let mut scene = match self.scene(state) {
            Ok(scene) => scene,
            Err(fault) => return vec![Err(fault)],
        };
        // Few steps observe, so the response is copied in only for a second run of those that do.
        let branches = self.branches(&mut scene, state, call);
        if !scene.wants_response || seen.is_none() {
            return branches;
        }
        scene.seen = seen.cloned();
        self.branches(&mut scene, state, call)
    }

    fn dead_ends(&self, state: &S, call: &Call, seen: Option<&Json>) -> Vec<DeadEnd> {
        let (Ok(mut scene), mut dead_ends) = (self.scene(state), Vec::new()) else {
            return Vec::new();
        };
        scene.seen = seen.cloned();
        // `step` reports any panic.
        _ = scene.enter(false, || {
            self.rule(call.operation).run(self, state, &call.request, &mut |outcome, effects| {
                if let Some(refuted) = effects.and_then(|effects| effects.refuted) {
                    dead_ends.push(*refuted);
                } else if let Ok(Outcome { ending: Ending::Impossible, location, .. }) = outcome {
                    let message = "a `require!` or `choose!` fails".into();
                    dead_ends.push(DeadEnd::Blocked(message, *panics::place(location)));
                }
            });
            Ok(())
        });
        dead_ends
    }

    fn steps_any_request(&self) -> bool {
        true
    }

    fn test(&self, state: &S, predicate: Predicate) -> Result<bool, Fault> {
        self.scene(state)?.enter(true, || self.decide(state, predicate))
    }

    fn read_request(
        &self,
        operation: OperationId,
        request: &Json,
        token: &mut dyn FnMut(TokenType, &Json) -> Json,
    ) -> Result<Call, BadValue> {
        Ok(Call { operation, request: self.rule(operation).canonical(self, request, token)? })
    }

    fn state_to_json(&self, state: &S) -> Json {
        let (name, value) = match data::to_json(state, &self.token_names, self.signature()) {
            Ok(object @ Json::Object(_)) if self.fields().is_some() => return object,
            Ok(value) => (LONE_VARIABLE, value),
            Err(error) => ("$error", error.to_string().into()),
        };
        Object::from_iter([(name, value)]).into()
    }

    fn state_from_json(&self, json: &Json) -> Result<S, BadValue> {
        let mut state = match self.fields() {
            Some(_) => data::from_json(json, self.signature())?,
            None => {
                data::from_json(json.get(LONE_VARIABLE).unwrap_or(&Json::Null), self.signature())
                    .map_err(|error| BadValue {
                        path: format!("/{LONE_VARIABLE}{}", error.path),
                        ..error
                    })?
            }
        };
        if !self.tokens.is_empty() {
            self.renumber(&mut state).map_err(data::bad)?;
        }
        Ok(state)
    }

    fn partition(&self, call: &Call) -> Option<Json> {
        let key = || Ok(self.rule(call.operation).partition(self, &call.request));
        Scene::blank().enter(true, key).ok()?
    }

    fn expression(&self, source: &str) -> Result<Expression<'_, S>, String> {
        self.compile(source)
    }

    fn packing(&self) -> Box<dyn Packing<S> + '_> {
        Box::new(SpecPacking::new(self))
    }
}
