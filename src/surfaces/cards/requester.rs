//! What the requester is told.

use std::collections::BTreeMap;

use url::Url;

use super::{Block, Card, call::CallView, card::state_with_icon, card_link, line};
use crate::model::domain::{part::Part, presentation::counted, request::Request};

const MAX_CALLS: usize = 5;
const COMMENT_BYTES: usize = 500;

impl Card {
    /// The requester's address comes from the agent and is not verified. So this message has no
    /// arguments, and leaves out restricted calls.
    pub fn result(request: &Request, card: Option<&Url>) -> Self {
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
        blocks.extend(card_link(card));
        blocks.push(Block::Footer(request.id.to_string()));
        let headline =
            format!("{}: what {} asked for you", state_with_icon(request), request.agent);
        Self::headed(&headline, blocks)
    }

    /// One message for many requests. `endings` counts them by the words for how they ended.
    pub fn results(agent: &str, endings: &BTreeMap<&str, usize>) -> Self {
        let all = counted(endings.values().sum(), "request");
        let each = endings
            .iter()
            .map(|(words, count)| line(format!("{words}: {}", counted(*count, "request"))));
        Self::headed(&format!("{all} that {agent} made for you have ended"), each.collect())
    }
}
