//! A contract as a [`Model`].

use super::eval::{close_gaps, to_pattern};
use super::ir::{Expr, Parameter, Property};
use super::json::Reader;
use super::pack::ContractPacking;
use super::partition::Partition;
use super::types::Type;
use super::value::{State, Value};
use super::{Contract, checker};
use crate::model::packing::Packing;
use crate::model::{
    BadValue, Branches, Call, DeadEnd, Edit, Expression, Fault, FaultKind, Model, OperationId,
    Predicate, Signature,
};
use crate::pattern::Pattern;
use crate::value::{Json, Text, Token, TokenType};

impl Model for Contract {
    type State = State;

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn initial(&self) -> Result<Vec<State>, Fault> {
        if let Some(start) = &self.start {
            return Ok(vec![start.clone()]);
        }
        let declared = self.declared_state()?;
        let Some(init) = &self.program.init else { return Ok(vec![declared]) };
        let mut states = Vec::new();
        self.program.run(init, &declared.0, &[], None, &mut (), |(), branch| match branch {
            Ok(branch) => states.push(Ok(branch.next.unwrap_or_else(|| declared.clone()))),
            Err(fault) if fault.kind == FaultKind::Assumption => {}
            Err(fault) => states.push(Err(fault)),
        });
        if states.is_empty() {
            let place = Some(Box::new(self.program.sources.place(init.body.span)));
            return Err(Fault { place, ..Fault::error("`init` has no branch") });
        }
        let mut states = states.into_iter().collect::<Result<Vec<_>, _>>()?;
        let mut seen = std::collections::HashSet::new();
        states.retain(|state| seen.insert(state.clone()));
        Ok(states)
    }

    fn start_from(&mut self, state: State) {
        self.start = Some(state);
    }

    fn calls(&self, state: &State, operation: OperationId) -> Result<Vec<Call>, Fault> {
        let index = operation.0 as usize;
        let list = || {
            let tuples = self.program.domain(self.parameters(operation), &state.0, &mut ())?;
            Ok(tuples.iter().map(|arguments| self.call(operation, arguments)).collect())
        };
        if self.program.routines[index].has_constant_domain {
            return self.constant_calls[index].get_or_init(list).clone();
        }
        list()
    }

    fn step(&self, state: &State, call: &Call, seen: Option<&Json>) -> Branches<State> {
        let arguments = match self.arguments(call) {
            Ok(arguments) => arguments,
            Err(bad) => return vec![Err(Fault::error(format!("the request is invalid: {bad}")))],
        };
        let routine = &self.program.routines[call.operation.0 as usize];
        let mut branches = Vec::with_capacity(1);
        self.program.run(routine, &state.0, &arguments, seen, &mut (), |(), branch| {
            branches.push(branch);
        });
        branches
    }

    fn dead_ends(&self, state: &State, call: &Call, seen: Option<&Json>) -> Vec<DeadEnd> {
        let routine = &self.program.routines[call.operation.0 as usize];
        let arguments = self.arguments(call);
        arguments.map_or(Vec::new(), |it| self.program.dead_ends(routine, &state.0, &it, seen))
    }

    fn steps_any_request(&self) -> bool {
        true
    }

    fn test(&self, state: &State, predicate: Predicate) -> Result<bool, Fault> {
        let (expr, arguments) = self.predicate(predicate);
        self.program.test(expr, &state.0, arguments, &mut ())
    }

    fn read_request(
        &self,
        operation: OperationId,
        request: &Json,
        token: &mut dyn FnMut(TokenType, &Json) -> Json,
    ) -> Result<Call, BadValue> {
        // What `token` returns need not be a rank. Such a value waits here, and a rank that no
        // state can reach holds its place.
        const FIRST_STAND_IN: i32 = 1 << 30;
        let mut stand_ins: Vec<Json> = Vec::new();
        let mut replace = |of, json: &Json, is_key| {
            let key = if is_key { Some(self.key_as_token(of, json.as_str()?)) } else { None };
            let json = token(of, key.as_ref().unwrap_or(json));
            let ranked = self.ranked_token(of, &json, false).filter(|t| t.rank < FIRST_STAND_IN);
            ranked.or_else(|| {
                let index =
                    stand_ins.iter().position(|known| *known == json).unwrap_or_else(|| {
                        stand_ins.push(json);
                        stand_ins.len() - 1
                    });
                Some(Token { of, rank: FIRST_STAND_IN + index as i32 })
            })
        };
        let parameters = self.parameters(operation);
        let arguments = read_arguments(parameters, request, &mut Reader::new(&mut replace))?;
        let stand_in = |token: Token| {
            let index = usize::try_from(token.rank.checked_sub(FIRST_STAND_IN)?).ok()?;
            Some(stand_ins[index].clone())
        };
        Ok(Call { operation, request: write_arguments(parameters, &arguments, &stand_in) })
    }

    fn state_to_json(&self, state: &State) -> Json {
        let variables = self.program.variables.iter().zip(&state.0);
        Json::Object(variables.map(|(v, value)| (v.name.clone(), value.to_json(&v.ty))).collect())
    }

    fn state_patterns(&self, state: &State) -> Vec<(Text, Pattern)> {
        let variables = self.program.variables.iter().zip(&state.0);
        variables.map(|(v, value)| (v.name.clone(), to_pattern(value, &v.ty))).collect()
    }

