//! Which requests share a chat thread: those of one `thread`, or of a run and its sub-agents,
//! within one tenant.

use crate::{
    model::domain::request::Context,
    services::store::{Store, StoreError},
};

/// Also ends a loop of runs that name each other as parent.
const MAX_ANCESTORS: usize = 16;

/// Every name that the request's conversation goes by, most telling first.
pub async fn keys(store: &Store, context: &Context) -> Result<Vec<String>, StoreError> {
    let tenant = context.tenant.as_deref();
    let key = |kind, name: &str| serde_json::json!([tenant, kind, name]).to_string();
    let mut keys = Vec::new();
    // A sub-agent belongs with its parent, even when it has a thread of its own.
    let mut parent = context.parent_run.clone();
    for _ in 0..MAX_ANCESTORS {
        let Some(run) = parent else { break };
        let thread;
        (thread, parent) = store.run_context(tenant, &run).await?;
        keys.extend(thread.map(|thread| key("thread", &thread)));
        keys.push(key("run", &run));
    }
    keys.extend(context.thread.iter().map(|thread| key("thread", thread)));
    keys.extend(context.run.iter().map(|run| key("run", run)));
    let mut seen = std::collections::HashSet::new();
    keys.retain(|key| seen.insert(key.clone()));
    Ok(keys)
}
