//! Turns a click or a submitted form into a use case. All permission checks are in the use case.

use std::collections::HashMap;

use crate::{
    app::{Actor, App, AppError, Revoker, Visibility},
    model::{
        domain::{
            grant::Offer,
            json::Json,
            notice::{Destination, Message},
            person::Identity,
            refusal::Refusal,
            request::Request,
        },
        lifecycle::{Ballot, CallRef, Choice, DecisionKind, Rest, SeenOn},
    },
    surfaces::cards::{Action, COMMENT, Console, Dialog, EditForm, STOP, Target, Verb},
};

pub struct Click {
    pub identity: Identity,
    /// `None` for a button that came from a command's answer, which belongs to no channel.
    pub conversation: Option<Destination>,
    /// The card that was clicked, when the platform says so reliably.
    pub card: Option<Message>,
    pub action: Action,
    /// The form's values by field name. A ticked checkbox has a value, and an unticked one has
    /// none.
    pub answers: HashMap<String, String>,
    /// How much of a long call the platform can show in one dialog.
    pub page_bytes: usize,
}

/// The reply to a click, which only the person who clicked sees.
pub enum Reply {
    /// The click succeeded, and this is the request after it.
    Done(Box<Request>),
    Refusal(String),
    Dialog(Dialog),
}

impl Click {
    pub async fn handle(&self, app: &App) -> Reply {
        let result = self.dispatch(app).await;
        if let Err(error) = self.correct_copy(app, result.as_ref().ok()).await {
            tracing::debug!(%error, "could not check for a duplicate card");
        }
        result.unwrap_or_else(|failure| match failure {
            AppError::Store(error) => {
                tracing::error!(%error, "a click could not be stored");
                Reply::Refusal(
                    "sayso could not save that just now. Check the card, and try again.".to_owned(),
                )
            }
            refused => Reply::Refusal(refused.to_string()),
        })
    }

    async fn dispatch(&self, app: &App) -> Result<Reply, AppError> {
        let id = &self.action.request;
        let actor = Actor {
            identity: self.identity.clone(),
            conversation: self.conversation.as_ref(),
            visibility: Visibility::All,
        };
        let ballot = match &self.action.verb {
            Verb::Approve(target) => self.approval(&[*target], SeenOn::Card),
            Verb::ApproveAll(targets) => self.approval(targets, SeenOn::ApproveAll),
            Verb::ApproveRead(target) => self.approval(&[*target], SeenOn::Whole),
            Verb::Reject(target) => self.rejection(*target),
            Verb::AskReject(target) => {
                app.check_ballot(id, &actor, &self.rejection(*target)).await?;
                let part = app.view(id, &actor).await?;
                return Ok(Reply::Dialog(Dialog::reject(&part, *target)));
            }
            Verb::Revoke(grant) => {
                let person = app.resolve(&self.identity).await?;
                app.revoke(|_| true, grant, Revoker::Person(&person)).await?;
                return Ok(Reply::Dialog(Dialog::saying("The grant is revoked.")));
            }
            Verb::List(page) => {
                return Ok(Reply::Dialog(Dialog::list(&app.view(id, &actor).await?, *page)));
            }
            &Verb::Details(target, page) => {
                return self.details(app, &actor, target, page, false).await;
            }
            &Verb::Reveal(target, page) => {
                return self.details(app, &actor, target, page, true).await;
            }
            &Verb::AskApprove(target) => {
                let request =
                    app.check_ballot(id, &actor, &self.approval(&[target], SeenOn::Card)).await?;
                return Ok(Reply::Dialog(Dialog::approve(&request, target.0)));
            }
            &Verb::AskEdit(target) => return self.edit(app, &actor, target, false).await,
            &Verb::Edit(target) => return self.edit(app, &actor, target, true).await,
            &Verb::Grant(target, Offer(term, scope)) => {
                self.ballot(target, DecisionKind::Grant(term, Some(scope)), SeenOn::Card)
            }
            &Verb::GrantRead(target, offer @ Offer(term, scope)) => {
                let ballot =
                    self.ballot(target, DecisionKind::Grant(term, Some(scope)), SeenOn::Whole);
                app.decide(id, &actor, &ballot).await?;
                // A button does not close its dialog as a submit does, so replace the dialog's
                // content.
                let words = format!("You approved {}.", offer.describe());
                return Ok(Reply::Dialog(Dialog::saying(&words)));
            }
        };
        Ok(Reply::Done(app.decide(id, &actor, &ballot).await?.into()))
    }

