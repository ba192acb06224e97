//! Numbers by their value: `100`, `100.0` and `1e2` are one number, and `19.99 * 3` is `59.97`.

use cel::{
    ExecutionError, Value,
    common::{
        types::{CelDouble, CelInt, CelUInt},
        value::{CowVal, Val},
    },
};
use rust_decimal::{Decimal, prelude::ToPrimitive};

type Answer<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

/// A longer spelling has more digits than a decimal holds.
const MAX_EXACT_BYTES: usize = 64;

pub fn from_json(digits: &str) -> Box<dyn Val> {
    exact(digits).and_then(whole).unwrap_or_else(|| {
        let nearest: f64 = digits.parse().expect("a JSON number");
        let rounded = Decimal::from_str_exact(&nearest.to_string()).ok();
        rounded.and_then(whole).unwrap_or_else(|| Box::new(CelDouble::from(nearest)))
    })
}

fn exact(digits: &str) -> Option<Decimal> {
    if digits.len() > MAX_EXACT_BYTES {
        return None;
    }
    Decimal::from_str_exact(digits).or_else(|_| Decimal::from_scientific(digits)).ok()
}

/// `int` comes first, because CEL's functions and indexes take only that.
fn whole(number: Decimal) -> Option<Box<dyn Val>> {
    if !number.is_integer() {
        return None;
    }
    Some(match number.to_i64() {
        Some(int) => Box::new(CelInt::from(int)),
        None => Box::new(CelUInt::from(number.to_u64()?)),
    })
}

/// `None` for a value that is no number.
fn decimal(value: &dyn Val) -> Result<Option<Decimal>, ExecutionError> {
    if let Some(int) = value.downcast_ref::<CelInt>() {
        return Ok(Some((*int.inner()).into()));
    }
    if let Some(uint) = value.downcast_ref::<CelUInt>() {
        return Ok(Some((*uint.inner()).into()));
    }
    let Some(double) = value.downcast_ref::<CelDouble>() else { return Ok(None) };
    // A double prints as the shortest digits that read back as it, which are those that were sent.
    Decimal::from_str_exact(&double.inner().to_string()).map(Some).map_err(|_| too_large())
}

fn too_large() -> ExecutionError {
    ExecutionError::Overflow("decimal", Value::Null, Value::Null)
}

pub fn wrong_type() -> ExecutionError {
    ExecutionError::UnsupportedBinaryOperator("decimal", Value::Null, Value::Null)
}

/// `None` unless both operands are numbers.
fn calculate<'b, 'v>(
    args: &[CowVal<'b, 'v>],
    operation: fn(Decimal, Decimal) -> Option<Decimal>,
) -> Result<Option<CowVal<'b, 'v>>, ExecutionError> {
    let (Some(left), Some(right)) = (decimal(args[0].as_ref())?, decimal(args[1].as_ref())?) else {
        return Ok(None);
    };
    match operation(left, right) {
        Some(result) => Ok(Some(CowVal::Owned(from_json(&result.to_string())))),
        None if right.is_zero() => Err(ExecutionError::DivisionByZero(Value::Null)),
        None => Err(too_large()),
    }
}

/// Also joins texts and lists, and moves times.
pub fn add<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    if let Some(sum) = calculate(&args, Decimal::checked_add)? {
        return Ok(sum);
    }
    let left = args[0].as_adder().ok_or_else(wrong_type)?;
    Ok(CowVal::Owned(left.add(args[1].as_ref())?.into_owned()))
}

/// Also takes times and durations.
pub fn subtract<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    if let Some(difference) = calculate(&args, Decimal::checked_sub)? {
        return Ok(difference);
    }
    let left = args[0].as_subtractor().ok_or_else(wrong_type)?;
    Ok(CowVal::Owned(left.sub(args[1].as_ref())?.into_owned()))
}

pub fn multiply<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    calculate(&args, Decimal::checked_mul)?.ok_or_else(wrong_type)
}

/// Keeps the fraction. Otherwise `60 / 100` would be 0, and `60.0 / 100` would not.
pub fn divide<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    calculate(&args, Decimal::checked_div)?.ok_or_else(wrong_type)
}

pub fn remainder<'b, 'v>(args: Vec<CowVal<'b, 'v>>) -> Answer<'b, 'v> {
    calculate(&args, Decimal::checked_rem)?.ok_or_else(wrong_type)
}
