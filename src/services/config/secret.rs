//! Values that may be written in place, or kept in the environment or a file.

use secrecy::SecretString;
use serde::Deserialize;

use super::place::Place;

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = r#"expected a string, { env = "NAME" } or { file = "path" }"#
)]
pub enum Secret {
    Inline(String),
    Env { env: String },
    File { file: String },
}

/// One secret, or a list of them during a rotation.
#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = r#"expected a string, { env = "NAME" }, { file = "path" } or a list of them"#
)]
pub enum Secrets {
    Many(Vec<Secret>),
    One(Secret),
}

impl Secret {
    pub fn resolve(&self, place: &Place) -> Option<SecretString> {
        let value = place.check(match self {
            Self::Inline(value) => Ok(value.clone()),
            Self::File { file } => place.read(file),
            // The error does not quote the text, because someone may have pasted the secret itself
            // here.
            Self::Env { env } if !is_variable_name(env) => {
                Err("env takes the name of a variable, not its value".to_owned())
            }
            Self::Env { env } => place.may_refer().and_then(|()| {
                std::env::var(env).map_err(|_| format!("the environment variable {env} is not set"))
            }),
        })?;
        place.check(match value.trim() {
            "" => Err("the value is empty"),
            value => Ok(value.into()),
        })
    }
}

fn is_variable_name(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with("whs")
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl Secrets {
    pub fn parse<T: std::str::FromStr<Err = String>>(&self, place: &Place) -> Vec<T> {
        use secrecy::ExposeSecret;
        self.check_each(place, |it, place| place.check(it.resolve(place)?.expose_secret().parse()))
    }

    pub fn check_each<T>(&self, place: &Place, check: fn(&Secret, &Place) -> Option<T>) -> Vec<T> {
        let all = match self {
            Self::One(secret) => std::slice::from_ref(secret),
            Self::Many(secrets) => secrets,
        };
        if all.is_empty() {
            place.fail("the list is empty");
        }
        all.iter().enumerate().filter_map(|(index, it)| check(it, &place.item(index))).collect()
    }
}
