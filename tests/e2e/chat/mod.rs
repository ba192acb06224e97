//! Scenarios that hold on every chat platform. Each is written once, against `Chat`.

/// Makes a test of each scenario for each platform.
macro_rules! on_every_platform {
    ($($scenario:ident),+ $(,)?) => {
        on_every_platform!(slack_http: slack::Slack::start() => $($scenario),+);
        on_every_platform!(slack_socket: slack::Slack::start_with_socket() => $($scenario),+);
        on_every_platform!(teams: teams::Teams::start() => $($scenario),+);
    };
    ($platform:ident: $stand_in:expr => $($scenario:ident),+) => {
        mod $platform {
            use crate::stand_in::*;
            $(
                #[tokio::test]
                async fn $scenario() {
                    super::$scenario($stand_in.await.chat()).await;
                }
            )+
        }
    };
}

mod batches;
mod cards;
mod confirming;
mod context;
mod deciding;
mod reading;
mod routing;
