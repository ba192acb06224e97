//! Which parts of its input a condition reads. Only those are converted, since a value costs CEL
//! up to a hundred times its size in JSON.

use std::collections::{BTreeMap, BTreeSet};

use cel::{IdedExpr, common::ast::Expr};

use super::tree::operands;
use crate::model::domain::{json::Json, text::is_same_in_any_case};

pub const MAX_VALUES: usize = 50_000;

/// For each variable, the keys that are selected from it, or `None` if it is used whole.
#[derive(Debug, Default)]
pub struct Reads(BTreeMap<String, Option<BTreeSet<String>>>);

impl Reads {
    pub fn add(&mut self, node: &mut IdedExpr) {
        match &node.expr {
            Expr::Select(select) => {
                if let Expr::Ident(variable) = &select.operand.expr {
                    let keys = self.0.entry(variable.clone()).or_insert(Some(BTreeSet::new()));
                    keys.iter_mut().for_each(|keys| keys.extend([select.field.clone()]));
                    return;
                }
            }
            Expr::Ident(variable) => drop(self.0.insert(variable.clone(), None)),
            _ => {}
        }
        operands(node).into_iter().for_each(|operand| self.add(operand));
    }

    pub fn uses(&self, variable: &str) -> bool {
        self.0.contains_key(variable)
    }

    pub fn keys_of(&self, variable: &str) -> impl Iterator<Item = &String> {
        self.0.get(variable).into_iter().flatten().flatten()
    }

    /// The members that are read of a variable, unless it is not read at all. A key in another
    /// letter case is among them, so that reading it can fail.
    pub fn members<'a>(&self, variable: &str, object: &'a Json) -> Option<Vec<&'a (String, Json)>> {
        let keys = self.0.get(variable)?.as_ref();
        let is_read = |(key, _): &&(String, Json)| {
            keys.is_none_or(|keys| keys.iter().any(|read| is_same_in_any_case(read, key)))
        };
        Some(object.members().iter().filter(is_read).collect())
    }
}
