//! The lines that `sayso doctor` prints.

use std::{fmt::Display, io};

use crate::{cli::output::say, model::domain::text::excerpt, services::apis::PlatformError};

#[derive(Default)]
pub struct Report {
    pub failures: usize,
}

impl Report {
    /// Returns whether it passed.
    pub fn line<T>(&mut self, subject: &str, result: Result<T, impl Display>) -> io::Result<bool> {
        match &result {
            Ok(_) => say!("ok      {}", excerpt(subject, 600))?,
            Err(fix) => {
                self.failures += 1;
                say!("FAILED  {}: {}", excerpt(subject, 200), excerpt(&fix.to_string(), 800))?;
            }
        }
        Ok(result.is_ok())
    }

    pub fn note(&self, words: &str) -> io::Result<()> {
        say!("note    {}", excerpt(words, 800))
    }
}

/// Adds `fix` when the thing asked for does not exist.
pub fn advise<T>(result: Result<T, PlatformError>, fix: &str) -> Result<T, String> {
    result.map_err(|error| match &error {
        PlatformError::Gone(code) => format!("{code}: {fix}"),
        _ => error.to_string(),
    })
}