    fn state_from_json(&self, json: &Json) -> Result<State, BadValue> {
        let variables = self.program.variables.iter().map(|v| (v.name.as_str(), &v.ty));
        let mut token = |of, json: &Json, is_key| self.ranked_token(of, json, is_key);
        let mut values = Vec::new();
        Reader::new(&mut token).fields(json, variables, |value| values.push(value))?;
        close_gaps(&self.program, &mut values);
        Ok(State(values.into()))
    }

    fn partition(&self, call: &Call) -> Option<Json> {
        let partition = self.partition.get_or_init(|| Partition::of(self));
        partition.key(call).filter(|_| partition.can_split)
    }

    fn locality(&self, call: &Call) -> Option<Json> {
        self.partition.get_or_init(|| Partition::of(self)).key(call)
    }

    fn explain(&self, state: &State, predicate: Predicate) -> Vec<(String, Json)> {
        let (expr, arguments) = self.predicate(predicate);
        self.program.explain(expr, &state.0, arguments)
    }

    fn declared_state(&self) -> Result<State, Fault> {
        Ok(State(self.program.variables.iter().map(|v| v.initial.clone()).collect()))
    }

    fn edits(&self, before: &State, after: &State) -> Vec<Edit> {
        let mut edits = Vec::new();
        for (variable, declared) in self.program.variables.iter().enumerate() {
            let (old, new) = (&before.0[variable], &after.0[variable]);
            if let Type::Map(key_type, value_type) = &declared.ty {
                let changes = old.as_table().changes(new.as_table());
                edits.extend(changes.into_iter().map(|(key, value)| {
                    let key = key.to_json(key_type);
                    let key = if key_type.is_object_key() { key.to_key().into() } else { key };
                    let value = value.map(|value| value.to_json(value_type));
                    Edit { variable, partition: Some(key), value }
                }));
            } else if old != new {
                edits.push(Edit {
                    variable,
                    partition: None,
                    value: Some(new.to_json(&declared.ty)),
                });
            }
        }
        edits
    }

    fn packing(&self) -> Box<dyn Packing<State> + '_> {
        Box::new(ContractPacking::new(self))
    }

    fn expression(&self, source: &str) -> Result<Expression<'_, State>, String> {
        let (program, expr) = checker::check_view(self, source).map_err(|e| e.to_string())?;
        Ok(Box::new(move |state| {
            program.evaluate(&expr, &state.0, &[], &mut ()).map(|value| value.to_json(&expr.ty))
        }))
    }
}

impl Contract {
    /// The call of `operation` with these arguments.
    pub(crate) fn call(&self, operation: OperationId, arguments: &[Value]) -> Call {
        let request = write_arguments(self.parameters(operation), arguments, &|_| None);
        Call { operation, request }
    }

    /// The inverse of [`call`](Self::call).
    pub(crate) fn arguments(&self, call: &Call) -> Result<Vec<Value>, BadValue> {
        let mut token = |of, json: &Json, is_key| self.ranked_token(of, json, is_key);
        read_arguments(self.parameters(call.operation), &call.request, &mut Reader::new(&mut token))
    }

    /// The expression that decides `predicate`, and the values of its first locals.
    pub(crate) fn predicate(&self, predicate: Predicate) -> (&Expr, &[Value]) {
        let (index, instance) = match predicate {
            Predicate::Bound => return (&self.program.bound, &[]),
            Predicate::Terminal => return (&self.program.terminal, &[]),
            Predicate::Property(index) => (index, 0),
            Predicate::Trigger(index, instance) | Predicate::Goal(index, instance) => {
                (index, instance)
            }
        };
        match &self.program.properties[index] {
            Property::State(body) => (body, &[]),
            Property::LeadsTo { trigger, goal, instances } => {
                let is_goal = matches!(predicate, Predicate::Goal(..));
                (if is_goal { goal } else { trigger }, &instances[instance])
            }
        }
    }

    fn parameters(&self, operation: OperationId) -> &[Parameter] {
        &self.program.routines[operation.0 as usize].parameters
    }

    /// The token of type `of` that `json` names by its rank.
    fn ranked_token(&self, of: TokenType, json: &Json, is_key: bool) -> Option<Token> {
        let label = if is_key { json.as_str() } else { json.token_label() }?;
        self.signature.token_from_label(label).filter(|token| token.of == of)
    }

    /// The value that an object's key stands for, where the keys are tokens.
    fn key_as_token(&self, of: TokenType, key: &str) -> Json {
        let declaration = self.signature.token(of);
        if key.split_once('#').is_some_and(|(name, _)| name == declaration.name) {
            return Json::token(key);
        }
        let number = declaration.never_issued.as_int().and_then(|_| key.parse().ok());
        number.map_or_else(|| key.into(), Json::Int)
    }
}

fn read_arguments(
    parameters: &[Parameter],
    request: &Json,
    reader: &mut Reader,
) -> Result<Vec<Value>, BadValue> {
    let empty = Json::Object(Default::default());
    let request = if matches!(request, Json::Null) { &empty } else { request };
    let mut arguments = Vec::with_capacity(parameters.len());
    let fields = parameters.iter().map(|p| (p.name.as_str(), &p.ty));
    reader.fields(request, fields, |value| arguments.push(value)).map(|()| arguments)
}

pub(super) fn write_arguments(
    parameters: &[Parameter],
    arguments: &[Value],
    stand_in: &dyn Fn(Token) -> Option<Json>,
) -> Json {
    let fields = parameters.iter().zip(arguments);
    Json::Object(fields.map(|(p, v)| (p.name.clone(), v.to_json_with(&p.ty, stand_in))).collect())
}
