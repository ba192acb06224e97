//! The domain types. Nothing here does IO or reads a clock.

pub mod audience;
pub mod audit;
pub mod call;
pub mod change;
pub mod checkpoint;
pub mod delivery;
pub mod edit;
pub mod grant;
pub mod job;
pub mod json;
pub mod layout;
pub mod mask;
pub mod named;
pub mod notice;
pub mod part;
pub mod person;
pub mod quota;
pub mod raw;
pub mod refusal;
pub mod request;
pub mod requirement;
pub mod session;
pub mod stop;
pub mod tally;
pub mod text;
pub mod time;
