//! The domain types. Nothing here does IO or reads a clock.

pub mod amount;
pub mod audience;
pub mod audit;
pub mod call;
pub mod change;
pub mod checkpoint;
pub mod context;
pub mod delivery;
pub mod edit;
pub mod erasure;
pub mod flood;
pub mod folders;
pub mod freeze;
pub mod gateway;
pub mod grant;
pub mod id;
pub mod job;
pub mod json;
pub mod layout;
pub mod mask;
pub mod named;
pub mod notice;
pub mod part;
pub mod person;
pub mod pin;
pub mod presentation;
pub mod queue;
pub mod quota;
pub mod raw;
pub mod refusal;
pub mod request;
pub mod requirement;
pub mod search;
pub mod session;
pub mod stop;
pub mod tally;
pub mod tenant;
pub mod text;
pub mod time;
pub mod tool;
pub mod total;

/// Stored records leave out such fields, which would otherwise be a third of their size.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
