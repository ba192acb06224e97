//! Bounds the work of checking arguments against an agent's JSON Schema.
//!
//! A few `$ref`s under `anyOf` can stand for millions of checks, and the validator cannot be told to
//! stop. So the checks are counted first, as if no branch were ever skipped.

use std::{collections::HashMap, ptr};

use crate::model::domain::json::Json;

const MAX_CHECKS: usize = 50_000;
/// Large arguments need more checks under any schema.
const CHECKS_PER_VALUE: usize = 10;
const MAX_DEPTH: usize = 256;

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
const NAMES: [&str; 5] = ["$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor"];

/// The error completes "the schema is …".
pub fn check(schema: &Json, arguments: &Json) -> Result<(), String> {
    let limit = MAX_CHECKS + CHECKS_PER_VALUE * arguments.count_values();
    let mut walk =
        Walk { left: limit, open: Vec::new(), roots: vec![schema], keys: HashMap::new() };
    walk.index(schema);
    walk.apply(schema, arguments).ok_or_else(|| {
        format!("too costly: it needs over {limit} checks, or nests them over {MAX_DEPTH} deep")
    })
}

struct Walk<'a> {
    left: usize,
    /// The checks that are under way, each a schema and a value.
    open: Vec<(&'a Json, &'a Json)>,
    /// The whole schema, and each part that has a name by which a reference can find it.
    roots: Vec<&'a Json>,
    /// Every member, by the address of its object and its key. Searching would take a step per key.
    keys: HashMap<(*const Json, &'a str), &'a Json>,
}

impl<'a> Walk<'a> {
    fn index(&mut self, json: &'a Json) {
        for (key, value) in json.members() {
            let is_name = matches!(value, Json::String(_) | Json::Bool(_));
            if is_name && NAMES.contains(&key.as_str()) {
                self.roots.push(json);
            }
            self.keys.insert((json, key), value);
            self.index(value);
        }
        json.items().iter().for_each(|item| self.index(item));
    }

    fn member(&self, object: &'a Json, key: &str) -> Option<&'a Json> {
        self.keys.get(&(ptr::from_ref(object), key)).copied()
    }

    fn spend(&mut self, checks: usize) -> Option<()> {
        self.left = self.left.checked_sub(checks)?;
        Some(())
    }

    /// Returns `None` once a limit is passed.
    fn apply(&mut self, schema: &'a Json, value: &'a Json) -> Option<()> {
        self.spend(1 + schema.members().len() / 16)?;
        // The validator also stops where a reference leads back to a check that is under way.
        if self.open.iter().any(|open| ptr::eq(open.0, schema) && ptr::eq(open.1, value)) {
            return Some(());
        }
        (self.open.len() < MAX_DEPTH).then_some(())?;
        self.open.push((schema, value));
        // To learn what is unevaluated, the validator goes through the other keywords again.
        let is_unevaluated = |key: &String| key.starts_with("unevaluated");
        let passes = 1 + usize::from(schema.members().iter().any(|(key, _)| is_unevaluated(key)));
        for (keyword, operand) in
            schema.members().iter().cycle().take(passes * schema.members().len())
        {
            self.apply_keyword(keyword, operand, value)?;
        }
        self.open.pop();
        Some(())
    }

    fn apply_keyword(&mut self, keyword: &str, operand: &'a Json, value: &'a Json) -> Option<()> {
        let members = || value.members().iter().map(|(_, member)| member);
        let listed = || operand.members().iter().map(|(_, schema)| schema);
        match keyword {
            _ if REFERENCES.contains(&keyword) => {
                let targets = self.targets(keyword, operand.as_str().unwrap_or_default())?;
                targets.into_iter().try_for_each(|target| self.apply(target, value))
            }
            "allOf" | "anyOf" | "oneOf" => {
                operand.items().iter().try_for_each(|schema| self.apply(schema, value))
            }
            "not" | "if" | "then" | "else" | "contentSchema" => self.apply(operand, value),
            "dependentSchemas" | "dependencies" => {
                listed().try_for_each(|schema| self.apply(schema, value))
            }
            "properties" => value.members().iter().try_for_each(|(key, member)| {
                match self.member(operand, key) {
                    Some(schema) => self.apply(schema, member),
                    None => self.spend(1),
                }
            }),
            "patternProperties" => listed()
                .try_for_each(|schema| members().try_for_each(|member| self.apply(schema, member))),
            "additionalProperties" | "unevaluatedProperties" | "propertyNames" => {
                members().try_for_each(|member| self.apply(operand, member))
            }
            "items" | "prefixItems" if matches!(operand, Json::Array(_)) => {
                let mut pairs = operand.items().iter().zip(value.items());
                pairs.try_for_each(|(schema, item)| self.apply(schema, item))
            }
            "items" | "additionalItems" | "unevaluatedItems" | "contains" => {
                value.items().iter().try_for_each(|item| self.apply(operand, item))
            }
            _ => Some(()),
        }
    }

    /// Every part that the reference could mean, whichever base it is resolved against.
    fn targets(&mut self, keyword: &str, reference: &str) -> Option<Vec<&'a Json>> {
        self.spend(self.roots.len() - 1 + reference.len() / 64)?;
        let (base, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let fragment = percent_encoding::percent_decode_str(fragment).decode_utf8_lossy();
        let has_name = |root: &&'a Json, name: &str| {
            let mut names = NAMES.iter().filter_map(|key| self.member(root, key)?.as_str());
            names.any(|own| own.rsplit(['/', '#']).find(|it| !it.is_empty()) == Some(name))
        };
        let name = if fragment.is_empty() { base.rsplit('/').next()? } else { &fragment };
        let mut targets = match fragment.strip_prefix('/') {
            Some(path) => self.roots.iter().filter_map(|root| self.follow(root, path)).collect(),
            None => Vec::from_iter(self.roots.iter().copied().filter(|root| has_name(root, name))),
        };
        if keyword == "$recursiveRef" || (targets.is_empty() && !fragment.starts_with('/')) {
            targets.clone_from(&self.roots);
        }
        targets.dedup_by_key(|target| ptr::from_ref(*target));
        Some(targets)
    }

