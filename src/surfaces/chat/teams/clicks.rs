//! Button clicks. Activities here have been authenticated, and only the clicker sees the answer.

use serde_json::{Value, json};

use super::{
    TeamsBot,
    activity::Activity,
    adaptive,
    form::{self, Press},
};
use crate::{
    app::{Actor, AppError, Visibility},
    model::domain::{
        id::RequestId,
        notice::{Destination, Platform},
        person::{Identity, Member, Surface},
        request::Request,
    },
    surfaces::{
        cards::{Command, Verb},
        chat::{
            cards::fitting_card,
            clicks::{Click, Reply},
        },
    },
};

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
        let (action, conversation) = match press {
            Press::Back(request) => return self.back(&request, identity, &conversation).await,
            // No card has this button. Refuse it, because the sign-in link would be shown wherever
            // it was pressed.
            Press::Command(Command::Login) => return saying("sayso does not know this button."),
            Press::Command(command) => return self.list(identity, command).await,
            Press::Listed(action) if activity.is_personal() => (action, None),
            Press::Action(action) | Press::Listed(action) => (action, Some(conversation)),
        };
        let answers = form::answers(pressed);
        // The Teams client sometimes sets `replyToId` wrongly, so it is not used to find the card.
        let card = None;
        let page_size = adaptive::PAGE_SIZE;
        self.act(Click { identity, conversation, card, action, answers, page_size }).await
    }

    async fn act(&self, click: Click) -> Value {
        let id = &click.action.request;
        let back = match (&click.conversation, &click.action.verb) {
            (Some(_), _) => Press::Back(id.clone()),
            (None, Verb::Revoke(_)) => Press::Command(Command::Grants),
            (None, _) => Press::Command(Command::Pending),
        };
        match (click.handle(&self.app).await, &click.conversation) {
            (Reply::Refusal(words), _) => saying(&words),
            (Reply::Dialog(dialog), _) => Some(showing(adaptive::dialog(&dialog, &back)))
                .filter(adaptive::fits)
                .unwrap_or_else(|| saying("This is too large for Teams. Use sayso review.")),
            (Reply::Done(_), None) => self.list(click.identity.clone(), Command::Pending).await,
            (Reply::Done(request), Some(to)) => self.current_card(&request, to).await,
        }
    }

    async fn list(&self, identity: Identity, command: Command) -> Value {
        showing(adaptive::card(&self.answer(identity, command, "").await, true))
    }

    async fn back(&self, id: &RequestId, identity: Identity, conversation: &Destination) -> Value {
        let actor =
            Actor { identity, conversation: Some(conversation), visibility: Visibility::All };
        // Others in the conversation may see more, so the card is drawn from the whole request.
        let request = match self.app.view(id, &actor).await {
            Ok(_) => self.app.request(Visibility::All, id).await,
            Err(failure) => Err(failure),
        };
        match request {
            Ok(request) => self.current_card(&request, conversation).await,
            Err(AppError::Store(error)) => {
                tracing::error!(%error, "a card could not be read");
                saying("sayso could not read the request just now. Please try again.")
            }
            Err(refused) => saying(&refused.to_string()),
        }
    }

    async fn current_card(&self, request: &Request, conversation: &Destination) -> Value {
        let shrunk = request.notice(conversation).map_or(0, |notice| notice.shrunk);
        let card =
            fitting_card(&self.app, self.messenger.as_ref(), request, conversation, shrunk).await;
        showing(adaptive::card(&card, false))
    }
}

/// An anonymous guest of a meeting has no object id.
pub fn identity(activity: &Activity) -> Option<Identity> {
    let member = activity
        .text("/from/id")
        .map(|id| Member { conversation: activity.conversation().to_owned(), id: id.to_owned() });
    let id = activity.text("/from/aadObjectId")?.to_lowercase();
    Some(Identity { surface: Surface::Teams, id, member })
}

/// Shows a short message to the clicker, and leaves the card as it is.
pub fn saying(words: &str) -> Value {
    json!({ "statusCode": 200, "type": "application/vnd.microsoft.activity.message", "value": words })
}

fn showing(card: Value) -> Value {
    json!({ "statusCode": 200, "type": adaptive::CONTENT_TYPE, "value": card })
}
