//! Tools that read a database as it is, without migrating it or starting a writer.

pub mod backup;
pub mod copy;
pub mod health;
pub mod history;
