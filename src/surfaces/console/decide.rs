//! The forms of a request's page: approve, grant, reject, edit and reveal.

use std::collections::HashMap;

use askama::Template;
use http::StatusCode;

use super::{
    controls::Focus,
    edit_fields::{is_edited, only_typed},
    markup::Markup,
    page::{self, Frame, Notice, PageError, PageResult, name},
    request,
    visitor::{Posted, Visitor},
};
use crate::{
    app::Visibility,
    model::{
        domain::{
            call::CallStatus,
            id::RequestId,
            json::{Json, RawJson},
            presentation::{Presentation, changes},
            refusal::Refusal,
            text::visible_json,
        },
        lifecycle::{Ballot, CallRef, Choice, DecisionKind, SeenOn},
    },
    surfaces::{cards::EditForm, http::Segments},
};

#[derive(Template)]
#[template(path = "edit.html")]
struct Preview<'a> {
    frame: Frame,
    form: &'a CallForm<'a>,
    tool: String,
    changes: Markup,
    arguments: String,
    needs_comment: bool,
    /// A warning for someone who pressed Approve and may think that the call is approved.
    caution: Option<&'static str>,
    /// The typed fields are resubmitted, so that a refused edit can be shown again as it was typed.
    typed: Vec<(&'a String, &'a String)>,
}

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
    let done = match form.field("action") {
        "approve" => form.approve().await,
        "reject" => form.cast(DecisionKind::Reject, false).await,
        "stop" => form.cast(DecisionKind::Reject, true).await,
        "preview" => form.preview(None).await,
        "edit" => form.edit().await,
        "read" => form.show_details(false).await,
        "reveal" => form.show_details(true).await,
        _ => Err(invalid("The form names no action.")),
    };
    let Err(error) = done else { return done };
    // Show the current page again, with the reason for the refusal and whatever was typed.
    let request = visitor.viewer().request(&visitor.app, &id).await?;
    let focus = Focus { position: Some(position), details: None, typed: only_typed(&fields) };
    let frame = visitor.frame("").warning(&error.words);
    request::draw(&visitor, &request, frame, &focus, error.status).await
}

fn invalid(words: impl ToString) -> PageError {
    Refusal::Invalid(words.to_string()).into()
}

impl CallForm<'_> {
    fn field(&self, name: &str) -> &str {
        self.fields.get(name).map_or("", String::as_str)
    }

    fn ballot(&self, kind: DecisionKind, stop: bool) -> Ballot {
        let choice = Choice {
            call: CallRef::Position(self.position),
            revision: Some(self.revision),
            kind,
            comment: Some(self.field("comment").replace("\r\n", "\n")),
        };
        Ballot { choices: vec![choice], rest: None, stop, seen_on: SeenOn::Whole }
    }

    async fn cast(&self, kind: DecisionKind, stop: bool) -> PageResult {
        let visitor = self.visitor;
        let ballot = self.ballot(kind, stop);
        let request = visitor.app.decide(self.id, &visitor.actor(), &ballot).await?;
        let words = match request.calls[self.position].status() {
            CallStatus::Pending => "Your approval is counted. The call needs more.",
            CallStatus::Approved => "You approved the call.",
            CallStatus::Rejected
            | CallStatus::Expired
            | CallStatus::Cancelled
            | CallStatus::Withdrawn => "You rejected the call.",
        };
        let page = format!("requests/{}", request.id);
        let link = format!("{page}#call-{}", self.position);
        Ok(page::redirect_saying(visitor, &page, [Notice::done(words).linking("Show it", &link)]))
    }

    /// If the arguments were changed in the form, this shows their preview and approves nothing.
    async fn approve(&self) -> PageResult {
        if self.holds_an_edit().await? {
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
        self.cast(kind, false).await
    }

    async fn holds_an_edit(&self) -> Result<bool, PageError> {
        let request = self.visitor.app.request(Visibility::All, self.id).await?;
        // No check is needed here: both next steps check the person and refuse any other revision.
        let call = request.calls.get(self.position).filter(|call| call.revision == self.revision);
        Ok(call.is_some_and(|call| is_edited(&call.arguments.parse(), self.fields)))
    }

    async fn edit(&self) -> PageResult {
        let arguments = RawJson::new(self.field("arguments")).and_then(|raw| raw.object());
        let arguments = arguments.map_err(|fault| invalid(format!("Arguments: {fault}.")))?;
        self.cast(DecisionKind::Edit(arguments), false).await
    }

    async fn preview(&self, caution: Option<&'static str>) -> PageResult {
        let visitor = self.visitor;
        let ballot = self.ballot(DecisionKind::Edit(Json::Null), false);
        let request = visitor.app.check_ballot(self.id, &visitor.actor(), &ballot).await?;
        let call = &request.calls[self.position];
        let before = call.arguments.parse();
        let after = EditForm::of_any_size(&before).read(self.fields).map_err(invalid)?;
        if after.sorted() == before.sorted() {
            return Err(invalid(
                "Nothing is changed yet. Change an argument, or approve the call as it is.",
            ));
        }
        let not_carried = ["token", "action", "position", "revision", "comment", "grant"];
        let is_typed = |key: &str| !not_carried.contains(&key);
        page::draw(&Preview {
            frame: visitor.frame("Check your edit"),
            form: self,
            tool: name(&call.tool),
            changes: Markup::changes(&changes(
                &call.presentation(),
                &Presentation::of(&after, &call.formats),
            )),
            arguments: visible_json(&after.to_string()),
            needs_comment: request.requirement(call).is_some_and(|terms| terms.require_comment),
            caution,
            typed: self.fields.iter().filter(|(key, _)| is_typed(key)).collect(),
        })
    }

    /// This writes an audit row, so it is a form and not a link.
    async fn show_details(&self, reveal: bool) -> PageResult {
        let visitor = self.visitor;
        let call = CallRef::Position(self.position);
        let (request, details) =
            visitor.app.details(self.id, &visitor.actor(), &call, reveal).await?;
        let typed = only_typed(self.fields);
        let focus = Focus { position: Some(self.position), details: Some(details), typed };
        let part = visitor.viewer().part(request).ok_or(Refusal::NotAViewer)?;
        request::draw(visitor, &part, visitor.frame(""), &focus, StatusCode::OK).await
    }
}
