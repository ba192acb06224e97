//! Short messages that are not a request's card.

use super::{Block, Card, Span, line, plain, strong};
use crate::domain::{job::Remark, text::excerpt};

impl Card {
    pub fn remark(remark: &Remark) -> Self {
        match remark {
            Remark::DeliveryFailed { delivery, error } => Self::headed(
                "⚠ The decision could not be delivered to the agent",
                vec![
                    line(format!("Delivery failed: {}.", excerpt(error, 300))),
                    Block::Line(vec![
                        plain("To retry: "),
                        Span::Code(format!("sayso deliveries retry {delivery}")),
                    ]),
                ],
            ),
        }
    }

    /// Tells a channel at once of a queue that will take minutes to post.
    pub fn backlog(waiting: i64) -> Self {
        Self::headed(
            &format!("{waiting} requests are waiting for approval"),
            vec![Block::Line(vec![
                plain(
                    "Their cards follow as fast as this channel takes them. All can be decided now with ",
                ),
                Span::Code("sayso review".to_owned()),
            ])],
        )
    }

    fn headed(headline: &str, mut blocks: Vec<Block>) -> Self {
        blocks.insert(0, Block::Line(vec![strong(headline)]));
        Self { headline: headline.to_owned(), blocks }
    }
}
