//! Chat as a person meets it, on any platform: cards, buttons, forms and private notes.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::eventually;

/// What a stand-in provides so that the scenarios in `chat/` run on it. People are named by email.
pub trait Platform: Send + Sync {
    /// Adds the platform's own section, and its id for each channel and person.
    fn configure(&self, config: &mut toml::Table);
    /// Learns where a freshly started sayso listens.
    fn connect(&self, sayso: &str);
    /// Every message in every channel as it now stands, oldest first.
    fn messages(&self) -> Vec<Message>;
    /// Returns when sayso has acknowledged the press.
    fn press<'a>(&'a self, person: &'a str, button: &'a Button) -> BoxFuture<'a, ()>;
    fn open_form(&self, person: &str) -> Option<Page>;
    /// Submits the person's open form, which stays open only if sayso has something to say in it.
    fn submit<'a>(&'a self, person: &'a str, entries: &'a Entries) -> BoxFuture<'a, ()>;
    fn told_privately(&self, person: &str) -> Vec<String>;
    /// Gives sayso a command in private, and returns the answer.
    fn command<'a>(&'a self, person: &'a str, text: &'a str) -> BoxFuture<'a, Page>;
    /// The person's own conversation with sayso, oldest first.
    fn own_chat(&self, person: &str) -> Vec<Message>;
    fn direct_messages(&self, person: &str) -> Vec<Page> {
        self.own_chat(person).into_iter().map(|message| message.page).collect()
    }
    /// The same button on a message in the person's own chat. A form's button stays as it is.
    fn moved(&self, button: &Button, person: &str, message: &str) -> Button;
    /// Makes the platform refuse every direct message to this person.
    fn block_direct_messages(&self, person: &str);
    /// How the audit log names this person when the configuration does not know them.
    fn stranger_name(&self, person: &str) -> String;
    /// Each way in which sayso has broken the platform's rules.
    fn violations(&self) -> Vec<String>;
}

/// What was typed into a form and ticked in it, by label.
#[derive(Default)]
pub struct Entries {
    pub typed: BTreeMap<String, String>,
    pub ticked: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub id: String,
    /// The channel's name in the configuration.
    pub channel: String,
    /// The id of the thread's first message, which may be this one.
    pub thread: String,
    /// What a push notification or a screen reader gives.
    pub notification: String,
    pub page: Page,
}

/// The content of a message or a form.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Page {
    /// All visible text. A mention reads as the person's email.
    pub text: String,
    /// Who is pinged: emails, or the platform's word for a crowd.
    pub mentions: Vec<String>,
    pub links: Vec<String>,
    pub buttons: Vec<Button>,
    /// The label of a form's submit button.
    pub submit: Option<String>,
    /// What each text field of a form holds when it opens, by label.
    pub values: BTreeMap<String, String>,
}

/// A button as it was when it was seen, so that it can be pressed after the card has moved on.
#[derive(Clone, Debug, PartialEq)]
pub struct Button {
    pub label: String,
    /// The text between the previous row of buttons and this one.
    pub beside: String,
    /// Whatever the platform needs to send the press.
    pub handle: Value,
}

impl Page {
    pub fn labels(&self) -> Vec<&str> {
        self.buttons.iter().map(|button| button.label.as_str()).collect()
    }

    pub fn offers(&self, label: &str) -> bool {
        self.labels().contains(&label)
    }

    #[track_caller]
    pub fn button(&self, label: &str) -> Button {
        self.button_beside("", label)
    }

    /// The button of the one call whose text holds `words`.
    #[track_caller]
    pub fn button_beside(&self, words: &str, label: &str) -> Button {
        let found: Vec<_> = self
            .buttons
            .iter()
            .filter(|button| button.label == label && button.beside.contains(words))
            .collect();
        let [button] = found[..] else {
            panic!(
                "{} {label:?} buttons beside {words:?} among {:?} in:\n{:.3000}",
                found.len(),
                self.labels(),
                self.text
            )
        };
        button.clone()
    }

    fn can_decide(&self) -> bool {
        self.labels()
            .iter()
            .any(|label| label.starts_with("Approve") || label.starts_with("Reject"))
    }
}

#[derive(Clone)]
pub struct Chat {
    platform: Arc<dyn Platform>,
    seen: Arc<Mutex<Seen>>,
}

#[derive(Default)]
struct Seen {
    messages: usize,
    notes: HashMap<&'static str, usize>,
}

impl Chat {
    pub fn on(platform: impl Platform + 'static) -> Self {
        Self { platform: Arc::new(platform), seen: Arc::default() }
    }

    pub fn platform(&self) -> &dyn Platform {
        &*self.platform
    }

