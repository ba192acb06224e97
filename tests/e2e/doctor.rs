//! `sayso doctor`: each connection is tried, and each failure says what to change.
