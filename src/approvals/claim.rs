//! Claiming an approved call, and reporting what became of it.