    pub fn messages(&self) -> Vec<Message> {
        self.platform.messages()
    }

    /// Waits for a message that the test has not seen yet.
    pub async fn next_message(&self) -> Message {
        eventually("a new message", async || {
            let mut seen = self.seen.lock().expect("no panic under the lock");
            let message = self.messages().into_iter().nth(seen.messages)?;
            seen.messages += 1;
            Some(message)
        })
        .await
    }

    pub async fn next_card(&self) -> Card {
        Card { chat: self.clone(), posted: self.next_message().await }
    }

    pub fn person(&self, email: &'static str) -> Person {
        Person { chat: self.clone(), email }
    }
}

/// A message that asks for a decision. It reads as it was first seen; `now` and the waits give
/// later versions.
pub struct Card {
    chat: Chat,
    pub posted: Message,
}

impl std::ops::Deref for Card {
    type Target = Page;

    fn deref(&self) -> &Page {
        &self.posted.page
    }
}

impl Card {
    pub fn now(&self) -> Page {
        self.chat
            .messages()
            .into_iter()
            .find(|message| message.id == self.posted.id)
            .expect("the card is still there")
            .page
    }

    pub async fn once(&self, what: &str, holds: impl Fn(&Page) -> bool) -> Page {
        eventually(&format!("a card that {what}"), async || Some(self.now()).filter(&holds)).await
    }

    /// Waits until the card has lost its deciding buttons.
    pub async fn settled(&self) -> Page {
        self.once("is settled", |page| !page.can_decide()).await
    }
}

#[derive(Clone)]
pub struct Person {
    chat: Chat,
    email: &'static str,
}

impl Person {
    pub async fn asks(&self, command: &str) -> Page {
        self.chat.platform.command(self.email, command).await
    }

    /// Waits for the direct message in this place, counting from 0.
    pub async fn direct_message(&self, place: usize) -> Page {
        let nth = async || self.chat.platform.direct_messages(self.email).into_iter().nth(place);
        eventually(&format!("a direct message to {}", self.email), nth).await
    }

    pub async fn presses(&self, button: &Button) {
        self.chat.platform.press(self.email, button).await;
    }

    /// Presses a button that must open a form, or change the open one.
    pub async fn opens(&self, button: &Button) -> Form {
        let shown = || self.chat.platform.open_form(self.email);
        // Pressing a card's button means that the person has closed their form.
        let before = shown().filter(|page| page.buttons.contains(button));
        self.presses(button).await;
        let page =
            eventually("a form", async || shown().filter(|page| Some(page) != before.as_ref()))
                .await;
        Form { person: self.clone(), page, entries: Entries::default() }
    }

    /// Presses a button that must be refused, and returns what the person is told privately.
    pub async fn is_refused(&self, button: &Button) -> String {
        self.presses(button).await;
        self.is_told().await
    }

    /// Waits for a private note that the test has not seen yet.
    pub async fn is_told(&self) -> String {
        eventually(&format!("a private note to {}", self.email), async || {
            let mut seen = self.chat.seen.lock().expect("no panic under the lock");
            let count = seen.notes.entry(self.email).or_default();
            let note = self.chat.platform.told_privately(self.email).into_iter().nth(*count)?;
            *count += 1;
            Some(note)
        })
        .await
    }
}

pub struct Form {
    person: Person,
    pub page: Page,
    entries: Entries,
}

impl Form {
    pub fn fill(mut self, label: &str, text: &str) -> Self {
        self.entries.typed.insert(label.to_owned(), text.to_owned());
        self
    }

    pub fn tick(mut self, label: &str) -> Self {
        self.entries.ticked.push(label.to_owned());
        self
    }

    /// Submits a form that must be accepted.
    pub async fn submit(self) {
        let answer = self.try_submit().await;
        assert!(answer.is_none(), "the form was refused: {answer:?}");
    }

    /// Submits a form that must be refused, and returns what it then says.
    pub async fn submit_refused(self) -> String {
        self.try_submit().await.expect("the form stays open to say why it was refused")
    }

    /// This page and each that "Next page" leads to, with the form on the last one.
    pub async fn page_through(mut self) -> (Vec<Page>, Form) {
        let mut pages = vec![self.page.clone()];
        while self.page.offers("Next page") {
            self = self.person.opens(&self.page.button("Next page")).await;
            assert!(!pages.contains(&self.page), "the pages go round in a circle");
            pages.push(self.page.clone());
        }
        (pages, self)
    }

    /// Submits the form, and returns what it says if it is refused.
    pub async fn try_submit(self) -> Option<String> {
        let Person { chat, email } = &self.person;
        chat.platform.submit(email, &self.entries).await;
        chat.platform.open_form(email).map(|page| page.text)
    }
}
