//! `when` conditions. The only module that knows the CEL crate.

mod cost;
mod names;
#[cfg(test)]
mod tests;
mod tree;

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
    thread,
};

use cel::{Context, Env, ExecutionError, IdedExpr, Value, extensions};

use crate::domain::{
    call::{Effect, Risk},
    json::Json,
    text::excerpt,
};

const MAX_BYTES: usize = 4096;
const MAX_NESTING: u16 = 16;
/// Unoptimised, the parser needs more for those levels than an ordinary thread has.
const PARSER_STACK_BYTES: usize = 16 << 20;

/// What [`Scope::new`] defines.
const VARIABLES: &[&str] = &[
    "args",
    "annotations",
    "tool",
    "agent",
    "tenant",
    "requested_by",
    "effect",
    "risk",
    "LOW",
    "MEDIUM",
    "HIGH",
    "CRITICAL",
];

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.add_extension(extensions::strings).expect("the extension adds only new names");
    cost::declare(&mut env);
    Arc::new(env)
});

#[derive(Debug)]
pub struct Condition {
    pub source: String,
    metered: IdedExpr,
}

/// What a condition can read.
pub struct Facts<'a> {
    pub args: &'a Json,
    pub annotations: Option<&'a Json>,
    pub tool: &'a str,
    pub agent: &'a str,
    pub tenant: Option<&'a str>,
    pub requested_by: Option<&'a str>,
    pub effect: Effect,
    pub risk: Risk,
}

/// Facts converted once, for any number of conditions.
pub struct Scope(Context<'static, 'static>);

impl Scope {
    pub fn new(facts: &Facts) -> Self {
        let mut context = Context::with_env(ENV.clone());
        let nothing = Json::Object(Vec::new());
        context.add_variable_from_value("args", to_cel(facts.args));
        context
            .add_variable_from_value("annotations", to_cel(facts.annotations.unwrap_or(&nothing)));
        context.add_variable_from_value("tool", facts.tool);
        context.add_variable_from_value("agent", facts.agent);
        context.add_variable_from_value("tenant", facts.tenant.unwrap_or_default());
        context.add_variable_from_value("requested_by", facts.requested_by.unwrap_or_default());
        context.add_variable_from_value("effect", facts.effect.as_str());
        context.add_variable_from_value("risk", facts.risk as i64);
        for &risk in Risk::ALL {
            context.add_variable_from_value(risk.as_str().to_uppercase(), risk as i64);
        }
        Self(context)
    }
}

impl Condition {
    pub fn compile(source: &str) -> Result<Self, String> {
        Self::compile_over(source, VARIABLES)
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
        cost::meter(&mut tree)?;
        Ok(Self { source: source.to_owned(), metered: tree })
    }

    /// The error is a phrase that quotes no argument value.
    pub fn holds(&self, scope: &Scope) -> Result<bool, String> {
        let result = cost::within_budget(|| Value::resolve(&self.metered, &scope.0));
        match result.ok_or_else(|| format!("it takes over {} steps", cost::MAX_STEPS))? {
            Ok(Value::Bool(holds)) => Ok(holds),
            Ok(_) => Err("it gave neither true nor false".to_owned()),
            Err(ExecutionError::NoSuchKey(key)) => Err(format!("\"{key}\" is missing")),
            Err(ExecutionError::UndeclaredReference(name)) => Err(format!("{name} is not defined")),
            Err(ExecutionError::Overflow(..)) => Err("a number is too large".to_owned()),
            Err(ExecutionError::IndexOutOfBounds(_)) => Err("a list is too short".to_owned()),
            Err(ExecutionError::DivisionByZero(_) | ExecutionError::RemainderByZero(_)) => {
                Err("it divides by zero".to_owned())
            }
            Err(_) => Err("a value has the wrong type".to_owned()),
        }
    }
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

fn to_cel(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(value) => Value::Bool(*value),
        // `int` comes first: CEL has no arithmetic between `uint` and a literal such as 2.
        Json::Number(digits) => (digits.parse().map(Value::Int))
            .or_else(|_| digits.parse().map(Value::UInt))
            .unwrap_or_else(|_| Value::Float(digits.parse().expect("JSON numbers parse as f64"))),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::List(Arc::new(items.iter().map(to_cel).collect())),
        Json::Object(members) => {
            let entries = members.iter().map(|(key, value)| (key.clone(), to_cel(value)));
            entries.collect::<HashMap<_, _>>().into()
        }
    }
}