    fn follow(&self, root: &'a Json, path: &str) -> Option<&'a Json> {
        path.split('/').try_fold(root, |json, step| match json {
            Json::Array(items) => items.get(step.parse::<usize>().ok()?),
            Json::Object(_) | Json::Null | Json::Bool(_) | Json::Number(_) | Json::String(_) => {
                self.member(json, &step.replace("~1", "/").replace("~0", "~"))
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::model::domain::json::json as parsed;

    fn fits(schema: &Value, arguments: &Value) -> bool {
        check(&parsed(&schema.to_string()), &parsed(&arguments.to_string())).is_ok()
    }

    /// Each level refers to the next one twice.
    fn doubling(levels: usize, refer: fn(usize) -> String) -> Value {
        let level = |at: usize| {
            let next = json!({ "$ref": refer(at + 1) });
            let branches = if at < levels { json!([next, next]) } else { json!([false]) };
            (format!("d {at}"), json!({ "$anchor": format!("a{at}"), "anyOf": branches }))
        };
        json!({ "$defs": Value::Object((0..=levels).map(level).collect()), "$ref": refer(0) })
    }

    #[test]
    fn references_that_multiply_are_refused_however_they_are_written() {
        for refer in [|at| format!("#/$defs/d%20{at}"), |at| format!("#a{at}")] {
            assert!(fits(&doubling(5, refer), &json!({})));
            assert!(!fits(&doubling(20, refer), &json!({})));
        }
    }

    #[test]
    fn a_recursive_schema_is_judged_by_how_deep_the_arguments_go() {
        let branch = json!({ "properties": { "next": { "$ref": "#" } } });
        let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!({ "next": inner }));

        assert!(fits(&branch, &nested(60)));
        assert!(fits(&json!({ "$ref": "#" }), &json!({})));
        assert!(fits(&json!({ "anyOf": [branch, branch] }), &nested(5)));
        assert!(!fits(&json!({ "anyOf": [branch, branch] }), &nested(30)));
    }

    #[test]
    fn a_long_list_under_an_ordinary_schema_fits() {
        let optional = json!({ "anyOf": [{ "type": "string" }, { "type": "null" }] });
        let schema = json!({
            "$defs": { "Row": { "properties": { "id": optional, "note": optional } } },
            "properties": { "rows": { "items": { "$ref": "#/$defs/Row" } } },
        });
        let rows = vec![json!({ "id": "a", "note": null }); 30_000];

        assert!(fits(&schema, &json!({ "rows": rows })));
    }
}
