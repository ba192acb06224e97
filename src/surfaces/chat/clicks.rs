//! Turns a click or a submitted form into a use case. All permission checks are in the use case.

use std::collections::HashMap;

use crate::{
    app::{Actor, App, AppError, ContextReader, Revoker, Visibility, queries::Viewer},
    model::{
        domain::{
            call::Effect,
            context::CallContext,
            grant::Offer,
            job::{Job, Task},
            json::Json,
            notice::{Destination, Message},
            part::Part,
            person::Identity,
            presentation::counted,
            refusal::Refusal,
            request::Request,
        },
        lifecycle::{Ballot, CallRef, Choice, DecisionKind, Rest, SeenOn},
    },
    surfaces::cards::{
        Action, COMMENT, CONFIRM, Console, Dialog, EditForm, Ends, PageSize, STOP, Target, Verb,
    },
};

pub struct Click {
    pub identity: Identity,
    /// `None` for a button that came from a command's answer, which belongs to no channel.
    pub conversation: Option<Destination>,
    pub is_in_own_chat: bool,
    /// The card that was clicked, when the platform says so reliably.
    pub card: Option<Message>,
    pub action: Action,
    /// The form's values by field name. A ticked checkbox has a value, and an unticked one has
    /// none.
    pub answers: HashMap<String, String>,
    pub page_size: PageSize,
}

/// The reply to a click, which only the person who clicked sees.
pub enum Reply {
    /// The click succeeded, and this is the request after it.
    Done(Box<Request>),
    /// Usually a refusal.
    Note(String),
    Dialog(Dialog),
}

impl Click {
    pub async fn handle(&mut self, app: &App) -> Reply {
        let result = match self.name_own_chat(app).await {
            Ok(()) => self.dispatch(app).await,
            Err(failure) => Err(failure),
        };
        if let Err(error) = self.correct_copy(app, result.as_ref().ok()).await {
            tracing::debug!(%error, "could not check for a duplicate card");
        }
        result.unwrap_or_else(|failure| match failure {
            AppError::Store(error) => {
                tracing::error!(%error, "a click could not be stored");
                Reply::Note(
                    "sayso could not save that just now. Check the card, and try again.".to_owned(),
                )
            }
            refused => Reply::Note(refused.to_string()),
        })
    }

    /// Only its owner can click in a person's own chat, so who they are says which chat it is.
    async fn name_own_chat(&mut self, app: &App) -> Result<(), AppError> {
        if let Some(here) = self.conversation.as_mut().filter(|_| self.is_in_own_chat) {
            let person = app.resolve(&self.identity).await?;
            // Someone who has lost their role is better told that than that the chat is wrong.
            if person.tier.is_none() {
                self.conversation = None;
                return Ok(());
            }
            *here = Destination::own_chat(here.platform, &person.actor);
        }
        Ok(())
    }

