//! `when` conditions. The only module that knows the CEL crate.

#![expect(
    clippy::wildcard_enum_match_arm,
    reason = "CEL's enums are large, and belong to another crate"
)]

mod cost;
mod names;
mod numbers;
mod operators;
mod patterns;
mod reads;
#[cfg(test)]
mod tests;
mod totals;
mod tree;

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, LazyLock},
    thread,
};

use cel::{
    Context, Env, ExecutionError, IdedExpr, Value,
    common::{
        ast::Expr,
        types::{CelBool, CelList, CelMap, CelNull, CelString},
        value::Val,
    },
    extensions,
};

pub use self::{cost::Budget, totals::Thresholds};
use self::{
    patterns::Patterns,
    reads::{MAX_VALUES, Reads},
    totals::TOTALS,
};
use crate::model::domain::{
    amount::Amount,
    call::{Effect, Risk},
    json::Json,
    text::{excerpt, folded},
    time::Timestamp,
};
use crate::model::facts::{Facts, LazyFacts, ParsedKeys, programs::Programs};

const MAX_BYTES: usize = 4096;
const MAX_NESTING: u16 = 16;
/// In a debug build, the parser needs more stack for that nesting than an ordinary thread has.
const PARSER_STACK_BYTES: usize = 16 << 20;

const FACTS: &str = "facts";

/// The variables that [`Scope::new`] defines.
const VARIABLES: &[&str] = &[
    "args",
    "annotations",
    "tool",
    "agent",
    "tenant",
    "requested_by",
    "effect",
    "risk",
    "now",
    FACTS,
    TOTALS,
    "LOW",
    "MEDIUM",
    "HIGH",
    "CRITICAL",
];

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.add_extension(extensions::strings).expect("the extension adds only new names");
    cost::declare(&mut env);
    patterns::declare(&mut env);
    operators::declare(&mut env);
    Arc::new(env)
});

#[derive(Debug)]
pub struct Condition {
    pub source: String,
    metered: IdedExpr,
    patterns: Patterns,
    reads: Reads,
    pub totals: Thresholds,
    pub has_loop: bool,
}

/// The value of each total for one call, or why it has none.
pub type Totals = BTreeMap<String, Result<Amount, String>>;

/// What a condition can read.
#[derive(Clone, Copy)]
pub struct Variables<'a> {
    pub args: &'a Json,
    pub annotations: Option<&'a Json>,
    pub tool: &'a str,
    pub agent: &'a str,
    pub tenant: Option<&'a str>,
    pub requested_by: Option<&'a str>,
    pub effect: Effect,
    pub risk: Risk,
    pub now: Timestamp,
    pub totals: &'a Totals,
    pub facts: (&'a LazyFacts, &'a ParsedKeys, &'a Programs),
    pub budget: &'a Budget,
}

impl<'a> Variables<'a> {
    pub fn facts(&self) -> &'a Facts {
        let (facts, keys, programs) = self.facts;
        facts.get(keys, programs, self.args)
    }
}

/// The variables that one condition reads, converted to CEL values.
pub struct Scope<'a> {
    context: Context<'static, 'static>,
    reads: &'a Reads,
    budget: &'a Budget,
    /// Why the condition fails without being evaluated.
    fault: Option<String>,
}

impl<'a> Scope<'a> {
    pub fn new(condition: &'a Condition, variables: &Variables<'a>) -> Self {
        let mut scope = Self::of_risk_levels(condition, variables.budget);
        scope.set_json("args", variables.args);
        scope.set_json("annotations", variables.annotations.unwrap_or(&Json::Object(Vec::new())));
        scope.set_text("tool", variables.tool);
        scope.set_text("agent", variables.agent);
        scope.set_text("tenant", variables.tenant.unwrap_or_default());
        scope.set_text("requested_by", variables.requested_by.unwrap_or_default());
        scope.set_text("effect", variables.effect.as_str());
        scope.set_number("risk", variables.risk as i64);
        scope.set_time("now", variables.now);
        if condition.reads_facts() {
            let (facts, keys, programs) = variables.facts;
            scope.set_json(FACTS, facts.json(keys, programs, variables.args));
        }
        scope.set_totals(&condition.totals, variables.totals);
        scope
    }

    fn set_totals(&mut self, read: &Thresholds, totals: &Totals) {
        let mut members = Vec::new();
        for name in read.keys() {
            match totals.get(name) {
                Some(Ok(amount)) => members.push((name.clone(), Json::Number(amount.to_string()))),
                Some(Err(cause)) => self.fault = Some(format!("{TOTALS}.{name} {cause}")),
                None => self.fault = Some(format!("{TOTALS}.{name} is not known")),
            }
        }
        self.set_json(TOTALS, &Json::Object(members));
    }

