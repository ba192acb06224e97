//! Bounds the work of one evaluation and of one request, whatever arguments an agent sends.
//!
//! The CEL crate cannot count its work, so each value that a condition reads or makes is passed
//! through a function that counts steps for it. A loop is charged for all iterations before it
//! starts.

use std::{
    cell::Cell,
    mem,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use cel::{
    Env, ExecutionError, IdedExpr,
    common::{
        ast::{CallExpr, Expr, LiteralValue, operators},
        types::{CelBytes, CelInt, CelList, CelMap, CelOptional, CelString, DYN_TYPE, INT_TYPE},
        value::{CowVal, Val},
    },
};

use super::{names::is_operator, tree::operands};

pub const MAX_STEPS: u64 = 1_000_000;
pub const MAX_STEPS_PER_REQUEST: u64 = 5_000_000;
/// An evaluation takes this many steps without drawing on its request's. So a plain condition never
/// fails for the sake of a costly one, however many rules there are.
const FREE_STEPS: u64 = 2_000;
pub const BYTES_PER_STEP: u64 = 16;
/// `matches` may have to compile its pattern.
const STEPS_PER_PATTERN: u64 = 500;

/// A condition cannot call this function, because `@` is not valid in a CEL name.
const PAY: &str = "@pay";

thread_local! {
    /// This is thread-local because a CEL function cannot carry state, and an evaluation stays on
    /// one thread.
    static SPENT: Cell<u64> = const { Cell::new(0) };
    static LIMIT: Cell<u64> = const { Cell::new(0) };
}

/// The steps that the conditions of one request have left between them.
#[derive(Debug)]
pub struct Budget(AtomicU64);

impl Default for Budget {
    fn default() -> Self {
        Self(MAX_STEPS_PER_REQUEST.into())
    }
}

impl Clone for Budget {
    fn clone(&self) -> Self {
        Self(self.0.load(Relaxed).into())
    }
}

impl Budget {
    /// How many steps the next piece of work may take.
    pub fn allowance(&self) -> u64 {
        FREE_STEPS + self.0.load(Relaxed)
    }

    pub fn pay(&self, steps: u64) {
        let left = self.0.load(Relaxed).saturating_sub(steps.saturating_sub(FREE_STEPS));
        self.0.store(left, Relaxed);
    }

    /// Fails if the steps ran out, even if `||` or `exists` then ignored the error.
    pub fn run<T>(&self, evaluate: impl FnOnce() -> T) -> Result<T, String> {
        let limit = self.allowance().min(MAX_STEPS);
        SPENT.set(0);
        LIMIT.set(limit);
        let result = evaluate();
        // A loop is refused before it starts, so steps beyond the limit were never taken.
        self.pay(SPENT.get().min(limit));
        match SPENT.get() {
            spent if spent <= limit => Ok(result),
            spent if spent > MAX_STEPS => Err(format!("it takes over {MAX_STEPS} steps")),
            _ => Err(Self::used_up()),
        }
    }

    pub fn used_up() -> String {
        format!("the conditions of this request take over {MAX_STEPS_PER_REQUEST} steps together")
    }
}

pub fn declare(env: &mut Env) {
    env.add_overload(PAY, PAY, vec![DYN_TYPE, INT_TYPE, INT_TYPE], pay).expect("a new name");
}

/// Pays for work that a function does beyond reading its operands.
pub fn spend(steps: usize) -> Result<(), ExecutionError> {
    SPENT.set(SPENT.get() + steps as u64);
    if SPENT.get() > LIMIT.get() {
        return Err(ExecutionError::function_error(PAY, "out of steps"));
    }
    Ok(())
}

/// Inserts the calls that count steps. Returns the expression's fixed cost, which does not depend
/// on its values.
pub fn meter(node: &mut IdedExpr) -> Result<u64, String> {
    let steps = meter_inside(node)?;
    let is_paid_for = match &node.expr {
        // A loop's accumulator is not wrapped, because the crate appends to it in place only if it
        // is a bare name.
        Expr::Ident(name) => !name.starts_with('@'),
        Expr::Select(_) => true,
        Expr::Call(call) => {
            let name = call.func_name.as_str();
            !is_operator(name)
                || [operators::INDEX, operators::OPT_INDEX, operators::OPT_SELECT].contains(&name)
        }
        _ => false,
    };
    if is_paid_for {
        charge(node, 1, 0);
    }
    Ok(steps)
}

fn meter_inside(node: &mut IdedExpr) -> Result<u64, String> {
    let is_lookup = is_path(node);
    let mut steps = Vec::new();
    for (position, operand) in operands(node).into_iter().enumerate() {
        // Reading `args.order.id` costs the size of the id, and not that of all of `args`.
        let is_passed_through = is_lookup && position == 0 && is_path(operand);
        steps.push(if is_passed_through { meter_inside(operand)? } else { meter(operand)? });
    }
    let mut own = 1;
    match &mut node.expr {
        Expr::Literal(literal) => own = weight(literal.to_val().as_ref()),
        Expr::Comprehension(each) => charge(&mut each.iter_range, 0, steps.iter().skip(1).sum()),
        Expr::Call(call) => own += meter_search(call)?,
        _ => {}
    }
    Ok(own + steps.iter().sum::<u64>())
}

fn is_path(node: &IdedExpr) -> bool {
    match &node.expr {
        Expr::Call(call) => call.func_name == operators::INDEX,
        other => matches!(other, Expr::Ident(_) | Expr::Select(_)),
    }
}

/// The cost of these functions is the product of two operands' sizes, so one operand must be a
/// literal.
fn meter_search(call: &mut CallExpr) -> Result<u64, String> {
    let name = call.func_name.as_str();
    let (role, operand) = match name {
        "matches" => ("pattern", call.args.last()),
        "indexOf" | "lastIndexOf" => ("text to find", call.args.first()),
        "join" => ("separator", call.args.first()),
        "replace" => ("replacement", call.args.get(1)),
        _ => return Ok(0),
    };
    let text = match operand.map(|operand| &operand.expr) {
        Some(Expr::Literal(LiteralValue::String(text))) => text.inner(),
        Some(_) => return Err(format!("{name} needs its {role} written out in quotes")),
        None => return Ok(0),
    };
    if name == "matches" {
        return regex::Regex::new(text).map(|_| STEPS_PER_PATTERN).map_err(|error| {
            let cause = error.to_string();
            let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("not a valid pattern for matches: {cause}")
        });
    }
    if let Some(target) = &mut call.target {
        charge(target, text.len() as u64, 0);
    }
    Ok(0)
}

/// Makes the value cost `times` its weight, and `per_item` for each item that it holds.
fn charge(node: &mut IdedExpr, times: u64, per_item: u64) {
    let id = node.id;
    let number =
        |steps: u64| IdedExpr { id, expr: Expr::Literal(LiteralValue::Int((steps as i64).into())) };
    let args = vec![mem::take(node), number(times), number(per_item)];
    let call = CallExpr { func_name: PAY.to_owned(), target: None, args };
    *node = IdedExpr { id, expr: Expr::Call(call) };
}

fn pay<'b, 'v>(mut args: Vec<CowVal<'b, 'v>>) -> Result<CowVal<'b, 'v>, ExecutionError> {
    let number = |position: usize| {
        args[position].downcast_ref::<CelInt>().map_or(0, |steps| steps.inner().unsigned_abs())
    };
    let value = args[0].as_ref();
    let times = number(1);
    let per_item = number(2);
    // Measuring a value is work too, so it is skipped once the steps have run out.
    if SPENT.get() <= LIMIT.get() {
        let mut steps = if times > 0 { times * weight(value) } else { 0 };
        if per_item > 0
            && let Some(sized) = value.as_sizer()
        {
            steps += per_item * sized.size().inner().unsigned_abs();
        }
        SPENT.set(SPENT.get() + steps);
    }
    spend(0)?;
    Ok(args.swap_remove(0))
}

fn weight(value: &dyn Val) -> u64 {
    let inside = if let Some(text) = value.downcast_ref::<CelString>() {
        text.inner().len() as u64 / BYTES_PER_STEP
    } else if let Some(bytes) = value.downcast_ref::<CelBytes>() {
        bytes.inner().len() as u64 / BYTES_PER_STEP
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.inner().iter().map(|item| weight(item.as_ref())).sum()
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map.inner().iter().map(|(key, item)| weight(key.inner()) + weight(item.as_ref())).sum()
    } else {
        value.downcast_ref::<CelOptional>().and_then(CelOptional::inner).map_or(0, weight)
    };
    1 + inside
}
