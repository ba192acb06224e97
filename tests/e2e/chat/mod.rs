//! Scenarios that hold on every chat platform. Each is written once, against `Chat`.

/// Makes a test of each scenario for each platform.
macro_rules! on_every_platform {
    ($($scenario:ident),+ $(,)?) => {
        mod slack_http {
            $(
                #[tokio::test]
                async fn $scenario() {
                    super::$scenario(crate::stand_in::slack::Slack::start().await.chat()).await;
                }
            )+
        }
    };
}

mod batches;
mod cards;
mod deciding;
mod routing;
