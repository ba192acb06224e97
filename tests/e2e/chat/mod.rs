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

/// The same, and also with a directory that starts cold and takes a second for each call.
macro_rules! with_any_directory {
    ($($scenario:ident),+ $(,)?) => {
        on_every_platform!($($scenario),+);
        on_every_platform!(slack_cold: slack::Slack::start_cold() => $($scenario),+);
        on_every_platform!(teams_cold: teams::Teams::start_cold() => $($scenario),+);
    };
}

/// Makes a test of each scenario in which the cards go to people's own chats. It cannot hold one in
/// which someone who may not decide clicks, since they would have no card.
macro_rules! in_own_chats {
    ($($scenario:ident),+ $(,)?) => {
        on_every_platform!(slack_direct: async { own_chats::OwnChats(slack::Slack::start().await) } => $($scenario),+);
        on_every_platform!(teams_direct: async { own_chats::OwnChats(teams::Teams::start().await) } => $($scenario),+);
    };
}

mod batches;
mod cards;
mod confirming;
mod context;
mod deciding;
mod direct;
mod doctor;
mod floods;
mod reading;
mod routing;
