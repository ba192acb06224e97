//! The one message that stands in for a flood of cards.

use super::{
    Block, Card, Console, Dialog, Mention, Span, Style, Verb, button, command::waiting,
    dialog::comment_field, line, notified_lines, plain,
};
use crate::model::domain::{flood::FloodCount, id::RequestId, part::Part, presentation::counted};

impl Card {
    /// `next` are the oldest requests that wait.
    pub fn flood(
        id: &RequestId,
        agent: &str,
        count: FloodCount,
        next: &[Part],
        mentions: &[Mention],
        console: Console,
    ) -> Self {
        let all = counted(count.all, "request");
        let cause = line(format!(
            "It sent {all} faster than cards can be posted, so they share this message."
        ));
        if count.waiting == 0 {
            return Self::headed(
                &format!("Nothing waits any more in a flood from {agent}"),
                vec![cause],
            );
        }
        let mut blocks = vec![cause];
        blocks.extend(console.inbox_of(agent));
        blocks.push(Block::Line(vec![
            plain("To cancel all that this agent has waiting: "),
            Span::Code(format!("sayso requests cancel --agent {agent} --status pending")),
        ]));
        blocks.extend(notified_lines(mentions));
        blocks.push(Block::Buttons(vec![button(
            id,
            "Reject all",
            Style::Danger,
            Verb::AskRejectFlood,
        )]));
        blocks.extend(next.iter().flat_map(|request| waiting(request, None, console)));
        let waiting = counted(count.waiting, "request");
        Self::headed(&format!("🟡 Approval needed: {waiting} in a flood from {agent}"), blocks)
    }
}

impl Dialog {
    pub fn reject_flood(id: &RequestId, waiting: usize) -> Self {
        let words = format!(
            "This flood has {} waiting. You reject each that you may, with any that join it before \
             you do. The agent is given your comment.",
            counted(waiting, "request")
        );
        Self {
            title: "Reject a flood",
            blocks: vec![line(words)],
            fields: vec![comment_field(false)],
            submit: Some(button(id, "Reject", Style::Danger, Verb::RejectFlood)),
        }
    }
}
