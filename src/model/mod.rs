//! The rules of the product. Nothing here does IO, and the time is a parameter.

pub mod domain;
pub mod facts;
pub mod frameworks;
pub mod lifecycle;
pub mod policy;
pub mod signing;
pub mod wire;
