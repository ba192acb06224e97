//! The card of `sayso doctor --live`.

use super::{Block, Card, Style, Verb, button, line, quote};
use crate::model::domain::id::RequestId;

/// Markup, mentions, links, entities and templates of each platform, which must all stay as typed.
const AWKWARD: [&str; 4] = [
    "*not bold* _not italic_ `not code` ~not struck~",
    "<!here> @channel <at>nobody</at> [no link](https://example.com)",
    "rm -rf /srv/*/cache/* && echo &quot;__init__&quot; C:\\new",
    "{{DATE(2017-02-14T06:00:00Z)}} :smile: Grüße 日本語",
];

impl Card {
    /// With `result`, the test is over and the card has no button.
    pub fn test(id: &RequestId, result: Option<&str>) -> Self {
        let awkward = AWKWARD.join("\n");
        let mut blocks = vec![
            line(
                "It decides nothing. Both copies of this text should show each sign as typed, and notify nobody.",
            ),
            Block::Code(awkward.clone()),
        ];
        blocks.extend(quote("Quoted", &awkward, 1000));
        blocks.push(match result {
            Some(words) => line(words),
            None => Block::Buttons(vec![button(id, "Test my click", Style::Primary, Verb::Test)]),
        });
        Self::headed("A test from sayso doctor", blocks)
    }
}
