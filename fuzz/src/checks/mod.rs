//! What must hold for any input, beside the absence of a panic.

pub mod json;
pub mod masks;
pub mod pauses;
pub mod signatures;
pub mod text;
