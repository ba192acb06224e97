//! Keeps long computations from holding up the other tasks of an async thread.

use tokio::runtime::{Handle, RuntimeFlavor};

/// Handing the other tasks to another thread has a cost of its own, so cheap work is simply run.
pub fn run<T>(is_costly: bool, work: impl FnOnce() -> T) -> T {
    if is_costly && Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread {
        tokio::task::block_in_place(work)
    } else {
        work()
    }
}
