//! Operators that judge by value, or fail.
//!
//! Plain CEL answers "false" for `"666" == 666`, for `"Prod" == "prod"`, and for `has(args.card)`
//! when the key is `Card`. A tool may well read each pair as the same, so a rule would miss in
//! silence. The parsed condition is rewritten to call the functions here instead.

use std::mem;

use cel::{
    Env, ExecutionError, IdedExpr,
    common::{
        ast::{CallExpr, Expr, LiteralValue, operators},
        functions::Function,
        types::{CelBool, CelList, CelMap, CelOptional, CelString, CelTimestamp, DYN_TYPE, Kind},
        value::{CowVal, Val},
    },
};

use super::{cost, numbers, tree::operands};
use crate::model::domain::text::is_same_in_any_case;

/// A condition cannot call these functions, because `@` is not valid in a CEL name.
const WITH_KEY: &str = "@with_key";
const IN_UTC: &str = "@in_utc";

/// An error from this function holds a phrase that people may be shown.
pub const AMBIGUOUS: &str = "@ambiguous";

/// Each operator, the name of its replacement, and the replacement.
const REPLACEMENTS: [(&str, &str, Function); 8] = [
    (operators::EQUALS, "@equals", equals),
    (operators::NOT_EQUALS, "@differs", differs),
    (operators::IN, "@is_in", is_in),
    (operators::ADD, "@add", numbers::add),
    (operators::SUBSTRACT, "@subtract", numbers::subtract),
    (operators::MULTIPLY, "@multiply", numbers::multiply),
    (operators::DIVIDE, "@divide", numbers::divide),
    (operators::MODULO, "@remainder", numbers::remainder),
];

type Answer<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

pub fn declare(env: &mut Env) {
    for (_, name, function) in REPLACEMENTS {
        env.add_overload(name, name, vec![DYN_TYPE, DYN_TYPE], function).expect("a new name");
    }
    env.add_overload(WITH_KEY, WITH_KEY, vec![DYN_TYPE, DYN_TYPE], with_key).expect("a new name");
    env.add_overload(IN_UTC, IN_UTC, vec![DYN_TYPE], in_utc).expect("a new name");
}

pub fn rewrite(node: &mut IdedExpr) {
    operands(node).into_iter().for_each(rewrite);
    match &mut node.expr {
        Expr::Select(select) => check_key(&mut select.operand, &select.field),
        Expr::Call(call) if call.func_name == "timestamp" => wrap(node, IN_UTC, None),
        Expr::Call(call) => rewrite_operator(call),
        _ => {}
    }
}

fn rewrite_operator(call: &mut CallExpr) {
    let [left, right] = call.args.as_mut_slice() else { return };
    // The parser's loops build their result in a variable, which the crate appends to in place.
    if matches!(&left.expr, Expr::Ident(name) if name.starts_with('@')) {
        return;
    }
    match (call.func_name.as_str(), literal_text(left), literal_text(right)) {
        (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, _, Some(key)) => {
            check_key(left, &key);
        }
        (operators::IN, Some(key), _) => check_key(right, &key),
        _ => {}
    }
    if let Some((_, name, _)) = REPLACEMENTS.iter().find(|(old, ..)| *old == call.func_name) {
        call.func_name = (*name).to_owned();
    }
}

fn literal_text(node: &IdedExpr) -> Option<String> {
    match &node.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner().to_owned()),
        _ => None,
    }
}

fn check_key(object: &mut IdedExpr, key: &str) {
    wrap(object, WITH_KEY, Some(LiteralValue::String(key.to_owned().into())));
}

fn wrap(node: &mut IdedExpr, function: &str, argument: Option<LiteralValue>) {
    let id = node.id;
    let mut args = vec![mem::take(node)];
    args.extend(argument.map(|literal| IdedExpr { id, expr: Expr::Literal(literal) }));
    let call = CallExpr { func_name: function.to_owned(), target: None, args };
    *node = IdedExpr { id, expr: Expr::Call(call) };
}

fn ambiguous(phrase: impl ToString) -> ExecutionError {
    ExecutionError::function_error(AMBIGUOUS, phrase)
}

