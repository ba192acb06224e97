//! Reading a request's body, within a limit of its own and one that all bodies share.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use http::StatusCode;
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::Problem;

const TIMEOUT: Duration = Duration::from_secs(30);

/// A body is read before its sender is known, so strangers must not be able to fill the memory.
const SHARED_BYTES: usize = 32 << 20;
static SHARED: Semaphore = Semaphore::const_new(SHARED_BYTES);
/// An ordinary body takes no share, so large ones cannot crowd it out.
const FREE_BYTES: usize = 16 << 10;

/// Gives its share back when the last handle on it is dropped.
struct Held {
    bytes: Vec<u8>,
    share: SemaphorePermit<'static>,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub async fn read_body(body: Body, limit: usize) -> Result<Bytes, Problem> {
    let too_slow = |_| {
        Problem::new(StatusCode::REQUEST_TIMEOUT, "slow_body", "The body took over 30 s to arrive.")
    };
    tokio::time::timeout(TIMEOUT, read(body, limit)).await.map_err(too_slow)?
}

async fn read(mut body: Body, limit: usize) -> Result<Bytes, Problem> {
    let too_large = || {
        let detail = format!("The body is over the limit of {limit} bytes.");
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail)
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let mut held = Held { bytes: Vec::new(), share: take_share(0)? };
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|_| {
            Problem::new(StatusCode::BAD_REQUEST, "incomplete_body", "The body ended early.")
        })?;
        let Ok(chunk) = frame.into_data() else { continue };
        let length = held.bytes.len() + chunk.len();
        if length > limit {
            return Err(too_large());
        }
        // Whatever `body_bytes` allows must fit by itself.
        let share = length.saturating_sub(FREE_BYTES).min(SHARED_BYTES);
        held.share.merge(take_share(share - held.share.num_permits())?);
        held.bytes.extend_from_slice(&chunk);
    }
    Ok(Bytes::from_owner(held))
}

fn take_share(bytes: usize) -> Result<SemaphorePermit<'static>, Problem> {
    SHARED.try_acquire_many(bytes as u32).map_err(|_| Problem::overloaded("large bodies"))
}
