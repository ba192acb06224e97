//! Roles that come from the Slack directory.