    /// Holds only `LOW` to `CRITICAL`.
    pub fn of_risk_levels(Condition { reads, .. }: &'a Condition, budget: &'a Budget) -> Self {
        let mut scope =
            Self { context: Context::with_env(ENV.clone()), reads, budget, fault: None };
        for (name, &risk) in ["LOW", "MEDIUM", "HIGH", "CRITICAL"].into_iter().zip(Risk::ALL) {
            scope.set_number(name, risk as i64);
        }
        scope
    }

    pub fn set_json(&mut self, name: &str, object: &Json) {
        let Some(read) = self.reads.members(name, object) else { return };
        let values: usize = read.iter().map(|(_, value)| value.count_values()).sum();
        if values > MAX_VALUES {
            self.fault = Some(format!("it reads over {MAX_VALUES} values"));
        } else if values as u64 > self.budget.allowance() {
            self.fault = Some(Budget::used_up());
        } else {
            self.budget.pay(values as u64);
            self.context.add_variable_as_val(name, to_map(read));
        }
    }

    pub fn set_text(&mut self, name: &str, text: &str) {
        self.set(name, text);
    }

    pub fn set_number(&mut self, name: &str, number: i64) {
        self.set(name, number);
    }

    pub fn set_time(&mut self, name: &str, time: Timestamp) {
        self.set(name, Value::Timestamp(time.date_time().fixed_offset()));
    }

    fn set(&mut self, name: &str, value: impl Into<Value>) {
        if self.reads.uses(name) {
            self.context.add_variable_from_value(name, value.into());
        }
    }
}

impl Condition {
    pub fn compile(source: &str) -> Result<Self, String> {
        Self::compile_over(source, VARIABLES)
    }

    /// For the parts of a total, which cannot read a total.
    pub fn compile_without_totals(source: &str) -> Result<Self, String> {
        let variables = VARIABLES.iter().copied().filter(|name| *name != TOTALS);
        Self::compile_over(source, &Vec::from_iter(variables))
    }

    /// Refuses a condition that reads anything but `variables`.
    pub fn compile_over(source: &str, variables: &[&str]) -> Result<Self, String> {
        if source.len() > MAX_BYTES {
            return Err(format!("longer than {MAX_BYTES} bytes; split it between rules"));
        }
        let mut tree = thread::scope(|scope| {
            let parser = thread::Builder::new().stack_size(PARSER_STACK_BYTES);
            let parsing = parser.spawn_scoped(scope, || parse(source));
            let parsing = parsing.map_err(|error| format!("cannot start the parser: {error}"))?;
            parsing.join().map_err(|_| "not valid CEL".to_owned())?
        })?;
        names::check(&mut tree, variables)?;
        let mut reads = Reads::default();
        reads.add(&mut tree);
        if let Some(name) = reads.keys_of(FACTS).find(|it| !names::is_among(Facts::NAMES, it)) {
            return Err(names::unknown("fact", name, Facts::NAMES.split(' ')));
        }
        let mut totals = Thresholds::new();
        totals::find(&mut tree, &mut totals)?;
        let has_loop = tree::has_loop(&mut tree);
        cost::meter(&mut tree)?;
        let patterns = Patterns::take_from(&mut tree);
        operators::rewrite(&mut tree);
        Ok(Self { source: source.to_owned(), metered: tree, patterns, reads, totals, has_loop })
    }

    /// Whether it gives the same result for every call of one tool by one agent.
    pub fn reads_only_the_tool(&self) -> bool {
        let is_fixed =
            |name: &str| ["tool", "agent", "effect", "risk", "annotations"].contains(&name);
        VARIABLES.iter().all(|name| is_fixed(name) || !self.reads.uses(name))
    }

    pub fn reads_facts(&self) -> bool {
        self.reads.uses(FACTS)
    }

    /// The error is a phrase that quotes no argument value.
    pub fn holds(&self, scope: &Scope) -> Result<bool, String> {
        match self.value(scope)? {
            Value::Bool(holds) => Ok(holds),
            _ => Err("it gave neither true nor false".to_owned()),
        }
    }

    /// Evaluates a total's `sum`.
    pub fn amount(&self, scope: &Scope) -> Result<Amount, String> {
        let amount = digits(&self.value(scope)?).and_then(|digits| digits.parse::<Amount>().ok());
        match amount {
            Some(amount) if amount.is_negative() => Err("it is negative".to_owned()),
            Some(amount) => Ok(amount),
            None => Err("it is not a number".to_owned()),
        }
    }

