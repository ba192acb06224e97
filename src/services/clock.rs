//! The one source of the time, so that tests can step it.

use std::sync::Arc;

use crate::model::domain::time::Timestamp;

#[derive(Clone)]
pub struct Clock(pub Arc<dyn Fn() -> Timestamp + Send + Sync>);

impl Clock {
    pub fn system() -> Self {
        Self(Arc::new(|| Timestamp(chrono::Utc::now().timestamp_micros())))
    }

    pub fn now(&self) -> Timestamp {
        (self.0)()
    }
}
