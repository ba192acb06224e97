//! Sends the audit log to a collector, in order and at least once.

use std::time::Duration;

use http::header::CONTENT_TYPE;

use super::WebhookSender;
use crate::services::jobs::{JobResult, Next, backoff};

const TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

impl WebhookSender {
    pub async fn stream_audit(&self, failures: u32) -> anyhow::Result<JobResult> {
        let config = self.app.config();
        // A replica that has a collector queues the job again.
        let Some(collector) = &config.audit.stream else { return Ok(JobResult::default()) };
        let batch = self.app.unstreamed_rows().await?;
        let Some(last) = batch.rows.last() else { return Ok(JobResult::default()) };
        let mut body = Vec::new();
        batch.rows.iter().for_each(|row| row.write_line(&mut body));
        let post = self.http.post(collector.url.clone()).timeout(TIMEOUT);
        let post =
            post.headers(collector.headers.clone()).header(CONTENT_TYPE, "application/x-ndjson");
        if let Some(error) = self.send("collector", post.body(body)).await.0.error() {
            tracing::warn!("could not stream the audit log: {error}");
            return Ok(JobResult::retry_after(backoff(failures, LONGEST_BACKOFF)));
        }
        if failures > 0 {
            tracing::info!("the collector accepts the audit stream again");
        }
        self.app.record_streamed(last.seq).await?;
        let next = if batch.is_last { Next::Done } else { Next::Again };
        Ok(JobResult { next, pause: Duration::ZERO })
    }
}
