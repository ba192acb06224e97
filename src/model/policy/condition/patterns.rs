//! Compiles the patterns of `matches` once. The CEL crate would do so for every call.

use std::{cell::RefCell, sync::Arc};

use cel::{
    Env, ExecutionError, IdedExpr,
    common::{
        ast::{Expr, LiteralValue},
        types::{CelBool, CelInt, CelString, INT_TYPE, STRING_TYPE},
        value::CowVal,
    },
};
use regex::{Regex, RegexBuilder};

use super::tree::operands;

/// A condition cannot call this function, because `@` is not valid in a CEL name.
const MATCHES: &str = "@matches";
/// A larger pattern is left to the crate, so that one condition cannot hold much memory.
const MAX_KEPT_BYTES: usize = 128 << 10;

thread_local! {
    /// This is thread-local because a CEL function cannot carry state, and an evaluation stays on
    /// one thread.
    static CURRENT: RefCell<Patterns> = RefCell::default();
}

#[derive(Debug, Clone, Default)]
pub struct Patterns(Arc<[Regex]>);

impl Patterns {
    /// Compiles the patterns, and replaces each in the tree with its index.
    pub fn take_from(tree: &mut IdedExpr) -> Self {
        let mut kept = Vec::new();
        take(tree, &mut kept);
        Self(kept.into())
    }

    pub fn with_compiled<T>(&self, evaluate: impl FnOnce() -> T) -> T {
        CURRENT.set(self.clone());
        let result = evaluate();
        CURRENT.take();
        result
    }
}

pub fn declare(env: &mut Env) {
    env.add_overload(MATCHES, MATCHES, vec![STRING_TYPE, INT_TYPE], matches).expect("a new name");
}

fn take(node: &mut IdedExpr, kept: &mut Vec<Regex>) {
    operands(node).into_iter().for_each(|operand| take(operand, kept));
    if let Expr::Call(call) = &mut node.expr
        && call.func_name == "matches"
        && let Some(IdedExpr { expr: Expr::Literal(last), .. }) = call.args.last_mut()
        && let LiteralValue::String(pattern) = last
        && let Ok(regex) = RegexBuilder::new(pattern.inner()).size_limit(MAX_KEPT_BYTES).build()
    {
        *last = LiteralValue::Int((kept.len() as i64).into());
        kept.push(regex);
        call.func_name = MATCHES.to_owned();
        call.args.splice(..0, call.target.take().map(|text| *text));
    }
}

fn matches<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let found = CURRENT.with_borrow(|Patterns(kept)| {
        let regex = kept.get(*args[1].downcast_ref::<CelInt>()?.inner() as usize)?;
        Some(regex.is_match(args[0].downcast_ref::<CelString>()?.inner()))
    });
    let found = found.ok_or_else(|| ExecutionError::function_error(MATCHES, "no such pattern"))?;
    Ok(CowVal::owned(CelBool::from(found)))
}
