//! Tools that read a database as it is, without migrating it or starting a writer.

pub mod backup;
pub mod clock;
pub mod copy;
pub mod history;
