//! Finding the call that a client cancels, on this replica or another.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use tokio_util::sync::CancellationToken;

use super::{Gateway, access::Access};
use crate::{
    app::AppError,
    model::domain::{audit::sha256_hex, gateway, json::RawJson},
    services::mcp::frame::Id,
};

/// The calls that this replica is handling. One that has just arrived is not in the database yet.
#[derive(Default)]
pub struct Waiters(Mutex<HashMap<String, Arc<Waiter>>>);

pub struct Waiter {
    /// `None` without a session, where the ids of two clients could be the same.
    pub name: Option<String>,
    pub cancelled: CancellationToken,
    is_forwarded: AtomicBool,
}

impl Waiters {
    pub fn add(&self, access: &Access, id: &Id) -> Arc<Waiter> {
        let (name, cancelled) = (name_of(access, id), CancellationToken::new());
        let waiter = Arc::new(Waiter { name, cancelled, is_forwarded: AtomicBool::new(false) });
        self.all().extend(waiter.name.clone().map(|name| (name, waiter.clone())));
        waiter
    }

    pub fn remove(&self, waiter: &Arc<Waiter>) {
        let Some(name) = &waiter.name else { return };
        let mut all = self.all();
        if all.get(name).is_some_and(|known| Arc::ptr_eq(known, waiter)) {
            all.remove(name);
        }
    }

    fn all(&self) -> MutexGuard<'_, HashMap<String, Arc<Waiter>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Waiter {
    /// Returns false if the call was cancelled first. Any later cancellation goes on to the server.
    pub fn begin_forwarding(&self) -> bool {
        self.is_forwarded.store(true, Ordering::SeqCst);
        !self.cancelled.is_cancelled()
    }
}

/// Returns whether the request was a call that the server has not seen.
pub async fn cancel_held(gateway: &Gateway, access: &Access, id: &Id) -> Result<bool, AppError> {
    let Some((name, thread)) = name_of(access, id).zip(access.context.thread.as_ref()) else {
        return Ok(false);
    };
    let here = gateway.waiters.all().get(&name).cloned();
    if let Some(waiter) = &here {
        waiter.cancelled.cancel();
        if waiter.is_forwarded.load(Ordering::SeqCst) {
            return Ok(false);
        }
    }
    let is_meant = |call: &gateway::Gateway| call.waiter.as_ref() == Some(&name);
    Ok(gateway.app.cancel_calls(&access.agent, thread, is_meant).await? || here.is_some())
}

fn name_of(access: &Access, id: &Id) -> Option<String> {
    let name = (&access.agent, &access.server.name, access.session.as_ref()?.thread(), id);
    Some(sha256_hex(RawJson::of(&name).text())[..32].to_owned())
}
