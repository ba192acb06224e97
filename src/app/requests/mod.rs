//! The use cases that change one request.

mod cancel;
mod claim;
pub(super) mod decide;
mod deliveries;
mod narrowing;
#[cfg(test)]
mod properties;
mod stop;
pub(super) mod submit;
mod sweep;
pub(super) mod visibility;
mod wait;
