//! `sayso policy`, and what `check` says of conditions and rules.
