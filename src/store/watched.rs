//! A PostgreSQL connection that is given up, not waited for, when the server falls silent.

use std::time::Duration;

use sqlx::{PgConnection, PgPool, Postgres, pool::PoolConnection};

use super::StoreError;

/// After a failover, a connection to the old server may never answer or close.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Watched {
    connection: Option<PoolConnection<Postgres>>,
    /// Nothing is under way on it. Otherwise it is closed, which rolls its transaction back.
    is_reusable: bool,
}

impl Watched {
    pub async fn acquire(pool: &PgPool) -> Result<Self, StoreError> {
        Ok(Self { connection: Some(pool.acquire().await?), is_reusable: false })
    }

    pub fn connection(&mut self) -> &mut PgConnection {
        self.connection.as_mut().expect("it is taken only when dropped")
    }

    pub fn release(mut self) {
        self.is_reusable = true;
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        if !self.is_reusable {
            drop(self.connection.take().map(PoolConnection::detach));
        }
    }
}

pub async fn in_time<T>(statement: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    let silence = |_| std::io::Error::new(std::io::ErrorKind::TimedOut, "no answer within 10 s");
    tokio::time::timeout(STATEMENT_TIMEOUT, statement).await.map_err(silence)?
}
