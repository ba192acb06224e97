//! Reading a request's body, within a limit of its own and one that all bodies share.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use http::StatusCode;
use http_body_util::BodyExt;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::Problem;

const TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const LONGEST_DISCARD: Duration = Duration::from_secs(2);

/// A parsed value takes a hundred times its bytes, so a larger body must be mostly text.
const ANY_SHAPE_BYTES: usize = 1 << 20;
const MARKS_ALWAYS_ALLOWED: usize = 600_000;

/// A body is read before its sender is known, so strangers must not be able to fill the memory.
const SHARED_BYTES: usize = 32 << 20;
static SHARED: Semaphore = Semaphore::const_new(SHARED_BYTES);
/// The first bytes of each body do not count against the shared limit, so large bodies cannot lock
/// out ordinary ones.
const FREE_BYTES: usize = 16 << 10;

/// Dense JSON takes forty times its size once parsed, so only this many bytes of large bodies are
/// processed at a time.
const WORKING_BYTES: usize = 1 << 20;
static WORKING: Semaphore = Semaphore::const_new(WORKING_BYTES);
/// Smaller bodies skip the queue. That includes chat clicks, which must be answered quickly.
const UNQUEUED_BYTES: usize = 128 << 10;

/// A body with its memory permits, which are released when the last reference to it is dropped.
struct PermittedBody {
    bytes: Vec<u8>,
    share: SemaphorePermit<'static>,
    _turn: Option<SemaphorePermit<'static>>,
}

impl AsRef<[u8]> for PermittedBody {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub async fn read_body(body: Body, limit: usize) -> Result<Bytes, Problem> {
    let too_slow = |_| {
        Problem::new(StatusCode::REQUEST_TIMEOUT, "slow_body", "The body took over 30 s to arrive.")
    };
    let mut held = tokio::time::timeout(TIMEOUT, read(body, limit)).await.map_err(too_slow)??;
    let turn = tokio::time::timeout(LONGEST_WAIT, wait_for_work_permit(held.bytes.len())).await;
    held._turn = turn.map_err(|_| Problem::overloaded("large bodies"))?;
    Ok(Bytes::from_owner(held))
}

/// Waits until JSON of this size may be parsed. Hold the permit for as long as the parsed value is
/// in use.
pub async fn wait_for_work_permit(bytes: usize) -> Option<SemaphorePermit<'static>> {
    if bytes <= UNQUEUED_BYTES {
        return None;
    }
    WORKING.acquire_many(bytes.min(WORKING_BYTES) as u32).await.ok()
}

async fn read(mut body: Body, limit: usize) -> Result<PermittedBody, Problem> {
    let too_large = || {
        let detail = format!("The body is over the limit of {limit} bytes.");
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail)
    };
    if body.size_hint().lower() > limit as u64 {
        tokio::spawn(tokio::time::timeout(LONGEST_DISCARD, discard(body)));
        return Err(too_large());
    }
    let mut held = PermittedBody { bytes: Vec::new(), share: take_memory_permit(0)?, _turn: None };
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|_| {
            Problem::new(StatusCode::BAD_REQUEST, "incomplete_body", "The body ended early.")
        })?;
        let Ok(chunk) = frame.into_data() else { continue };
        let length = held.bytes.len() + chunk.len();
        if length > limit {
            return Err(too_large());
        }
        // A single body within `body_bytes` must always fit, so its share is capped.
        let share = length.saturating_sub(FREE_BYTES).min(SHARED_BYTES);
        held.share.merge(take_memory_permit(share - held.share.num_permits())?);
        held.bytes.extend_from_slice(&chunk);
    }
    let most = (limit / 8).max(MARKS_ALWAYS_ALLOWED);
    if held.bytes.len() > ANY_SHAPE_BYTES
        && held.bytes.iter().filter(|byte| b",[{".contains(byte)).count() > most
    {
        let detail = format!("The body is over the limit of {most} commas and opening brackets.");
        return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail));
    }
    Ok(held)
}

/// A client that is cut off while it sends sees a broken pipe, and never reads why it was refused.
async fn discard(mut body: Body) {
    while let Some(Ok(_)) = body.frame().await {}
}

fn take_memory_permit(bytes: usize) -> Result<SemaphorePermit<'static>, Problem> {
    SHARED.try_acquire_many(bytes as u32).map_err(|_| Problem::overloaded("large bodies"))
}
