//! The forms of a request's page: approve, grant, reject, ask back, stop, edit and reveal.

mod confirm;
mod preview;
mod repeat;
mod report;

use std::collections::HashMap;

use http::StatusCode;

use super::{
    controls::Focus,
    edit_fields::{is_edited, only_typed},
    page::{self, Frame, Notice, PageError, PageResult},
    queue::Queue,
    request,
    visitor::{Posted, Visitor},
};
use crate::{
    model::{
        domain::{
            call::{Call, Effect},
            id::RequestId,
            json::RawJson,
            part::Part,
            queue::Place,
            refusal::Refusal,
        },
        lifecycle::{Ballot, CallRef, Choice, DecisionKind, SeenOn},
    },
    surfaces::http::Segments,
};

/// A form about one revision of one call.
struct CallForm<'a> {
    visitor: &'a Visitor,
    id: &'a RequestId,
    position: usize,
    revision: u32,
    fields: &'a HashMap<String, String>,
}

pub async fn submit(
    Segments(id): Segments<RequestId>,
    Posted(visitor, fields): Posted,
) -> PageResult {
    let fields: HashMap<_, _> = fields.0.into_iter().collect();
    let numbers = fields.get("position").zip(fields.get("revision"));
    let numbers = numbers.and_then(|(at, revision)| at.parse().ok().zip(revision.parse().ok()));
    let (position, revision) = numbers.ok_or_else(|| invalid("The form names no call."))?;
    let form = CallForm { visitor: &visitor, id: &id, position, revision, fields: &fields };
    let _turn = visitor.take_turn(&id).await;
    let done = match form.field("action") {
        "approve" => form.approve().await,
        "reject" => form.decide(DecisionKind::Reject, false).await,
        "ask" => form.decide(DecisionKind::Ask, false).await,
        "stop" => form.decide(DecisionKind::Reject, true).await,
        "preview" => form.preview(None).await,
        "edit" => form.edit().await,
        "back" => form.go_back(only_typed(&fields)).await,
        "discard" => form.go_back(HashMap::from([("comment".into(), form.comment())])).await,
        "read" => form.show_details(false).await,
        "reveal" => form.show_details(true).await,
        _ => Err(invalid("The form names no action.")),
    };
    match done {
        Ok(page) => Ok(page),
        Err(error) => form.show_refusal(error).await,
    }
}

fn invalid(words: impl ToString) -> PageError {
    Refusal::Invalid(words.to_string()).into()
}

