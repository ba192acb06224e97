//! The use cases that change one request.

pub(super) mod bursts;
mod cancel;
pub(super) mod claim;
pub(super) mod decide;
mod deliveries;
mod following;
pub(super) mod gateway;
mod indexing;
#[cfg(test)]
mod properties;
mod stop;
pub(super) mod submit;
mod sweep;
pub(super) mod visibility;
mod wait;
