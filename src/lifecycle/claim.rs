//! An approved call is executed at most once.
