//! The page that asks first: before a destructive call, a standing approval and a stop.

use askama::Template;
use axum::response::Response;

use super::{
    CallForm, is_destructive,
    report::{covered_by, tools},
};
use crate::{
    model::{
        domain::{call::Call, grant::Offer, part::Part, refusal::Refusal, stop::STOP_LIFETIME},
        lifecycle::{Ballot, DecisionKind},
    },
    surfaces::console::{
        controls::draft_key,
        markup::Markup,
        page::{self, Frame, PageError, name},
    },
};

#[derive(Template)]
#[template(path = "confirm.html")]
struct ConfirmPage<'a> {
    frame: Frame,
    form: &'a CallForm<'a>,
    question: Question,
    tool: String,
    arguments: Markup,
    draft: String,
    needs_comment: bool,
}

struct Question {
    title: &'static str,
    /// What a yes would do.
    effects: Vec<String>,
    button: &'static str,
    /// The shortcut that leads to the button. It is the one that led to this page.
    key: char,
    is_grave: bool,
}

impl CallForm<'_> {
    /// The page that asks whether to cast this ballot, if it needs one.
    pub(super) async fn confirmation(
        &self,
        ballot: &Ballot,
    ) -> Result<Option<Response>, PageError> {
        let kind = &ballot.choices[0].kind;
        let is_approval = matches!(kind, DecisionKind::Approve | DecisionKind::Grant(..));
        if !is_approval && !ballot.stop {
            return Ok(None);
        }
        let (request, call) = self.check(ballot).await?;
        let question = match *kind {
            _ if ballot.stop => Question::stop(&request),
            DecisionKind::Grant(term, scope) => {
                let mut offers = request.offers(&call).into_iter();
                let offer = offers.find(|it| (it.0, Some(it.1)) == (term, scope));
                Question::grant(&request, offer.ok_or(Refusal::GrantNotOffered)?)
            }
            _ if is_destructive(&call) => Question::destructive(),
            _ => return Ok(None),
        };
        let terms = request.requirement(&call);
        let page = ConfirmPage {
            frame: self.visitor.frame(question.title),
            form: self,
            question,
            tool: name(&call.tool),
            arguments: Markup::coloured(vec![call.presentation()]).await.remove(0),
            draft: draft_key(self.visitor, &request, &call),
            needs_comment: is_approval && terms.is_some_and(|terms| terms.require_comment),
        };
        page::draw(&page).map(Some)
    }
}

impl Question {
    fn destructive() -> Self {
        Self {
            title: "Approve a destructive call?",
            effects: vec!["Once the agent has run it, sayso cannot undo it.".into()],
            button: "Yes, approve",
            key: 'a',
            is_grave: true,
        }
    }

    fn grant(request: &Part, offer: Offer) -> Self {
        let effects = vec![
            format!(
                "This approves the call below, and then {}, without asking anyone.",
                offer.describe()
            ),
            format!(
                "It covers only the agent {}, with the same tenant, requester and rule.",
                request.agent
            ),
            "You can revoke it under Grants.".into(),
        ];
        Self {
            title: "Give a standing approval?",
            effects,
            button: "Yes, approve and grant",
            key: 'a',
            is_grave: false,
        }
    }

    fn stop(request: &Part) -> Self {
        let calls = |keep: fn(&&Call) -> bool| tools(request.calls.iter().filter(keep));
        let mut effects = vec![format!("This rejects {}.", calls(|call| call.is_pending()))];
        let approved = calls(|call| call.state.is_unused_approval());
        if !approved.is_empty() {
            effects.push(format!("It withdraws the approval of {approved}."));
        }
        if let Some(what) = covered_by(request.stop_scope()) {
            let hours = STOP_LIFETIME.as_secs() / 3600;
            effects.push(format!(
                "It also rejects every other call of {what}, now and for the next {hours} hours."
            ));
        }
        effects.push("The agent is told not to continue. A stop cannot be undone.".into());
        Self {
            title: "Stop the run?",
            effects,
            button: "Yes, stop the run",
            key: 's',
            is_grave: true,
        }
    }
}
