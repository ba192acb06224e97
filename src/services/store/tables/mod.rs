//! The queries, with one file for each subject.

pub mod agents;
pub mod audit;
pub mod calls;
pub mod checkpoints;
mod context;
pub mod gauges;
pub mod grants;
mod indexing;
pub mod installs;
pub mod jobs;
pub mod leases;
pub mod lists;
pub mod mail;
pub mod payloads;
pub mod queues;
pub mod requests;
pub mod restores;
pub mod restrictions;
pub mod search;
pub mod sessions;
pub mod stats;
pub mod stops;
pub mod threads;
