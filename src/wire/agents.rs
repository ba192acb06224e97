//! Registering agents.
