//! Reminding reviewers of how earlier calls of a tool were answered.

use std::{cell::LazyCell, time::Duration};

use super::Draft;
use crate::model::domain::{
    call::{Call, CallState, EarlierQuestion, EarlierRejection, Via},
    json::Json,
    mask::MASK,
    request::Request,
};

/// How long a rejection is shown on later calls of its tool.
const REJECTION_RECALLED_FOR: Duration = Duration::from_secs(3600);

impl Draft<'_> {
    /// Notes on each pending call whether a person recently rejected the same tool. `earlier` holds
    /// the last requests of this agent, tenant and thread, newest first.
    pub fn recall_rejections(&mut self, earlier: &[Request]) {
        for position in self.request.pending() {
            let viewers = self.request.audience(&self.request.calls[position]).viewers;
            let call = &mut self.request.calls[position];
            let mut calls = earlier
                .iter()
                .flat_map(|request| request.calls.iter().map(move |old| (request, old)));
            call.earlier_rejection = calls.find_map(|(request, old)| {
                let CallState::Rejected(rejection) = &old.state else { return None };
                let is_recalled = rejection.via == Via::Person
                    && !rejection.is_question
                    && self.now < rejection.at + REJECTION_RECALLED_FOR
                    && old.tool.eq_ignore_ascii_case(&call.tool);
                if !is_recalled {
                    return None;
                }
                // Skip the rejection if this call has viewers who could not see the rejected call.
                let audience = request.audience(old);
                if viewers.and(&audience.viewers) != viewers {
                    return None;
                }
                let comment = if audience.is_open() { rejection.comment.clone() } else { None };
                Some(EarlierRejection {
                    by: rejection.by.clone(),
                    comment,
                    rules: old.matched_rules(),
                    at: rejection.at,
                    had_same_arguments: old.arguments.parse().sorted()
                        == call.arguments.parse().sorted(),
                    had_hidden_values: old.arguments.raw().text().contains(MASK),
                })
            });
        }
    }

    /// Gives each pending call the question that it should answer. `earlier` holds the last requests
    /// of this conversation that were sent back or that carry a question, newest first.
    pub fn recall_questions(&mut self, earlier: &[Request]) {
        let mut open = open_questions(earlier);
        for position in self.request.pending() {
            let call = &self.request.calls[position];
            let arguments = LazyCell::new(|| call.arguments.parse().sorted());
            let fitting = open.iter_mut().filter(|it| it.may_be_shown_on(&self.request, call));
            // A batch that was sent back tends to return in the same order, or with the same arguments.
            let best = fitting.min_by_key(|it| (it.arguments != *arguments, it.is_taken));
            if let Some(best) = best {
                best.is_taken = true;
                self.request.calls[position].earlier_question = Some(best.question.clone());
            }
        }
    }
}

/// A question whose answer nobody has been shown yet.
struct OpenQuestion<'a> {
    question: EarlierQuestion,
    request: &'a Request,
    call: &'a Call,
    arguments: Json,
    /// Another call of the new request carries it.
    is_taken: bool,
}

impl OpenQuestion<'_> {
    /// A question may quote its call. Under the same rules, the new call has no other readers.
    fn may_be_shown_on(&self, request: &Request, call: &Call) -> bool {
        let readers = self.request.audience(self.call);
        let has_same_readers = call.matched_rules() == self.question.rules
            && request.audience(call).is_within(&readers);
        self.call.tool.eq_ignore_ascii_case(&call.tool) && (readers.is_open() || has_same_readers)
    }
}

fn open_questions(earlier: &[Request]) -> Vec<OpenQuestion<'_>> {
    let calls =
        || earlier.iter().flat_map(|request| request.calls.iter().map(move |it| (request, it)));
    // An answer that expired or was cancelled before anyone decided on it leaves the question open.
    let answers =
        calls().filter(|(_, call)| call.state.settlement().is_none_or(|it| it.via == Via::Person));
    let answered = Vec::from_iter(answers.filter_map(|(_, call)| call.earlier_question.as_ref()));
    let open = calls().filter_map(|(request, call)| {
        let text = call.question()?;
        if answered.iter().any(|it| it.request == request.id && it.call == call.id) {
            return None;
        }
        let settlement = call.state.settlement()?;
        let question = EarlierQuestion {
            by: settlement.by.first()?.clone(),
            text: text.clone(),
            at: settlement.at,
            request: request.id.clone(),
            call: call.id.clone(),
            rules: call.matched_rules(),
        };
        let arguments = call.arguments.parse().sorted();
        Some(OpenQuestion { question, request, call, arguments, is_taken: false })
    });
    open.collect()
}
