//! What happened around a call, as far as one reader may know.

use super::{call::Call, id::RequestId, time::Timestamp};

#[derive(Debug, Clone, Default)]
pub struct CallContext {
    /// The last calls of the run before this request, newest first. For an agent that names no run,
    /// they are those of the thread.
    pub earlier_calls: Vec<PastCall>,
    /// The reader could see calls before those too.
    pub has_more: bool,
    /// The calls of this tool that people decided last, for this agent and tenant, newest first.
    pub decisions: Vec<PastCall>,
}

/// A call of another request.
#[derive(Debug, Clone)]
pub struct PastCall {
    pub request: RequestId,
    /// When it was submitted, or in [`CallContext::decisions`] when it was decided.
    pub at: Timestamp,
    pub call: Call,
}
