//! Button clicks. Activities here have been authenticated, and only the clicker sees the answer.

use serde_json::{Value, json};

use super::{
    TeamsBot,
    activity::Activity,
    adaptive,
    form::{self, Press},
};
use crate::{
    approvals::{Actor, Failure, Reach},
    chat::{
        cards::fitting_card,
        clicks::{Click, Reply},
    },
    domain::{
        notice::{Destination, Platform},
        person::{Identity, Member, Surface},
        request::Request,
    },
};

/// A page fits a card even if all of it is braces, which take four units each.
pub const PAGE_BYTES: usize = 8400;

impl TeamsBot {
    /// Returns the body of the invoke's answer. A decision is stored before that.
    pub(super) async fn click(&self, activity: &Activity) -> Value {
        if activity.text("/value/trigger").is_some_and(|trigger| trigger != "manual") {
            return saying("Only a click can act on a request.");
        }
        let Some(identity) = identity(activity) else {
            return saying("Teams did not say who you are. Sign in with your work account.");
        };
        let pressed = &activity.0["value"]["action"];
        let Some(press) = form::press(pressed) else {
            return saying("sayso does not know this button.");
        };
        if let Err(error) = self.note_presence(activity).await {
            tracing::warn!(%error, "could not record a Teams channel's service URL");
        }
        let conversation =
            Destination { platform: Platform::Teams, address: activity.channel().to_owned() };
        match press {
            Press::Back(request) => self.back(&request, identity, &conversation).await,
            Press::Action(action) => {
                let answers = form::answers(pressed);
                // The client stamps `replyToId`, at times wrongly, so it names no card to update.
                let (card, page_bytes) = (None, PAGE_BYTES);
                self.act(Click { identity, conversation, card, action, answers, page_bytes }).await
            }
        }
    }

    async fn act(&self, click: Click) -> Value {
        let id = &click.action.request;
        match click.handle(&self.approvals).await {
            Reply::Refusal(words) => saying(&words),
            Reply::Dialog(dialog) => Some(showing(adaptive::dialog(&dialog, id)))
                .filter(adaptive::fits)
                .unwrap_or_else(|| saying("This is too large for Teams. Use sayso review.")),
            Reply::Done => match self.approvals.request(Reach::All, id).await {
                Ok(request) => self.current_card(&request, &click.conversation).await,
                Err(_) => saying("Your decision is saved. The card will show it shortly."),
            },
        }
    }

    async fn back(&self, id: &str, identity: Identity, conversation: &Destination) -> Value {
        let actor = Actor { identity, conversation: Some(conversation), reach: Reach::All };
        match self.approvals.view(id, &actor).await {
            Ok(request) => self.current_card(&request, conversation).await,
            Err(Failure::Store(error)) => {
                tracing::error!(%error, "a card could not be read");
                saying("sayso could not read the request just now. Please try again.")
            }
            Err(refused) => saying(&refused.to_string()),
        }
    }

    async fn current_card(&self, request: &Request, conversation: &Destination) -> Value {
        let shrunk = request.notice(conversation).map_or(0, |notice| notice.shrunk);
        let card = fitting_card(&self.approvals, self.messenger.as_ref(), request, shrunk).await;
        showing(adaptive::card(&card))
    }
}

/// An anonymous guest of a meeting has no object id.
fn identity(activity: &Activity) -> Option<Identity> {
    let member = activity
        .text("/from/id")
        .map(|id| Member { conversation: activity.conversation().to_owned(), id: id.to_owned() });
    let id = activity.text("/from/aadObjectId")?.to_lowercase();
    Some(Identity { surface: Surface::Teams, id, member })
}

/// The card stays as it is.
pub fn saying(words: &str) -> Value {
    json!({ "statusCode": 200, "type": "application/vnd.microsoft.activity.message", "value": words })
}

fn showing(card: Value) -> Value {
    json!({ "statusCode": 200, "type": adaptive::CONTENT_TYPE, "value": card })
}
