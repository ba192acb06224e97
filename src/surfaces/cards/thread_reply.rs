//! Short messages: replies in a card's thread, and checkpoints.

use url::Url;

use super::{
    Block, Card, Mention, Span, call::CallView, card_link, line, mention_line, plain, quote, strong,
};
use crate::model::domain::{
    call::OutcomeStatus, checkpoint::Checkpoint, job::ThreadReply, part::Part, request::Request,
    text::excerpt,
};

impl Card {
    pub fn thread_reply(request: &Part, thread_reply: &ThreadReply, deciders: &[Mention]) -> Self {
        match thread_reply {
            ThreadReply::Reminder => {
                Self::reminder("⏰ This request is still waiting", request, deciders)
            }
            ThreadReply::Escalated => {
                Self::reminder("⏫ This request has been escalated", request, deciders)
            }
            ThreadReply::Mentions => Self::headed(
                "This request is waiting",
                Vec::from_iter(mention_line("Notified:", deciders)),
            ),
            &ThreadReply::Outcome { position } => Self::outcome(request, position),
            ThreadReply::DeliveryFailed { delivery, error } => Self::headed(
                "⚠ The decision could not be delivered to the agent",
                vec![
                    line(format!("Delivery failed: {}.", excerpt(error, 300))),
                    Block::Line(vec![
                        plain("To retry: "),
                        Span::Code(format!("sayso deliveries retry {delivery}")),
                    ]),
                ],
            ),
            ThreadReply::DeliveryUnknown { delivery, error } => Self::headed(
                "⚠ It is unknown whether the agent acted on the decision",
                vec![
                    line(format!("Delivery is unknown: {}.", excerpt(error, 300))),
                    line(
                        "An approved tool may have run. Check the agent before you send it again.",
                    ),
                    Block::Line(vec![
                        plain("To send it again: "),
                        Span::Code(format!("sayso deliveries retry {delivery} --force")),
                    ]),
                ],
            ),
            ThreadReply::NextPauseRefused { error } => {
                // The cause may quote the agent, so it is shown only if every call is public.
                let is_open =
                    request.is_whole() && CallView::public(request).all(|it| !it.is_redacted);
                let cause =
                    if is_open { error.as_str() } else { "The request's delivery says why." };
                Self::headed(
                    "⚠ The agent has paused again, and nobody can be asked",
                    vec![line(excerpt(cause, 300))],
                )
            }
        }
    }

    /// For a reply that cannot go in its card's thread.
    pub fn apart_from_thread(mut self, request: &Request, card: Option<&Url>) -> Self {
        self.blocks.extend(card_link(card));
        self.blocks.push(Block::Footer(request.id.to_string()));
        self
    }

    pub fn checkpoint(checkpoint: &Checkpoint) -> Self {
        Self::headed(
            &format!("Audit checkpoint at row {}", checkpoint.seq),
            vec![
                Block::Code(format!("sayso audit verify --checkpoint {checkpoint}")),
                Block::Footer(format!(
                    "Keep this message. The command shows whether the log up to this row is \
                     still as it was at {}.",
                    checkpoint.at.to_minute()
                )),
            ],
        )
    }

    fn reminder(headline: &str, request: &Request, deciders: &[Mention]) -> Self {
        let mut blocks =
            vec![Block::Line(vec![strong("Expires: "), Span::Time(request.expires_at)])];
        blocks.extend(mention_line("Can decide:", deciders));
        Self::headed(headline, blocks)
    }

    fn outcome(request: &Part, position: usize) -> Self {
        let Some(view) = CallView::public(request).find(|view| view.position == position) else {
            return Self::saying("The agent has reported on another call of this batch.");
        };
        let outcome = view.call.state.claim().and_then(|claim| claim.outcome.as_ref());
        let runner = request.runner();
        let headline = match outcome.map(|outcome| outcome.status) {
            Some(OutcomeStatus::Succeeded) => {
                format!("✅ {runner} reports that the call succeeded")
            }
            Some(OutcomeStatus::Failed) => format!("⚠ {runner} reports that the call failed"),
            Some(OutcomeStatus::Unknown) | None => {
                "⚠ It is unknown whether the call ran".to_owned()
            }
        };
        let label = if request.gateway.is_some() { "Gateway's report" } else { "Agent's report" };
        let detail = match outcome.and_then(|outcome| outcome.detail.as_ref()) {
            Some(detail) if !view.is_redacted => quote(label, detail.as_str(), 1000),
            Some(_) | None => None,
        };
        Self::headed(
            &headline,
            [Block::Line(view.heading(200))].into_iter().chain(detail).collect(),
        )
    }

    pub(super) fn headed(headline: &str, mut blocks: Vec<Block>) -> Self {
        blocks.insert(0, Block::Line(vec![strong(headline)]));
        Self { headline: headline.to_owned(), blocks }
    }
}
