//! What the requester is told.

use super::{
    Block, Card,
    call::{CallView, icon},
    card::state,
    line,
};
use crate::model::domain::{part::Part, request::Request};

const MAX_CALLS: usize = 5;
const COMMENT_BYTES: usize = 500;

impl Card {
    /// Only the agent vouches for who the requester is. So this has no arguments, and nothing of a
    /// call that is not for everyone.
    pub fn result(request: &Request) -> Self {
        let (status, state) = state(request);
        let mut blocks = Vec::new();
        if let Some(part) = Part::whole(request.clone()).open_to_all() {
            for view in CallView::all(&part).take(MAX_CALLS) {
                blocks.push(Block::Line(view.name(100)));
                blocks.extend(view.outcome(COMMENT_BYTES));
                blocks.extend(view.call.edit.as_ref().map(|_| line("A reviewer edited it.")));
            }
            let left_out = request.calls.len() - part.calls.len().min(MAX_CALLS);
            blocks.extend((left_out > 0).then(|| line(format!("And {left_out} more."))));
        }
        blocks.extend(request.stop.then(|| line("The run was stopped.")));
        blocks.push(Block::Footer(request.id.clone()));
        let headline = format!("{} {state}: what {} asked for you", icon(status), request.agent);
        Self::headed(&headline, blocks)
    }
}