impl CallForm<'_> {
    fn field(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }

    fn comment(&self) -> String {
        self.field("comment").replace("\r\n", "\n")
    }

    fn place(&self) -> Place {
        Place { request: self.id.clone(), position: self.position }
    }

    fn address(&self) -> String {
        Queue::of(self.visitor).address(&self.place())
    }

    fn call_in<'a>(&self, request: &'a Part) -> Option<&'a Call> {
        request.placed_calls().find(|(at, _)| *at == self.position).map(|(_, call)| call)
    }

    /// The fields that a page between the form and the decision passes on, to lose none of them.
    fn carried(&self) -> Vec<(&String, &String)> {
        let own = ["token", "action", "position", "revision", "comment", "confirmed", "arguments"];
        self.fields.iter().filter(|(name, _)| !own.contains(&name.as_str())).collect()
    }

    fn ballot(&self, kind: DecisionKind, stop: bool) -> Ballot {
        let choice = Choice {
            call: CallRef::Position(self.position),
            revision: Some(self.revision),
            kind,
            comment: Some(self.comment()),
        };
        Ballot { choices: vec![choice], rest: None, stop, seen_on: SeenOn::Whole }
    }

    async fn request(&self) -> Result<Part, PageError> {
        Ok(self.visitor.viewer().request(&self.visitor.app, self.id).await?)
    }

    /// Only a shortcut. The gate must still see a person who may not read the request, to refuse
    /// them and record it.
    async fn request_if_readable(&self) -> Option<Part> {
        self.request().await.ok()
    }

    /// The request and the call, if the gate would take this ballot now.
    async fn check(&self, ballot: &Ballot) -> Result<(Part, Call), PageError> {
        let visitor = self.visitor;
        let request = visitor.app.check_ballot(self.id, &visitor.actor(), ballot).await?;
        let request = visitor.viewer().part(request).ok_or(Refusal::NotAViewer)?;
        let call = self.call_in(&request).ok_or(Refusal::NotAViewer)?.clone();
        Ok((request, call))
    }

    /// If the arguments were changed in the form, this shows their preview and approves nothing.
    async fn approve(&self) -> PageResult {
        let request = self.request_if_readable().await;
        let call = request.as_ref().and_then(|request| self.call_in(request));
        let call = call.filter(|call| call.revision == self.revision);
        if call.is_some_and(|call| is_edited(call, self.fields)) {
            let caution = if self.field("grant").is_empty() {
                "Nothing is approved yet, because you changed the arguments."
            } else {
                "Nothing is approved yet, because you changed the arguments. \
                 An edit approves this call once, and gives no standing approval."
            };
            return self.preview(Some(caution)).await;
        }
        let kind = match self.field("grant").split_once(' ') {
            None => DecisionKind::Approve,
            Some((term, scope)) => DecisionKind::Grant(
                term.parse().map_err(invalid)?,
                Some(scope.parse().map_err(invalid)?),
            ),
        };
        self.decide(kind, false).await
    }

    async fn edit(&self) -> PageResult {
        let arguments = RawJson::new(self.field("arguments")).and_then(|raw| raw.object());
        let arguments = arguments.map_err(|fault| invalid(format!("Arguments: {fault}.")))?;
        self.decide(DecisionKind::Edit(arguments), false).await
    }

    /// Casts the ballot, unless it has been cast already or has to be confirmed first.
    async fn decide(&self, kind: DecisionKind, stop: bool) -> PageResult {
        let visitor = self.visitor;
        let ballot = self.ballot(kind, stop);
        if let Some(request) = self.already_cast(&ballot).await {
            return self.move_on(&request, &ballot).await;
        }
        if self.field("confirmed").is_empty()
            && let Some(question) = self.confirmation(&ballot).await?
        {
            return Ok(question);
        }
        let request = match visitor.app.decide(self.id, &visitor.actor(), &ballot).await {
            Ok(request) => visitor.viewer().part(request).ok_or(Refusal::NotAViewer)?,
            // The first click of two may have gone to another replica.
            Err(refusal) => self.already_cast(&ballot).await.ok_or(refusal)?,
        };
        self.move_on(&request, &ballot).await
    }

    /// Goes to the next call, and says there what became of this one. The decision is stored, so
    /// nothing here may fail as if it were not.
    async fn move_on(&self, request: &Part, ballot: &Ballot) -> PageResult {
        let (queue, here) = (Queue::of(self.visitor), self.place());
        let next = queue.after_deciding(request, &here).await;
        let moves_on = matches!(next, Ok(Some(_)));
        let words = self.report(request, ballot, moves_on).await;
        let (to, notice) = match next {
            Ok(Some(next)) => (next, Notice::done(&words).linking("Show it", &self.address())),
            Ok(None) => (here, Notice::done(&format!("{words} {}", queue.end()))),
            Err(_) => (here, Notice::done(&words).linking("Go to the inbox", "./")),
        };
        Ok(page::redirect_saying(self.visitor, &queue.address(&to), [notice]))
    }

    /// This writes an audit row, so it is a form and not a link.
    async fn show_details(&self, reveal: bool) -> PageResult {
        let visitor = self.visitor;
        let typed = only_typed(self.fields);
        if self.already_revealed().await? {
            let words = "Hidden text is shown once for each press of its button, \
                         so it is covered again.";
            return self.draw_with(StatusCode::OK, visitor.frame("").saying(words), typed).await;
        }
        let call = CallRef::Position(self.position);
        let (request, details) =
            visitor.app.details(self.id, &visitor.actor(), &call, reveal).await?;
        let focus = Focus { position: Some(self.position), details: Some(details), typed };
        let part = visitor.viewer().part(request).ok_or(Refusal::NotAViewer)?;
        request::draw(visitor, &part, visitor.frame(""), &focus, StatusCode::OK).await
    }

    async fn go_back(&self, typed: HashMap<String, String>) -> PageResult {
        self.draw_with(StatusCode::OK, self.visitor.frame(""), typed).await
    }

    /// Draws the request as it is now, with what was typed.
    async fn draw_with(
        &self,
        status: StatusCode,
        mut frame: Frame,
        typed: HashMap<String, String>,
    ) -> PageResult {
        let request = self.request().await?;
        let has_form = self.call_in(&request).is_some_and(Call::is_pending);
        frame
            .notices
            .extend(self.unsent_comment().filter(|_| !has_form).map(|it| Notice::fault(&it)));
        let focus = Focus { position: Some(self.position), details: None, typed };
        request::draw(self.visitor, &request, frame, &focus, status).await
    }

    async fn show_refusal(&self, error: PageError) -> PageResult {
        let frame = self.visitor.frame("").warning(&error.words);
        let drawn = self.draw_with(error.status, frame, only_typed(self.fields)).await;
        drawn.map_err(|error| match self.unsent_comment() {
            Some(comment) => PageError { words: format!("{} {comment}", error.words), ..error },
            None => error,
        })
    }

    /// For a page that has no field left to hold the comment.
    fn unsent_comment(&self) -> Option<String> {
        let comment = Vec::from_iter(self.field("comment").lines()).join(" ");
        (!comment.trim().is_empty()).then(|| format!("You had typed: {}", comment.trim()))
    }
}

fn is_destructive(call: &Call) -> bool {
    call.judgement.effect == Effect::Destructive
}
