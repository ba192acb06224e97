//! sayso: people approve an AI agent's tool calls. `docs/architecture.md` maps these modules.

mod agent;
// A wildcard arm would give a new decision, status or event the meaning of an old one.
#[deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]
mod app;
mod cli;
#[deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]
mod model;
mod server;
mod services;
mod surfaces;

use mimalloc::{MiMalloc, sys};

/// glibc's allocator either makes the threads wait for one heap, or keeps each thread's heap as
/// large as it ever was.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

fn main() -> std::process::ExitCode {
    // Memory is taken only when it is needed and given back at once, so that a limit on it holds.
    mimalloc::option_set(sys::mi_option_arena_eager_commit, 0);
    mimalloc::option_set(sys::mi_option_purge_delay, 0);
    // A block of over 4 MiB is unmapped when it is freed, or it would still count against that limit.
    mimalloc::option_set(sys::mi_option_arena_max_object_size, 4096);
    cli::main()
}
