//! Walking a parsed condition.

use cel::{
    IdedExpr,
    common::ast::{CallExpr, EntryExpr, Expr},
};

use super::names::{FUNCTIONS, is_among};

/// The name of a call such as `strings.quote(text)`, which parses as a method of `strings`.
pub fn qualified_name(call: &CallExpr) -> Option<String> {
    let Expr::Ident(namespace) = &call.target.as_ref()?.expr else { return None };
    Some(format!("{namespace}.{}", call.func_name)).filter(|name| is_among(FUNCTIONS, name))
}

pub fn has_loop(node: &mut IdedExpr) -> bool {
    matches!(node.expr, Expr::Comprehension(_)) || operands(node).into_iter().any(has_loop)
}

/// The expressions directly inside this one.
pub fn operands(node: &mut IdedExpr) -> Vec<&mut IdedExpr> {
    match &mut node.expr {
        Expr::Call(call) => {
            let is_method = qualified_name(call).is_none();
            let target = if is_method { call.target.as_deref_mut() } else { None };
            target.into_iter().chain(&mut call.args).collect()
        }
        Expr::Comprehension(each) => {
            vec![&mut each.iter_range, &mut each.accu_init, &mut each.loop_step, &mut each.result]
        }
        Expr::List(list) => list.elements.iter_mut().collect(),
        Expr::Map(map) => (map.entries.iter_mut())
            .flat_map(|entry| match &mut entry.expr {
                EntryExpr::MapEntry(entry) => vec![&mut entry.key, &mut entry.value],
                EntryExpr::StructField(field) => vec![&mut field.value],
            })
            .collect(),
        Expr::Select(select) => vec![&mut select.operand],
        Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => Vec::new(),
    }
}