    /// Evaluates a total's `per`, to texts that are equal for every spelling of the same value.
    pub fn key(&self, scope: &Scope) -> Result<Vec<String>, String> {
        let text = |value: &Value| match value {
            Value::String(text) => Ok(folded(text.trim())),
            Value::Bool(truth) => Ok(truth.to_string()),
            // Its last digits are lost, so two customers could pass for one.
            Value::Float(number) if number.abs() >= 1e15 => Err("a number is too large".to_owned()),
            _ => digits(value).ok_or_else(|| "it is neither a text nor a number".to_owned()),
        };
        match self.value(scope)? {
            Value::List(parts) => parts.iter().map(text).collect(),
            value => Ok(vec![text(&value)?]),
        }
    }

    fn value(&self, scope: &Scope) -> Result<Value, String> {
        if let Some(fault) = &scope.fault {
            return Err(fault.clone());
        }
        match self.evaluate(scope, || Value::resolve(&self.metered, &scope.context))? {
            Ok(value) => Ok(value),
            // In `limits[args.pin]`, the missing key is an argument's value.
            Err(ExecutionError::NoSuchKey(key)) if !self.source.contains(key.as_str()) => {
                Err("a key that it looks up is missing".to_owned())
            }
            Err(ExecutionError::NoSuchKey(key)) => Err(format!("\"{key}\" is missing")),
            Err(ExecutionError::UndeclaredReference(name)) => Err(format!("{name} is not defined")),
            Err(ExecutionError::Overflow(..)) => Err("a number is too large".to_owned()),
            Err(ExecutionError::IndexOutOfBounds(_)) => Err("a list is too short".to_owned()),
            Err(ExecutionError::DivisionByZero(_) | ExecutionError::RemainderByZero(_)) => {
                Err("it divides by zero".to_owned())
            }
            Err(ExecutionError::FunctionError { function, message })
                if function == operators::AMBIGUOUS =>
            {
                Err(message)
            }
            Err(_) => Err("a value has the wrong type".to_owned()),
        }
    }

    /// Whether the condition fails, and only because the scope lacks something that it reads.
    pub fn only_lacks_values(&self, scope: &Scope) -> bool {
        scope.fault.is_none()
            && self.evaluate(scope, || only_lacks_values(&self.metered, scope)) == Ok(Some(true))
    }

    /// Fails if the evaluation ran out of steps.
    fn evaluate<T>(&self, scope: &Scope, steps: impl FnOnce() -> T) -> Result<T, String> {
        self.patterns.with_compiled(|| scope.budget.run(steps))
    }
}

fn digits(value: &Value) -> Option<String> {
    match value {
        Value::Int(int) => Some(int.to_string()),
        Value::UInt(uint) => Some(uint.to_string()),
        // A double prints as the shortest digits that read back as it, which are those that were sent.
        Value::Float(double) => Some(double.to_string()),
        _ => None,
    }
}

/// Whether the expression fails only for missing values, or `None` if it does not fail. CEL reports
/// just one failure, so each operand is checked: a missing key could hide a wrong type.
fn only_lacks_values(node: &IdedExpr, scope: &Scope) -> Option<bool> {
    let failure = Value::resolve(node, &scope.context).err()?;
    if !matches!(failure, ExecutionError::NoSuchKey(_) | ExecutionError::UndeclaredReference(_)) {
        return Some(false);
    }
    let is_harmless = |operand: &IdedExpr| only_lacks_values(operand, scope) != Some(false);
    Some(match &node.expr {
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).all(is_harmless),
        Expr::List(list) => list.elements.iter().all(is_harmless),
        Expr::Select(select) => is_harmless(&select.operand),
        // One item's missing key says nothing of the other items.
        Expr::Comprehension(each) => only_lacks_values(&each.iter_range, scope) == Some(true),
        other => matches!(other, Expr::Ident(_)),
    })
}

fn parse(source: &str) -> Result<IdedExpr, String> {
    ENV.parser().max_recursion_depth(MAX_NESTING).parse(source).map_err(|errors| {
        if errors.errors.iter().any(|error| error.msg.contains("Recursion limit")) {
            return format!("nested deeper than {MAX_NESTING} levels");
        }
        let first = errors.errors.first().map(|error| excerpt(&error.msg, 200));
        format!("not valid CEL: {}", first.unwrap_or_default())
    })
}

fn to_cel(json: &Json) -> Box<dyn Val> {
    match json {
        Json::Null => Box::new(CelNull),
        Json::Bool(value) => Box::new(CelBool::from(*value)),
        Json::Number(digits) => numbers::from_json(digits),
        Json::String(text) => Box::new(CelString::from(text.clone())),
        Json::Array(items) => Box::new(CelList::from(Vec::from_iter(items.iter().map(to_cel)))),
        Json::Object(members) => to_map(members),
    }
}

fn to_map<'a>(members: impl IntoIterator<Item = &'a (String, Json)>) -> Box<dyn Val> {
    let entries = members.into_iter().map(|(key, value)| (key.clone().into(), to_cel(value)));
    Box::new(CelMap::from(HashMap::from_iter(entries)))
}
