//! Agents registered through the admin API.
