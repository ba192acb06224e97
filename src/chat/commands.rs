//! What a person can ask sayso in chat. Every answer is for that person alone.

use super::Messenger;
use crate::{
    approvals::{Approvals, Failure},
    domain::person::Identity,
    store::Window,
    view::{Card, Command},
    wire::Order,
};

/// The most that one answer lists.
const MAX_ITEMS: usize = 10;

pub struct Asker<'a> {
    pub approvals: &'a Approvals,
    pub messenger: &'a dyn Messenger,
    pub identity: Identity,
}

impl Asker<'_> {
    pub async fn answer(&self, command: Command) -> Card {
        self.run(command).await.unwrap_or_else(|failure| {
            tracing::warn!("could not answer the command {command}: {failure}");
            Card::saying("sayso could not look that up just now. Please try again.")
        })
    }

    async fn run(&self, command: Command) -> Result<Card, Failure> {
        if command == Command::Help {
            return Ok(Card::help());
        }
        let person = self.approvals.resolve(&self.identity).await?;
        Ok(match command {
            Command::Pending if person.tier.is_some() => {
                let inbox = self.approvals.inbox(&person, MAX_ITEMS).await?;
                self.fitting(&inbox.requests, inbox.may_have_more, Card::inbox)
            }
            Command::Grants if person.tier.is_some() => {
                let window = Window { after: None, order: Order::Descending, limit: MAX_ITEMS + 1 };
                let grants =
                    self.approvals.grants(window, |grant| grant.may_be_revoked_by(&person)).await?;
                self.fitting(&grants, false, Card::grants)
            }
            // To someone without a role, this also says why there is nothing to list.
            _ => Card::whoami(&person),
        })
    }

    /// As many of the first items as the platform takes in one message.
    fn fitting<T>(&self, items: &[T], has_more: bool, draw: fn(&[T], bool) -> Card) -> Card {
        let first = |count: usize| draw(&items[..count], has_more || count < items.len());
        let mut sizes = (1..=items.len().min(MAX_ITEMS)).rev().map(first);
        sizes.find(|card| self.messenger.fits(card)).unwrap_or_else(|| first(0))
    }
}
