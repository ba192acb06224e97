//! Quorum, edits, grants and escalation.