/// Passes the object on, unless it holds the key in another letter case.
fn with_key<'b, 'v>(mut args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    let object = args[0].as_ref();
    let object =
        object.downcast_ref::<CelOptional>().and_then(CelOptional::inner).unwrap_or(object);
    if let Some(map) = object.downcast_ref::<CelMap>()
        && let Some(key) = args[1].downcast_ref::<CelString>().map(CelString::inner)
    {
        cost::spend(map.inner().len())?;
        let mut names =
            map.inner().keys().filter_map(|name| name.inner().downcast_ref::<CelString>());
        if names.any(|name| name.inner() != key && is_same_in_any_case(name.inner(), key)) {
            return Err(ambiguous(format!("\"{key}\" is there in another letter case")));
        }
    }
    Ok(args.swap_remove(0))
}

/// CEL reads the parts of a time in UTC, but the crate keeps the offset that it was written with.
fn in_utc<'b, 'v>(mut args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    Ok(match args[0].downcast_ref::<CelTimestamp>() {
        Some(time) => CowVal::owned(CelTimestamp::from(time.inner().to_utc().fixed_offset())),
        None => args.swap_remove(0),
    })
}

fn equals<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    Ok(CowVal::owned(CelBool::from(is_equal(args[0].as_ref(), args[1].as_ref())?)))
}

fn differs<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    Ok(CowVal::owned(CelBool::from(!is_equal(args[0].as_ref(), args[1].as_ref())?)))
}

fn is_in<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    let wanted = args[0].as_ref();
    let found = if let Some(list) = args[1].downcast_ref::<CelList>() {
        any_is(true, list.inner().iter().map(|item| is_equal(wanted, item.as_ref())))?
    } else if let Some(map) = args[1].downcast_ref::<CelMap>() {
        any_is(true, map.inner().keys().map(|key| is_equal(wanted, key.inner())))?
    } else {
        return Err(numbers::wrong_type());
    };
    Ok(CowVal::owned(CelBool::from(found)))
}

/// As with CEL's `||`, one decisive answer outweighs the failures beside it.
fn any_is(
    decisive: bool,
    answers: impl Iterator<Item = Result<bool, ExecutionError>>,
) -> Result<bool, ExecutionError> {
    let mut otherwise = Ok(false);
    for answer in answers {
        match answer {
            Ok(answer) if answer == decisive => return Ok(true),
            Ok(_) => {}
            Err(failure) => otherwise = Err(failure),
        }
    }
    otherwise
}

/// Fails where the values differ, but a tool could take them for the same.
fn is_equal(left: &dyn Val, right: &dyn Val) -> Result<bool, ExecutionError> {
    cost::spend(1)?;
    if let (Some(left), Some(right)) = (text(left), text(right)) {
        return is_equal_text(left, right);
    }
    if let (Some(left), Some(right)) =
        (left.downcast_ref::<CelList>(), right.downcast_ref::<CelList>())
    {
        let pairs = left.inner().iter().zip(right.inner());
        let answers = pairs.map(|(left, right)| is_equal(left.as_ref(), right.as_ref()));
        return Ok(left.inner().len() == right.inner().len() && !any_is(false, answers)?);
    }
    if let (Some(left), Some(right)) =
        (left.downcast_ref::<CelMap>(), right.downcast_ref::<CelMap>())
    {
        let answers = left.inner().iter().map(|(key, value)| match right.inner().get(key) {
            Some(other) => is_equal(value.as_ref(), other.as_ref()),
            None => Ok(false),
        });
        return Ok(left.inner().len() == right.inner().len() && !any_is(false, answers)?);
    }
    let kinds = [left, right].map(|value| match value.get_type().kind() {
        Kind::UInt | Kind::Double => Kind::Int,
        kind => kind,
    });
    if kinds[0] != kinds[1] && !kinds.contains(&Kind::NullType) {
        return Err(ambiguous("it compares values of different types"));
    }
    Ok(left.equals(right))
}

fn text(value: &dyn Val) -> Option<&str> {
    value.downcast_ref::<CelString>().map(CelString::inner)
}

fn is_equal_text(left: &str, right: &str) -> Result<bool, ExecutionError> {
    let [inner_left, inner_right] = [left.trim(), right.trim()];
    let spaces = left.len() + right.len() - inner_left.len() - inner_right.len();
    cost::spend(spaces / cost::BYTES_PER_STEP as usize)?;
    if left != right && is_same_in_any_case(inner_left, inner_right) {
        return Err(ambiguous("it compares texts that differ only in letter case or outer spaces"));
    }
    Ok(left == right)
}