    async fn dispatch(&self, app: &App) -> Result<Reply, AppError> {
        let id = &self.action.request;
        let actor = Actor {
            identity: self.identity.clone(),
            conversation: self.conversation.as_ref(),
            visibility: Visibility::All,
        };
        let ballot = match &self.action.verb {
            &Verb::Approve(target) | &Verb::AskApprove(target) => {
                return self.approve(app, &actor, target, None, SeenOn::Card).await;
            }
            &Verb::ApproveRead(target) => {
                return self.approve(app, &actor, target, None, SeenOn::Whole).await;
            }
            &Verb::Grant(target, offer) => {
                return self.approve(app, &actor, target, Some(offer), SeenOn::Card).await;
            }
            &Verb::GrantRead(target, offer) => {
                return self.approve(app, &actor, target, Some(offer), SeenOn::Whole).await;
            }
            &Verb::Confirm(target, grant) => self.ballot(target, approving(grant), SeenOn::Card),
            &Verb::ConfirmRead(target, grant) => {
                self.ballot(target, approving(grant), SeenOn::Whole)
            }
            Verb::ApproveAll(targets) => self.approval_of_all(targets),
            Verb::Reject(target) => self.rejection(*target),
            Verb::AskReject(target) => {
                app.check_ballot(id, &actor, &self.rejection(*target)).await?;
                let part = app.view(id, &actor).await?;
                return Ok(Reply::Dialog(Dialog::reject(&part, *target).filled_in(&self.answers)));
            }
            &Verb::Question(target) => self.ballot(target, DecisionKind::Ask, SeenOn::Card),
            &Verb::AskQuestion(target) => {
                // Whoever may reject may ask back, and the question is yet to be written.
                let request = app.check_ballot(id, &actor, &self.rejection(Some(target))).await?;
                let dialog = Dialog::question(&request, target.0);
                return Ok(Reply::Dialog(dialog.filled_in(&self.answers)));
            }
            Verb::Revoke(grant) => {
                let person = app.resolve(&self.identity).await?;
                app.revoke(|_| true, grant, Revoker::Person(&person)).await?;
                let dialog = Dialog { title: "Grant", ..Dialog::saying("The grant is revoked.") };
                return Ok(Reply::Dialog(dialog));
            }
            Verb::AskRejectFlood => {
                let (_, waiting) = app.waiting_in_flood(id, &actor).await?;
                return Ok(Reply::Dialog(Dialog::reject_flood(id, waiting.len())));
            }
            Verb::RejectFlood => {
                let rejection = Ballot { stop: false, ..self.rejection(None) };
                let rejected = counted(app.reject_flood(id, &actor, &rejection).await?, "request");
                return Ok(Reply::Dialog(Dialog::saying(&format!(
                    "You have rejected {rejected}."
                ))));
            }
            Verb::Test => {
                let click = app.click_test_card(id, &self.identity).await?;
                return Ok(Reply::Note(
                    click.map_or("This test is over.".to_owned(), |it| it.words),
                ));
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
            &Verb::AskEdit(target) => return self.edit(app, &actor, target, false).await,
            &Verb::Edit(target) => return self.edit(app, &actor, target, true).await,
        };
        Ok(Reply::Done(app.decide(id, &actor, &ballot).await?.into()))
    }

    /// Approves at once, or opens the confirmation. The call as it stands decides which, and not the
    /// button, which may be older than the policy or than this release.
    async fn approve(
        &self,
        app: &App,
        actor: &Actor<'_>,
        target: Target,
        grant: Option<Offer>,
        seen_on: SeenOn,
    ) -> Result<Reply, AppError> {
        let id = &self.action.request;
        let ballot = self.ballot(target, approving(grant), seen_on);
        let request = app.check_ballot(id, actor, &ballot).await?;
        let call = &request.calls[target.0];
        let needs_confirmation = grant.is_some()
            || call.judgement.effect == Effect::Destructive
            || matches!(self.action.verb, Verb::AskApprove(_));
        if !needs_confirmation {
            return Ok(Reply::Done(app.decide(id, actor, &ballot).await?.into()));
        }
        if grant.is_some_and(|offer| !request.offers(call).contains(&offer)) {
            return Err(Refusal::GrantNotOffered.into());
        }
        let verb = if seen_on == SeenOn::Whole { Verb::ConfirmRead } else { Verb::Confirm };
        let dialog = Dialog::confirm(&request, target.0, grant, verb(target, grant));
        Ok(Reply::Dialog(dialog.filled_in(&self.answers)))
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
        let context = self.context(app, &request, position).await?;
        let mut dialog = Dialog::details(&request, &details, &context, page, self.page_size);
        let config = app.config();
        dialog
            .blocks
            .extend(Console::of(&config).approval_link(&request, &request.calls[position]));
        Ok(Reply::Dialog(dialog))
    }

    /// What this person may know of the calls around one that waits.
    async fn context(
        &self,
        app: &App,
        request: &Request,
        position: usize,
    ) -> Result<CallContext, AppError> {
        let call = &request.calls[position];
        if !call.is_pending() {
            return Ok(CallContext::default());
        }
        let person = app.resolve(&self.identity).await?;
        let part = Part::whole(request.clone()).seen_by(&person).ok_or(Refusal::NotAViewer)?;
        let viewer =
            Viewer { visibility: Visibility::All, person: Some(person), config: app.config() };
        app.call_context(&part, call, ContextReader::Viewer(&viewer)).await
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
        let is_destructive = request.calls[target.0].judgement.effect == Effect::Destructive;
        let fault = match form.read(&self.answers, Ends::MayBeTrimmed) {
            Err(fault) => fault,
            Ok(_) if is_destructive && !self.answers.contains_key(CONFIRM) => {
                "Tick the box below to approve this destructive call.".to_owned()
            }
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

    fn approval_of_all(&self, targets: &[Target]) -> Ballot {
        let choices =
            targets.iter().map(|&target| self.choice(target, DecisionKind::Approve)).collect();
        Ballot { choices, seen_on: SeenOn::ApproveAll, ..Ballot::default() }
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
        let is_recorded = request.notice(conversation).is_some_and(|notice| {
            notice.flood.is_some() || notice.message.as_ref().is_some_and(|it| it.id == clicked.id)
        });
        let is_of_flood = matches!(self.action.verb, Verb::AskRejectFlood | Verb::RejectFlood);
        if request.destinations.contains(conversation) && !is_recorded && !is_of_flood {
            let task = Task::UpdateCopy(conversation.clone(), clicked.clone());
            app.queue(Job::new(request, task, app.clock.now())).await?;
        }
        Ok(())
    }
}

fn approving(grant: Option<Offer>) -> DecisionKind {
    grant.map_or(DecisionKind::Approve, |Offer(term, scope)| DecisionKind::Grant(term, Some(scope)))
}
