//! What is peculiar to Teams: its tokens, activities, errors and directory.

mod activities;
mod beside_slack;
mod connector;
mod directory;
mod sign_in;
mod tokens;

use crate::harness::*;
use crate::stand_in::teams::Teams;

async fn start() -> (Teams, Chat, Sayso) {
    start_on(Teams::start().await, "").await
}

async fn start_on(teams: Teams, changes: &str) -> (Teams, Chat, Sayso) {
    let chat = teams.chat();
    let app = Sayso::in_chat(&chat, changes).await;
    (teams, chat, app)
}

/// Waits until the request says why its card is not posted.
async fn notice_error(app: &Sayso, request: &Request) -> String {
    let error =
        async || app.agent().reads(request).await["notice"]["error"].as_str().map(str::to_owned);
    eventually("the notice's error", error).await
}
