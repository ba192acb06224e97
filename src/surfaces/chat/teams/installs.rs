//! Everything but clicks: the app being added or removed, and people writing to it.

use std::sync::Arc;

use super::{TeamsBot, activity::Activity};
use crate::{
    model::domain::text::excerpt,
    services::store::{Install, StoreError},
};

impl TeamsBot {
    pub(super) async fn observe(self: Arc<Self>, activity: Activity) -> Result<(), StoreError> {
        match (activity.text("/type").unwrap_or_default(), activity.text("/action")) {
            ("installationUpdate", Some("add" | "add-upgrade")) => {
                self.note(&activity, false).await
            }
            ("installationUpdate", Some("remove" | "remove-upgrade")) => {
                self.note(&activity, true).await
            }
            ("conversationUpdate", _) if activity.lists_bot("membersAdded", "/id") => {
                self.note(&activity, false).await
            }
            ("conversationUpdate", _) if activity.lists_bot("membersRemoved", "/id") => {
                self.note(&activity, true).await
            }
            ("message", _)
                if activity.is_personal() || activity.lists_bot("entities", "/mentioned/id") =>
            {
                self.note_presence(&activity).await?;
                tokio::spawn(self.serve_connection(activity));
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// A click or a mention proves that the app is installed, even if the installation event was
    /// missed.
    pub(super) async fn note_presence(&self, activity: &Activity) -> Result<(), StoreError> {
        let known = self.app.teams_install(activity.channel()).await?;
        match known {
            Some(known) if !known.is_removed && known.service_url == activity.service_url() => {
                Ok(())
            }
            _ => self.note(activity, false).await,
        }
    }

    async fn note(&self, activity: &Activity, is_removed: bool) -> Result<(), StoreError> {
        if !activity.is_in_channel() {
            return Ok(());
        }
        let service_url = activity.service_url().to_owned();
        if self.api.trusted(&service_url).is_none() {
            tracing::warn!(
                "Teams named the service URL {}, which is not trusted; if it is right, set teams.service_url",
                excerpt(&service_url, 200)
            );
            return Ok(());
        }
        let install = Install { service_url, is_removed };
        self.app.record_teams_install(activity.channel(), activity.team(), &install).await
    }
}
