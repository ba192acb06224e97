//! A value that has not been masked.

use serde::Deserialize;

/// It can be neither printed nor serialised, and `clippy.toml` disallows reading it wherever that
/// is not expected. So the types that hold one are safe to hand to a card, a page or the log.
#[derive(Clone, Deserialize)]
#[serde(transparent)]
pub struct Raw<T>(T);

impl<T> Raw<T> {
    pub fn new(value: T) -> Self {
        Self(value)
    }

    pub fn expose(&self) -> &T {
        &self.0
    }

    pub fn expose_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
