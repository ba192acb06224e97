//! Button clicks. Activities here have been authenticated, and only the clicker sees the answer.

use serde_json::{Value, json};

use super::{
    TeamsBot,
    activity::Activity,
    adaptive,
    form::{self, Press},
};
use crate::{
    app::Visibility,
    model::domain::{
        notice::{Destination, Platform},
        person::{Identity, Member, Surface},
        request::Request,
    },
    surfaces::{
        cards::{Card, Dialog},
        chat::{
            cards::fitting_card,
            clicks::{Click, Reply},
        },
    },
};

/// The two ways in which a press arrives. Each takes its own kind of answer.
#[derive(Clone, Copy, PartialEq)]
pub enum Invoke {
    /// It is answered with a note, or with a card that the clicker sees in place of the message.
    OnCard,
    /// It opens a dialog, or comes from one.
    Dialog,
}

impl Invoke {
    pub fn of(activity: &Activity) -> Option<Self> {
        match activity.text("/name").filter(|_| activity.text("/type") == Some("invoke"))? {
            "adaptiveCard/action" => Some(Self::OnCard),
            "task/fetch" | "task/submit" => Some(Self::Dialog),
            _ => None,
        }
    }

    /// Shows a short message to the clicker, and leaves the card as it is.
    pub fn saying(self, words: &str) -> Value {
        match self {
            Self::OnCard => {
                json!({ "statusCode": 200, "type": "application/vnd.microsoft.activity.message", "value": words })
            }
            Self::Dialog => opening(&Dialog::saying(words), false),
        }
    }
}

impl TeamsBot {
    /// Returns the body of the invoke's answer, if it has one. A decision is stored before that.
    pub(super) async fn click(&self, activity: &Activity, invoke: Invoke) -> Option<Value> {
        let mut click = match read_click(activity, invoke) {
            Ok(click) => click,
            Err(words) => return Some(invoke.saying(words)),
        };
        if let Err(error) = self.note_presence(activity).await {
            tracing::warn!(%error, "could not record a Teams channel's service URL");
        }
        let is_listed = click.conversation.is_none();
        Some(match (click.handle(&self.app).await, invoke, &click.conversation) {
            (Reply::Note(words), ..) => invoke.saying(&words),
            (Reply::Dialog(dialog), Invoke::Dialog, _) => Some(opening(&dialog, is_listed))
                .filter(adaptive::fits)
                .unwrap_or_else(|| invoke.saying("This is too large for Teams. Use sayso review.")),
            // An empty answer closes the dialog.
            (Reply::Done(_), Invoke::Dialog, _) => return None,
            (Reply::Done(request), Invoke::OnCard, Some(to)) => {
                showing(&self.current_card(&request, to).await)
            }
            (Reply::Dialog(_), Invoke::OnCard, Some(to)) => self.renew_card(&click, to).await,
            (_, Invoke::OnCard, None) => {
                invoke.saying("This list is out of date. Ask for it again.")
            }
        })
    }

    /// This button cannot open the dialog that the call now needs, and that of the current card can.
    async fn renew_card(&self, click: &Click, to: &Destination) -> Value {
        let Ok(request) = self.app.request(Visibility::All, &click.action.request).await else {
            return Invoke::OnCard
                .saying("sayso could not read the request just now. Please try again.");
        };
        let mut card = self.current_card(&request, to).await;
        card.blocks.splice(
            1..1,
            Card::saying("This card was out of date. Press the button again.").blocks,
        );
        showing(&card)
    }

    async fn current_card(&self, request: &Request, to: &Destination) -> Card {
        let Ok(part) = self.app.part_for(request, to).await else {
            return Card::saying("Your role could not be looked up, so the request is not shown.");
        };
        fitting_card(&self.app, &self.messenger, part.as_ref(), &request.notice_or_new(to)).await
    }
}

/// The error is for the clicker.
fn read_click(activity: &Activity, invoke: Invoke) -> Result<Click, &'static str> {
    if activity.text("/value/trigger").is_some_and(|trigger| trigger != "manual") {
        return Err("Only a click can act on a request.");
    }
    let identity = identity(activity)
        .ok_or("Teams did not say who you are. Sign in with your work account.")?;
    let data = match invoke {
        Invoke::OnCard => &activity.0["value"]["action"]["data"],
        Invoke::Dialog => &activity.0["value"]["data"],
    };
    let here = Destination { platform: Platform::Teams, address: activity.channel().to_owned() };
    let (action, conversation) =
        match form::press(data).ok_or("sayso does not know this button.")? {
            Press::Listed(action) if activity.is_personal() => (action, None),
            Press::Action(action) | Press::Listed(action) => (action, Some(here)),
        };
    Ok(Click {
        identity,
        conversation,
        is_in_own_chat: activity.is_personal(),
        // The Teams client sometimes sets `replyToId` wrongly, so it is not used to find the card.
        card: None,
        action,
        answers: form::answers(data),
        page_size: adaptive::PAGE_SIZE,
    })
}

/// An anonymous guest of a meeting has no object id.
pub fn identity(activity: &Activity) -> Option<Identity> {
    let member = activity.text("/from/id").map(|id| Member {
        conversation: activity.conversation().to_owned(),
        id: id.to_owned(),
        server: Some(activity.service_url().to_owned()),
    });
    let id = activity.text("/from/aadObjectId")?.to_lowercase();
    Some(Identity { surface: Surface::Teams, id, member })
}

fn showing(card: &Card) -> Value {
    json!({ "statusCode": 200, "type": adaptive::CONTENT_TYPE, "value": adaptive::card(card, false) })
}

fn opening(dialog: &Dialog, is_listed: bool) -> Value {
    let card = json!({ "contentType": adaptive::CONTENT_TYPE, "content": adaptive::dialog(dialog, is_listed) });
    let size = if dialog.blocks.len() + dialog.fields.len() > 1 { "large" } else { "small" };
    let window = json!({ "title": dialog.title, "width": size, "height": size, "card": card });
    json!({ "task": { "type": "continue", "value": window } })
}
