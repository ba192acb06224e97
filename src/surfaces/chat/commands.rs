//! What a person can ask sayso in chat. Every answer is for that person alone.

use url::Url;

use super::Messenger;
use crate::{
    app::{App, AppError, Freezer, Visibility, queries::InboxFilter},
    model::{
        domain::{
            freeze::FreezeEvent,
            id::FreezeId,
            notice::Platform,
            part::Part,
            person::{Identity, Person},
            refusal::Refusal,
        },
        wire::{NewFreeze, Order},
    },
    services::{directory::Role, store::Window},
    surfaces::cards::{Card, Command, Console, read_freeze},
};

/// The most that one answer lists.
const MAX_ITEMS: usize = 10;
/// The waiting calls that are read to find that many requests.
const MAX_CALLS: usize = 100;

pub struct CommandContext<'a> {
    pub app: &'a App,
    pub messenger: &'a dyn Messenger,
    pub identity: Identity,
}

impl CommandContext<'_> {
    pub async fn answer(&self, command: Command, words: &str) -> Card {
        self.run(command, words).await.unwrap_or_else(|failure| {
            tracing::warn!("could not answer the command {command}: {failure}");
            Card::saying(if words.is_empty() {
                "sayso could not look that up just now. Please try again."
            } else {
                "sayso could not confirm that just now. Please try again."
            })
        })
    }

    async fn run(&self, command: Command, words: &str) -> Result<Card, AppError> {
        if command == Command::Help {
            return Ok(Card::help());
        }
        let Role { person, obstacles } =
            match self.app.role(&self.app.config(), &self.identity).await {
                Err(error) if !error.is_temporary() => {
                    return Ok(Card::saying(&format!("sayso cannot look you up: {error}")));
                }
                role => role.map_err(|_| Refusal::LookupFailed)?,
            };
        Ok(match command {
            Command::Pending if person.tier.is_some() => {
                let inbox =
                    self.app.inbox(&person, &InboxFilter::default(), None, MAX_CALLS).await?;
                let has_more = inbox.next.is_some() || inbox.requests.len() > MAX_ITEMS;
                let mut linked = Vec::new();
                for request in inbox.requests.into_iter().take(MAX_ITEMS) {
                    let link = self.link_to_card(&request, &person).await?;
                    linked.push((request, link));
                }
                let config = self.app.config();
                self.fitting(&linked, has_more, |requests, has_more| {
                    Card::inbox(requests, has_more, Console::of(&config))
                })
            }
            Command::Freeze | Command::Unfreeze if person.tier.is_some() => {
                match self.freeze(command, words, &person).await {
                    Err(failure @ AppError::Store(_)) => return Err(failure),
                    Err(refusal) => Card::freeze_refused(&refusal.to_string()),
                    Ok(card) => card,
                }
            }
            Command::Login => self.sign_in(&person).await?,
            Command::Grants if person.tier.is_some() => {
                let window = Window { after: None, order: Order::Descending, limit: MAX_ITEMS + 1 };
                let grants =
                    self.app.grants(window, |grant| grant.may_be_revoked_by(&person)).await?;
                let config = self.app.config();
                self.fitting(&grants, false, |grants, has_more| {
                    Card::grants(grants, has_more, &config.policy)
                })
            }
            // For someone without a role, this answer also explains why there is nothing to list.
            _ => Card::whoami(&person, &obstacles),
        })
    }

    async fn link_to_card(&self, request: &Part, person: &Person) -> Result<Option<Url>, AppError> {
        let Some(platform) = Platform::of(self.identity.surface) else { return Ok(None) };
        let Some(card) = self.app.card_for(request, platform, &person.actor).await? else {
            return Ok(None);
        };
        Ok(self.messenger.link(&card).await)
    }

    async fn freeze(
        &self,
        command: Command,
        words: &str,
        person: &Person,
    ) -> Result<Card, AppError> {
        let by = Freezer::Person(person);
        if NewFreeze::is_question(words) {
            return Ok(self.fitting(
                &self.app.freezes(Visibility::All).await?,
                false,
                Card::freezes,
            ));
        }
        if command == Command::Unfreeze {
            let lifted = self.app.unfreeze(&FreezeId::new(words.to_lowercase()), by).await?;
            return Ok(Card::freeze_event(
                &lifted,
                &FreezeEvent::Lifted { by: person.actor.clone() },
            ));
        }
        let order = read_freeze(words).map_err(Refusal::Invalid)?;
        let freeze = self.app.freeze(&order, by).await?;
        let mut card = Card::freeze_event(&freeze, &FreezeEvent::Began);
        let warning = self.app.freeze_warning(&freeze, by).await;
        card.blocks.extend(warning.iter().flat_map(|words| Card::saying(words).blocks));
        Ok(card)
    }

    async fn sign_in(&self, person: &Person) -> Result<Card, AppError> {
        Ok(if !person.is_listed {
            Card::saying(
                "The console is for those listed in [[people]]. An administrator can add you.",
            )
        } else if self.app.config().public_url.is_none() {
            Card::saying("There is no link to give until an administrator sets public_url.")
        } else {
            let link = self.app.sign_in_link(&person.actor).await?;
            Card::sign_in(&person.actor, &link)
        })
    }

    /// Draws as many of the first items as fit in one message.
    fn fitting<T>(&self, items: &[T], has_more: bool, draw: impl Fn(&[T], bool) -> Card) -> Card {
        let first = |count: usize| draw(&items[..count], has_more || count < items.len());
        let mut sizes = (1..=items.len().min(MAX_ITEMS)).rev().map(first);
        sizes.find(|card| self.messenger.fits(card)).unwrap_or_else(|| first(0))
    }
}
