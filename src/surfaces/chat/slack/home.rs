//! The Home tab, which is kept current for a while after a person opens it.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use serde_json::json;

use super::{SlackBot, blocks};
use crate::{
    model::domain::{audit::sha256_hex, time::Timestamp},
    surfaces::cards::{Block, Command},
};

const REDRAW_EVERY: Duration = Duration::from_secs(3);
/// Slack does not say when a tab is closed, and tells us again whenever it is opened.
const WATCHED_FOR: Duration = Duration::from_secs(3600);
const MAX_WATCHED: usize = 50;

/// By user id.
#[derive(Default)]
pub struct OpenHomes(Mutex<HashMap<String, Home>>);

#[derive(Clone)]
struct Home {
    opened_at: Timestamp,
    /// The digest of what it shows.
    drawn: Option<String>,
}

impl OpenHomes {
    fn lock(&self) -> std::sync::MutexGuard<'_, HashMap<String, Home>> {
        self.0.lock().expect("never poisoned")
    }
}

impl SlackBot {
    pub(super) async fn open_home(self, user: String) {
        {
            let mut homes = self.homes.lock();
            homes.insert(user.clone(), Home { opened_at: self.app.clock.now(), drawn: None });
            let oldest =
                homes.iter().min_by_key(|(_, home)| home.opened_at).map(|(id, _)| id.clone());
            if let Some(oldest) = oldest.filter(|_| homes.len() > MAX_WATCHED) {
                homes.remove(&oldest);
            }
        }
        self.redraw_home(&user).await;
    }

    pub(super) async fn keep_homes_current(self) {
        loop {
            self.app.clock.sleep(REDRAW_EVERY).await;
            let now = self.app.clock.now();
            self.homes.lock().retain(|_, home| now.since(home.opened_at) < WATCHED_FOR);
            let users = Vec::from_iter(self.homes.lock().keys().cloned());
            for user in users {
                self.redraw_home(&user).await;
            }
        }
    }

    async fn redraw_home(&self, user: &str) {
        let (pending, grants) = tokio::join!(
            self.answer(user, Command::Pending, ""),
            self.answer(user, Command::Grants, "")
        );
        // For a stranger, or when the look-up fails, both answers are the same message.
        let mut answers = vec![pending.blocks, grants.blocks];
        answers.dedup();
        let blocks = blocks::render(&answers.join(&Block::Divider));
        let view = json!({ "type": "home", "blocks": blocks }).to_string();
        let drawn = Some(sha256_hex(&view));
        if self.homes.lock().get(user).is_none_or(|home| home.drawn == drawn) {
            return;
        }
        match self.api.call("views.publish", &[("user_id", user), ("view", &view)]).await {
            Ok(_) => self
                .homes
                .lock()
                .get_mut(user)
                .into_iter()
                .for_each(|it| it.drawn.clone_from(&drawn)),
            Err(error) => {
                tracing::warn!("Slack did not show a Home tab: {error}");
                if !error.is_temporary() {
                    self.homes.lock().remove(user);
                }
            }
        }
    }
}
