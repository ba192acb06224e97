//! A freeze in chat: the command's words, its answers, and the announcements.

use std::sync::Arc;

use super::{Block, Card, Span, line, plain, quote, strong};
use crate::model::{
    domain::{
        freeze::{Freeze, FreezeEvent},
        text::excerpt,
    },
    wire::NewFreeze,
};

pub const FREEZE_ICON: &str = "🧊";
const TEXT_BYTES: usize = 1200;

/// Reads `[agent=A,B] [tool=X,Y] [for=2h] REASON`. The error is a sentence.
pub fn read_freeze(words: &str) -> Result<NewFreeze, String> {
    let mut order = NewFreeze::default();
    let mut reason = Vec::new();
    for word in words.split_whitespace() {
        let Some((key, value)) = word.split_once('=') else {
            reason.push(word);
            continue;
        };
        let names = value.split(',').map(str::to_owned);
        match key.to_lowercase().as_str() {
            "agent" | "agents" => order.agents.get_or_insert_default().extend(names),
            "tool" | "tools" => order.tools.get_or_insert_default().extend(names),
            "for" => order.lasts = Some(value.to_owned()),
            // A mistyped limit would otherwise freeze more than was meant.
            _ if reason.is_empty() => {
                return Err(format!(
                    "\"{}=\" is none of agent=, tool= and for=.",
                    excerpt(key, 40)
                ));
            }
            _ => reason.push(word),
        }
    }
    Ok(NewFreeze { reason: reason.join(" "), ..order })
}

impl Card {
    pub fn freeze_event(freeze: &Freeze, event: &FreezeEvent) -> Self {
        let headline = match event {
            FreezeEvent::Began => format!("{FREEZE_ICON} Calls are frozen"),
            FreezeEvent::Lifted { by } => format!("{by} has lifted a freeze"),
            FreezeEvent::RanOut => "A freeze has ended".to_owned(),
        };
        let mut blocks = facts(freeze, *event == FreezeEvent::Began);
        blocks.push(line(match event {
            FreezeEvent::Began => {
                "New calls are denied, waiting ones cannot be approved, and approved ones are held back."
            }
            FreezeEvent::Lifted { .. } | FreezeEvent::RanOut => {
                "The calls that it held go on, if they are still valid and no other freeze covers them."
            }
        }));
        blocks.push(Block::Footer(freeze.id.to_string()));
        Self::headed(&headline, blocks)
    }

    pub fn freezes(freezes: &[Arc<Freeze>], has_more: bool) -> Self {
        let mut blocks = Vec::new();
        for freeze in freezes {
            let lift = vec![plain("To lift it: "), Span::Code(format!("unfreeze {}", freeze.id))];
            blocks
                .extend(facts(freeze, true).into_iter().chain([Block::Line(lift), Block::Divider]));
        }
        blocks.extend(has_more.then(|| line("There are more, which sayso freeze lists.")));
        blocks.push(usage());
        let is_none = freezes.is_empty() && !has_more;
        Self::headed(if is_none { "Nothing is frozen" } else { "Freezes in force" }, blocks)
    }

    pub fn freeze_refused(why: &str) -> Self {
        Self::headed("Nothing changed", vec![line(excerpt(why, TEXT_BYTES)), usage()])
    }
}

fn usage() -> Block {
    Block::Line(vec![
        plain("To freeze: "),
        Span::Code("freeze agent=NAME tool=NAME for=2h REASON".to_owned()),
        plain(". Only the reason is needed."),
    ])
}

fn facts(freeze: &Freeze, is_in_force: bool) -> Vec<Block> {
    let scope = excerpt(&freeze.scope(), TEXT_BYTES);
    let mut spans = vec![plain(format!("{} froze ", freeze.by)), strong(scope), plain(", ")];
    spans.push(Span::Time(freeze.created_at));
    match freeze.ends_at {
        _ if !is_in_force => {}
        Some(end) => spans.extend([plain(", until "), Span::Time(end)]),
        None => spans.push(plain(", until it is lifted")),
    }
    [Block::Line(spans)]
        .into_iter()
        .chain(quote("Reason", freeze.reason.as_str(), TEXT_BYTES))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_may_stand_anywhere_and_a_mistyped_one_is_refused() {
        let order = read_freeze(" Tool=pay,refund  bad release FOR=2h x=1").unwrap();
        let tools = Some(vec!["pay".to_owned(), "refund".to_owned()]);
        let (reason, lasts) = ("bad release x=1".to_owned(), Some("2h".to_owned()));

        assert_eq!(order, NewFreeze { reason, agents: None, tools, lasts });
        assert!(read_freeze("agnet=support bad release").unwrap_err().contains("agnet="));
    }
}
