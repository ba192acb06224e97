//! The `webhook` channel.
