//! Which totals a condition reads, and at which values its answer can change.

use std::collections::BTreeMap;

use cel::{
    IdedExpr,
    common::ast::{Expr, LiteralValue, operators},
};

use super::tree::operands;
use crate::model::domain::amount::Amount;

pub const TOTALS: &str = "totals";

const COMPARISONS: [&str; 6] = [
    operators::EQUALS,
    operators::NOT_EQUALS,
    operators::LESS,
    operators::LESS_EQUALS,
    operators::GREATER,
    operators::GREATER_EQUALS,
];

/// By name, the numbers that each total is compared with. `None` means that it is used in another
/// way too, so that any change of it may matter.
pub type Thresholds = BTreeMap<String, Option<Vec<Amount>>>;

pub fn find(node: &mut IdedExpr, found: &mut Thresholds) -> Result<(), String> {
    if let Some((name, threshold)) = comparison(node) {
        let known = found.entry(name.to_owned()).or_insert(Some(Vec::new()));
        if let Some(thresholds) = known {
            thresholds.push(threshold);
        }
    } else if let Some(name) = total(node) {
        found.insert(name.to_owned(), None);
    } else if matches!(&node.expr, Expr::Ident(name) if name == TOTALS) {
        return Err("name one total, as in totals.refunded".to_owned());
    } else {
        operands(node).into_iter().try_for_each(|operand| find(operand, found))?;
    }
    Ok(())
}

fn comparison(node: &IdedExpr) -> Option<(&str, Amount)> {
    let Expr::Call(call) = &node.expr else { return None };
    let [left, right] = call.args.as_slice() else { return None };
    let pair = total(left).zip(number(right)).or_else(|| total(right).zip(number(left)));
    pair.filter(|_| COMPARISONS.contains(&call.func_name.as_str()))
}

fn total(node: &IdedExpr) -> Option<&str> {
    let Expr::Select(select) = &node.expr else { return None };
    matches!(&select.operand.expr, Expr::Ident(name) if name == TOTALS).then_some(&select.field)
}

fn number(node: &IdedExpr) -> Option<Amount> {
    match &node.expr {
        Expr::Literal(LiteralValue::Int(int)) => Some(Amount::from(*int.inner())),
        Expr::Literal(LiteralValue::Double(double)) => double.inner().to_string().parse().ok(),
        _ => None,
    }
}
