//! Finds a misspelt name when a condition is compiled, and not when a call first depends on it.

use cel::{IdedExpr, common::ast::Expr};

use super::tree::{operands, qualified_name};
use crate::model::domain::text::excerpt;

// The CEL crate cannot list its functions, so they are listed here. A test checks that each exists.
pub const FUNCTIONS: &str = "bool bytes double duration dyn int matches optional.none optional.of \
    optional.ofNonZeroValue size string strings.quote timestamp type uint";
pub const METHODS: &str = "charAt contains endsWith format getDate getDayOfMonth getDayOfWeek \
    getDayOfYear getFullYear getHours getMilliseconds getMinutes getMonth getSeconds hasValue \
    indexOf join lastIndexOf lowerAscii matches or orValue replace reverse size split startsWith \
    substring trim upperAscii value";
pub const TYPES: &str = "bool bytes double int list map null_type optional_type string type uint";

/// The parser expands these macros, so one that is still a call was given the wrong arguments.
const LOOPS: &str = "all exists exists_one filter map";

pub fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

pub fn check(node: &mut IdedExpr, variables: &[&str]) -> Result<(), String> {
    match &mut node.expr {
        Expr::Ident(name) if !variables.contains(&name.as_str()) && !is_among(TYPES, name) => {
            // Leave out the parser's internal variables, which start with `@` or `#`.
            let choices = variables.iter().copied();
            let choices = choices.filter(|name| !name.starts_with(['@', '#']));
            return Err(unknown("variable", name, choices));
        }
        Expr::Struct(message) => return Err(unknown("type", &message.type_name, TYPES.split(' '))),
        Expr::Comprehension(each) => {
            check(&mut each.iter_range, variables)?;
            check(&mut each.accu_init, variables)?;
            let inside = [variables, &[&each.iter_var, &each.accu_var]].concat();
            check(&mut each.loop_step, &inside)?;
            return check(&mut each.result, &inside);
        }
        Expr::Call(call) if qualified_name(call).is_none() => match call.func_name.as_str() {
            name if call.target.is_some() && is_among(LOOPS, name) => {
                return Err(format!("write it as in args.items.{name}(item, item > 0)"));
            }
            name if call.target.is_some() && !is_among(METHODS, name) => {
                return Err(unknown("method", name, LOOPS.split(' ').chain(METHODS.split(' '))));
            }
            // An operator is a call too, with a name such as `_+_`.
            name if call.target.is_none() && !is_operator(name) && !is_among(FUNCTIONS, name) => {
                return Err(unknown("function", name, FUNCTIONS.split(' ').chain(["has"])));
            }
            _ => {}
        },
        _ => {}
    }
    operands(node).into_iter().try_for_each(|operand| check(operand, variables))
}

pub fn is_operator(name: &str) -> bool {
    name.contains(|character: char| !character.is_ascii_alphanumeric() && !"_.".contains(character))
}

pub fn unknown<'a>(kind: &str, name: &str, choices: impl Iterator<Item = &'a str>) -> String {
    let choices = Vec::from_iter(choices).join(", ");
    format!("there is no {kind} \"{}\"; the choices are {choices}", excerpt(name, 80))
}
