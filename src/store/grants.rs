//! Standing approvals.
