//! Reloading the configuration.
