//! `when` conditions. The only module that knows the CEL crate.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use cel::{Context, Env, ExecutionError, Program, Value, extensions};

use crate::domain::{
    call::{Effect, Risk},
    json::Json,
    text::excerpt,
};

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    env.add_extension(extensions::strings).expect("the extension adds only new names");
    Arc::new(env)
});

#[derive(Debug)]
pub struct Condition {
    program: Program,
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
        let program = ENV.compile(source).map_err(|errors| {
            let first = errors.errors.first().map(|error| excerpt(&error.msg, 200));
            format!("not valid CEL: {}", first.unwrap_or_default())
        })?;
        Ok(Self { program })
    }

    /// The error is a phrase that quotes no argument value.
    pub fn holds(&self, scope: &Scope) -> Result<bool, String> {
        match self.program.execute(&scope.0) {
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
