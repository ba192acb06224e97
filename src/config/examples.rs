//! The file of examples that `sayso policy test` reads.
