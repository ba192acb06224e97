//! Values that are kept in memory for a while.

use std::{any::Any, marker::PhantomData, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;

/// moka is slow to compile, and is compiled again for each type of value. So all caches hold this one.
type Entry = Arc<dyn Any + Send + Sync>;

#[derive(Clone)]
pub struct Cache<Value>(moka::future::Cache<String, Entry>, PhantomData<Value>);

impl<Value: Clone + Send + Sync + 'static> Cache<Value> {
    /// Forgets a value this long after it was made.
    pub fn with_lifetime(lifetime: Duration, capacity: u64) -> Self {
        let builder = moka::future::Cache::builder().max_capacity(capacity);
        Self(builder.time_to_live(lifetime).build(), PhantomData)
    }

    /// Forgets a value this long after it was last asked for.
    pub fn with_idle_time(idle_time: Duration, capacity: u64) -> Self {
        let builder = moka::future::Cache::builder().max_capacity(capacity);
        Self(builder.time_to_idle(idle_time).build(), PhantomData)
    }

    pub async fn get(&self, key: &str) -> Option<Value> {
        self.0.get(key).await.map(|entry| Self::value(&entry))
    }

    /// Callers that miss the same key at the same time share one `make`.
    pub async fn get_or_make(&self, key: &str, make: impl Future<Output = Value> + Send) -> Value {
        let make: BoxFuture<Entry> = Box::pin(async { Arc::new(make.await) as Entry });
        Self::value(&self.0.get_with_by_ref(key, make).await)
    }

    /// Like [`Self::get_or_make`], but a failure is not kept.
    pub async fn try_get_or_make<Error: Clone + Send + Sync + 'static>(
        &self,
        key: &str,
        make: impl Future<Output = Result<Value, Error>> + Send,
    ) -> Result<Value, Error> {
        let make: BoxFuture<Result<Entry, Error>> =
            Box::pin(async { Ok(Arc::new(make.await?) as Entry) });
        let entry = self.0.try_get_with_by_ref(key, make).await.map_err(Arc::unwrap_or_clone)?;
        Ok(Self::value(&entry))
    }

    pub fn contains(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn count(&self) -> usize {
        self.0.iter().count()
    }

    fn value(entry: &Entry) -> Value {
        entry.downcast_ref::<Value>().expect("a cache holds one type of value").clone()
    }
}