    async fn details(
        &self,
        app: &App,
        actor: &Actor<'_>,
        Target(position, revision): Target,
        page: usize,
        reveal: bool,
    ) -> Result<Reply, AppError> {
        let call = CallRef::Position(position);
        let (request, details) = app.details(&self.action.request, actor, &call, reveal).await?;
        // The person read the earlier pages of another revision, so they must start again.
        if page > 0 && request.calls[position].revision != revision {
            return Err(Refusal::Stale.into());
        }
        let mut dialog = Dialog::details(&request, &details, page, self.page_bytes);
        let config = app.config();
        dialog
            .blocks
            .extend(Console::of(&config).approval_link(&request, &request.calls[position]));
        Ok(Reply::Dialog(dialog))
    }

    /// Opens the edit form, or handles its submission. A refused edit is shown in the form again,
    /// so no typing is lost.
    async fn edit(
        &self,
        app: &App,
        actor: &Actor<'_>,
        target: Target,
        is_filled_in: bool,
    ) -> Result<Reply, AppError> {
        let id = &self.action.request;
        let ballot = |arguments| self.ballot(target, DecisionKind::Edit(arguments), SeenOn::Whole);
        let request = app.check_ballot(id, actor, &ballot(Json::Null)).await?;
        let form = EditForm::of(&request.calls[target.0]).ok_or_else(|| {
            Refusal::Invalid("No form can hold this call. Edit it with sayso review.".to_owned())
        })?;
        let dialog = Dialog::edit(&request, target.0, &form);
        if !is_filled_in {
            return Ok(Reply::Dialog(dialog));
        }
        let fault = match form.read(&self.answers) {
            Err(fault) => fault,
            Ok(arguments) => match app.decide(id, actor, &ballot(arguments)).await {
                Err(AppError::Refused(refusal, _)) => refusal.to_string(),
                other => return other.map(|request| Reply::Done(request.into())),
            },
        };
        Ok(Reply::Dialog(dialog.corrected(&self.answers, &fault)))
    }

    fn ballot(&self, target: Target, kind: DecisionKind, seen_on: SeenOn) -> Ballot {
        Ballot { choices: vec![self.choice(target, kind)], seen_on, ..Ballot::default() }
    }

    fn choice(&self, Target(position, revision): Target, kind: DecisionKind) -> Choice {
        let comment = self.answers.get(COMMENT).cloned();
        Choice { call: CallRef::Position(position), revision: Some(revision), kind, comment }
    }

    fn approval(&self, targets: &[Target], seen_on: SeenOn) -> Ballot {
        let choices =
            targets.iter().map(|&target| self.choice(target, DecisionKind::Approve)).collect();
        Ballot { choices, seen_on, ..Ballot::default() }
    }

    fn rejection(&self, target: Option<Target>) -> Ballot {
        let all = Rest {
            revision: None,
            kind: DecisionKind::Reject,
            comment: self.answers.get(COMMENT).cloned(),
        };
        Ballot {
            choices: target
                .iter()
                .map(|&target| self.choice(target, DecisionKind::Reject))
                .collect(),
            rest: target.is_none().then_some(all),
            stop: self.answers.contains_key(STOP),
            ..Ballot::default()
        }
    }

    /// A crash just after a post leaves a card that is not recorded, and so is never updated. If
    /// such a card is clicked, this queues its update.
    async fn correct_copy(&self, app: &App, reply: Option<&Reply>) -> Result<(), AppError> {
        let (Some(clicked), Some(conversation)) = (&self.card, &self.conversation) else {
            return Ok(());
        };
        let request = match reply {
            Some(Reply::Done(request)) => request,
            _ => &app.request(Visibility::All, &self.action.request).await?,
        };
        let recorded = request.notice(conversation).and_then(|notice| notice.message.as_ref());
        if request.destinations.contains(conversation)
            && recorded.is_none_or(|message| message.id != clicked.id)
        {
            app.redraw_copy(request, conversation, clicked).await?;
        }
        Ok(())
    }
}
