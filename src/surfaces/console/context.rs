//! The context beside a request's calls: what its run did before, and how people last decided.

use std::collections::{HashMap, HashSet};

use super::{
    call::Badge,
    page::{PageError, name},
    preview::Preview,
    visitor::Visitor,
};
use crate::{
    app::ContextReader,
    model::domain::{
        call::OutcomeStatus, context::PastCall, id::RequestId, part::Part, text::opening_words,
        time::Timestamp,
    },
};

/// A batch can name fifty tools, and each takes queries of its own.
const MAX_TOOLS: usize = 10;
const EXCERPT_BYTES: usize = 120;

#[derive(Default)]
pub struct Context {
    /// Newest first.
    pub earlier_calls: Vec<PastLine>,
    pub has_more: bool,
    /// By the position of the first waiting call of each tool.
    decisions: HashMap<usize, Vec<PastLine>>,
}

/// A call of another request, in a few words.
pub struct PastLine {
    pub request: RequestId,
    pub at: Timestamp,
    pub preview: Preview,
    pub result: Badge,
    /// Who settled it, and anything that followed.
    pub words: Option<String>,
    pub comment: Option<String>,
}

impl Context {
    pub async fn of(visitor: &Visitor, request: &Part) -> Result<Self, PageError> {
        let viewer = visitor.viewer();
        let mut tools = HashSet::new();
        let waiting = request.placed_calls().filter(|(_, call)| call.is_pending());
        let mut calls =
            Vec::from_iter(waiting.filter(|(_, call)| tools.insert(&call.tool)).take(MAX_TOOLS));
        if calls.is_empty() {
            calls.extend(request.placed_calls().next());
        }
        let mut context = Self::default();
        for (position, call) in calls {
            let found =
                visitor.app.call_context(request, call, ContextReader::Viewer(&viewer)).await?;
            context.earlier_calls = found.earlier_calls.iter().map(PastLine::of).collect();
            context.has_more = found.has_more;
            if call.is_pending() {
                context
                    .decisions
                    .insert(position, found.decisions.iter().map(PastLine::of).collect());
            }
        }
        Ok(context)
    }

    pub fn decisions_for(&self, position: &usize) -> &[PastLine] {
        self.decisions.get(position).map_or(&[], Vec::as_slice)
    }
}

impl PastLine {
    fn of(PastCall { request, at, call }: &PastCall) -> Self {
        let words = call.result_phrase().map(|phrase| {
            let edit = if call.edit.is_some() { " It was edited." } else { "" };
            let trouble = match call.state.outcome() {
                Some(OutcomeStatus::Failed) => " It is reported to have failed.",
                Some(OutcomeStatus::Unknown) => " It is unknown whether it ran.",
                Some(OutcomeStatus::Succeeded) | None => "",
            };
            name(&format!("It {phrase}.{edit}{trouble}"))
        });
        let comment = call.state.settlement().and_then(|settled| settled.comment.as_ref());
        Self {
            request: request.clone(),
            at: *at,
            preview: Preview::of(call, None),
            result: Badge::of_result(call),
            words,
            comment: comment.map(|text| opening_words(text.as_str(), EXCERPT_BYTES)),
        }
    }
}
