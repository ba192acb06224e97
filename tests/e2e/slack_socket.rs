//! Slack over Socket Mode.
