//! Socket Mode: keeps a socket to Slack open, so that sayso needs no public address.

use std::time::{Duration, Instant};

use tokio::{sync::oneshot, task::JoinSet, time::sleep};
use tokio_util::sync::CancellationToken;

use super::{
    SlackBot,
    connection::{Connection, Disconnect},
};
use crate::services::{apis::PlatformError, jobs::backoff};

const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// A socket that lasts this long resets the count of failures. A greeting is not enough, since
/// Slack also greets sockets that it then refuses.
const STABLE_AFTER: Duration = Duration::from_secs(30);

/// Returns once the server is stopping and every envelope that was received is acknowledged.
pub async fn listen(bot: SlackBot, stopping: CancellationToken) {
    let mut sockets = JoinSet::new();
    stopping.run_until_cancelled(keep_open(bot, &mut sockets, &stopping)).await;
    while sockets.join_next().await.is_some() {}
}

async fn keep_open(bot: SlackBot, sockets: &mut JoinSet<()>, stopping: &CancellationToken) {
    let mut newest = CancellationToken::new();
    let mut failures = 0;
    loop {
        while sockets.try_join_next().is_some() {}
        let disconnect = match Connection::open(bot.clone()).await {
            Ok(connection) => {
                // Close the previous socket only after the new one is open.
                std::mem::take(&mut newest).cancel();
                let opened = Instant::now();
                let (report, disconnect) = oneshot::channel();
                sockets.spawn(connection.serve(report, newest.clone(), stopping.clone()));
                let disconnect =
                    disconnect.await.unwrap_or_else(|_| Disconnect::lost("its task ended"));
                if opened.elapsed() > STABLE_AFTER {
                    failures = 0;
                }
                disconnect
            }
            Err(disconnect) => disconnect,
        };
        let wait = pause(&disconnect, failures);
        if let Disconnect::Failed(error) = disconnect {
            tracing::warn!(
                "Slack's clicks cannot reach sayso; reconnecting in {:.0} s: {error}",
                wait.as_secs_f32()
            );
        }
        failures = failures.saturating_add(1);
        sleep(wait).await;
    }
}

/// The first failure is retried at once, since clicks are lost while no socket is open.
fn pause(disconnect: &Disconnect, failures: u32) -> Duration {
    match (disconnect, failures) {
        (Disconnect::Failed(PlatformError::Throttled(wait)), _) => *wait,
        (Disconnect::Refresh | Disconnect::Failed(PlatformError::Transient(_)), 0) => {
            Duration::ZERO
        }
        _ => backoff(failures, LONGEST_BACKOFF),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_first_mishap_is_followed_at_once() {
        let refused = Disconnect::Failed(PlatformError::NeedsOperator("link_disabled".to_owned()));
        assert!(!pause(&refused, 0).is_zero());
        for disconnect in [Disconnect::Refresh, Disconnect::lost("reset")] {
            assert!(pause(&disconnect, 0).is_zero());
            assert!(pause(&disconnect, 1) < pause(&disconnect, 3));
            assert!(pause(&disconnect, u32::MAX) < LONGEST_BACKOFF * 2);
        }
        let wait = Duration::from_secs(90);
        assert_eq!(pause(&Disconnect::Failed(PlatformError::Throttled(wait)), 0), wait);
    }
}
