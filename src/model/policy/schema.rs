//! JSON Schemas for a tool's arguments.

use std::collections::HashMap;

use jsonschema::Validator;

use crate::model::domain::{json::Json, text::fold_case};

#[derive(Debug)]
pub struct Schema {
    validator: Validator,
    keys: Keys,
}

impl Schema {
    /// References to files and URLs are refused.
    pub fn compile(schema: &Json) -> Result<Self, String> {
        let validator = jsonschema::options().offline().build(&schema.to_rounded_value());
        match validator {
            Ok(validator) => Ok(Self { validator, keys: Keys::of(schema) }),
            Err(error) => Err(format!("not a usable JSON Schema: {}", error.masked())),
        }
    }

    /// The error names the first fault, without quoting the value.
    pub fn check(&self, arguments: &Json) -> Result<(), String> {
        self.validator.validate(&arguments.to_rounded_value()).map_err(|error| {
            match error.instance_path().as_str() {
                "" => error.masked().to_string(),
                path => format!("at {path}, {}", error.masked()),
            }
        })?;
        self.keys.check_letter_case(arguments)
    }
}

/// The keys that a schema names under `properties` and `items`.
#[derive(Debug, Default)]
struct Keys {
    properties: HashMap<String, Keys>,
    by_folded_name: HashMap<String, String>,
    items: Option<Box<Keys>>,
}

impl Keys {
    fn of(schema: &Json) -> Self {
        let mut keys = Self::default();
        for (keyword, value) in schema.members() {
            if keyword == "items" {
                keys.items = Some(Box::new(Self::of(value)));
            } else if keyword == "properties" {
                for (name, property) in value.members() {
                    keys.properties.insert(name.clone(), Self::of(property));
                    keys.by_folded_name.insert(fold_case(name).collect(), name.clone());
                }
            }
        }
        keys
    }

    /// A tool that ignores letter case would read `Amount` as `amount`, past the limits on it.
    fn check_letter_case(&self, value: &Json) -> Result<(), String> {
        if let (Json::Array(items), Some(keys)) = (value, &self.items) {
            return items.iter().try_for_each(|item| keys.check_letter_case(item));
        }
        for (key, member) in value.members() {
            if let Some(keys) = self.properties.get(key) {
                keys.check_letter_case(member)?;
            } else if let Some(name) = self.by_folded_name.get(&String::from_iter(fold_case(key))) {
                return Err(format!("\"{name}\" is there in another letter case"));
            }
        }
        Ok(())
    }
}
