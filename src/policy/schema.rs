//! JSON Schemas for a tool's arguments.

use jsonschema::Validator;

use crate::domain::json::Json;

#[derive(Debug)]
pub struct Schema(Validator);

impl Schema {
    /// References to files and URLs are refused.
    pub fn compile(schema: &Json) -> Result<Self, String> {
        let validator = jsonschema::options().offline().build(&schema.to_rounded_value());
        validator.map(Self).map_err(|error| format!("not a usable JSON Schema: {}", error.masked()))
    }

    /// The error names the first fault, without quoting the value.
    pub fn check(&self, arguments: &Json) -> Result<(), String> {
        self.0.validate(&arguments.to_rounded_value()).map_err(|error| {
            match error.instance_path().as_str() {
                "" => error.masked().to_string(),
                path => format!("at {path}, {}", error.masked()),
            }
        })
    }
}
