//! Taking the text of agents and reviewers out of requests, grants and audit rows.
//!
//! What was said always goes. A name, such as a thread's, goes only if it holds the text that is
//! to be forgotten, because requests are found and stopped by their names.

use std::collections::BTreeMap;

use super::{
    audit::sha256_hex,
    call::{Call, CallState, Judgement},
    folders::Folders,
    grant::Grant,
    json::{Json, RawJson},
    mask::{ERASED, MaskedJson, MaskedText},
    refusal::Refusal,
    request::{Context, Payload, Request},
    text::folded,
};

/// A shorter text is in almost every request.
const MIN_TEXT_BYTES: usize = 3;
const MAX_TEXT_BYTES: usize = 1000;
/// No agent's key holds a dot or starts with a colon.
const ERASED_KEY: &str = ":erased.";

/// The keys of an audit row's detail, by what becomes of their values.
const CONTENT_KEYS: &str =
    "after arguments before comment cwd detail notes programs question reason workspace";
const NAME_KEYS: &str = "error parent_run requested_by run thread";
const PERSON_KEYS: &str = "by to voter voters";
/// These are salted. Without them, nobody can test a guess against the digest of the old detail.
const DIGEST_KEYS: &str = "arguments_digest before_digest";

/// A text that is to be forgotten, in one letter case.
#[derive(Clone)]
pub struct Sought(String);

/// Erases, and notes whether what it erased held the sought text.
pub struct Eraser<'a> {
    sought: Option<&'a Sought>,
    /// Only whole words match, so that counts cannot spell out a hidden value letter by letter.
    pub needs_whole_words: bool,
    pub has_found: bool,
}

impl Sought {
    pub fn new(typed: &str) -> Result<Self, Refusal> {
        let text = folded(typed.trim());
        if !(MIN_TEXT_BYTES..=MAX_TEXT_BYTES).contains(&text.len()) {
            return Err(Refusal::Invalid(format!(
                "matching: must hold {MIN_TEXT_BYTES} to {MAX_TEXT_BYTES} bytes"
            )));
        }
        Ok(Self(text))
    }

    /// Returns a sentence, such as the reason for an erasure, without the words that hold this.
    pub fn cut_from(&self, sentence: &str) -> String {
        let holds = |text: &str| folded(text).contains(&self.0);
        let words = sentence.split(' ').map(|word| if holds(word) { ERASED } else { word });
        let rest = Vec::from_iter(words).join(" ");
        if holds(&rest) { ERASED.to_owned() } else { rest }
    }

    fn is_in(&self, text: &str, needs_whole_words: bool) -> bool {
        let text = folded(text);
        let is_letter = |it: char| it.is_ascii_alphanumeric();
        text.match_indices(&self.0).any(|(at, found)| {
            let (before, after) = (&text[..at], &text[at + found.len()..]);
            let follows_escape = ["\\n", "\\t", "%20"].iter().any(|it| before.ends_with(it));
            let starts_word = follows_escape || !before.ends_with(is_letter);
            !needs_whole_words || (starts_word && !after.starts_with(is_letter))
        })
    }
}

impl<'a> Eraser<'a> {
    pub fn new(sought: Option<&'a Sought>) -> Self {
        Self { sought, needs_whole_words: false, has_found: false }
    }

    /// Leaves the payload in place, since a callback may still be owed.
    pub fn erase_request(&mut self, request: &mut Request) {
        request.calls.iter_mut().for_each(|call| self.erase_call(call));
        let stops = request.stopped_by.iter_mut().chain(&mut request.incoming_stop);
        let texts = request.summary.iter_mut().chain(stops.flat_map(|stop| &mut stop.comment));
        texts.for_each(|text| self.erase_text(text));
        self.erase_name(&mut request.delivery.error);
        if let Some(shown) = &mut request.masked_context {
            self.erase_names(shown);
        }
        // The rest is not masked, so nobody may read it.
        let needed_whole_words = self.needs_whole_words;
        self.needs_whole_words |= request.masked_context.is_some();
        self.erase_names(&mut request.context);
        self.needs_whole_words = true;
        if !request.key.starts_with(ERASED_KEY) && self.finds(&request.key) {
            request.key = format!("{ERASED_KEY}{}", key_digest(&request.agent, &request.key));
        }
        #[expect(clippy::disallowed_methods, reason = "only the fact of a match leaves here")]
        request.payload.iter().for_each(|payload| self.search_payload(payload.expose()));
        self.needs_whole_words = needed_whole_words;
    }

    pub fn erase_grant(&mut self, grant: &mut Grant) {
        grant.arguments.iter_mut().for_each(|arguments| self.erase_json(arguments));
        grant.programs.iter_mut().for_each(|program| self.erase_text(program));
        self.erase_folders(&mut grant.folders);
        self.erase_name(&mut grant.thread);
        self.erase_name(&mut grant.requested_by);
    }

    /// Returns what remains of an audit row's detail, or `None` if it holds nothing to erase.
    pub fn erase_detail(&mut self, detail: &RawJson) -> Option<RawJson> {
        let mut members: BTreeMap<String, RawJson> = serde_json::from_str(detail.text()).ok()?;
        let mut has_changed = false;
        for (key, value) in &mut members {
            let is_in = |keys: &str| keys.split(' ').any(|known| known == key);
            let remains = if is_in(CONTENT_KEYS) {
                self.search_raw(value);
                blank(value)
            } else if is_in(DIGEST_KEYS) || (is_in(NAME_KEYS) && self.search_raw(value)) {
                blank(value)
            } else if is_in(PERSON_KEYS) {
                self.erase_comments(value)
            } else {
                continue;
            };
            has_changed |= remains != *value;
            *value = remains;
        }
        has_changed.then(|| RawJson::of(&members))
    }

    /// `people` is one person of an audit row, or a list of them.
    fn erase_comments(&mut self, people: &RawJson) -> RawJson {
        let mut erase = |person: &RawJson| self.erase_detail(person).unwrap_or(person.clone());
        match serde_json::from_str::<Vec<RawJson>>(people.text()) {
            Ok(list) => RawJson::of(&Vec::from_iter(list.iter().map(erase))),
            Err(_) => erase(people),
        }
    }

    fn erase_call(&mut self, call: &mut Call) {
        call.is_erased = true;
        call.digest.clear();
        call.tool_change = None;
        self.erase_json(&mut call.arguments);
        call.annotations.take().iter_mut().for_each(|it| self.erase_json(it));
        call.edit.iter_mut().for_each(|edit| self.erase_json(&mut edit.original));
        self.erase_folders(&mut call.folders);
        self.erase_judgement(&mut call.judgement);
        if let CallState::Withdrawn { denial: Some(denial), .. } = &mut call.state {
            self.erase_judgement(denial);
        }
        let mut texts = call.state.texts_mut();
        texts.extend(&mut call.reason);
        texts.extend(call.votes.iter_mut().flat_map(|vote| &mut vote.comment));
        texts.extend(call.earlier_rejection.iter_mut().flat_map(|it| &mut it.comment));
        texts.extend(call.earlier_question.iter_mut().map(|it| &mut it.text));
        texts.into_iter().for_each(|text| self.erase_text(text));
    }

    /// Its sentences may quote the arguments.
    fn erase_judgement(&mut self, Judgement { notes, facts, programs, .. }: &mut Judgement) {
        for text in notes.drain(..).chain(facts.drain(..)).chain(programs.drain(..)) {
            self.finds(text.as_str());
        }
    }

    fn erase_folders(&mut self, folders: &mut Folders) {
        let Folders { cwd, workspace } = std::mem::take(folders);
        for path in cwd.iter().chain(&workspace) {
            self.finds(path);
        }
    }

    fn erase_names(&mut self, Context { thread, run, parent_run, requested_by, .. }: &mut Context) {
        [thread, run, parent_run, requested_by].into_iter().for_each(|it| self.erase_name(it));
    }

    fn erase_name(&mut self, name: &mut Option<String>) {
        name.take_if(|name| self.finds(name));
    }

    fn erase_text(&mut self, text: &mut MaskedText) {
        self.finds(text.as_str());
        *text = MaskedText::erased();
    }

    fn erase_json(&mut self, json: &mut MaskedJson) {
        self.search_raw(json.raw());
        *json = MaskedJson::empty();
    }

    fn search_payload(&mut self, Payload { summary, state, pause, calls, .. }: &Payload) {
        let mut values = Vec::from_iter(state.iter().chain(pause));
        let mut texts = Vec::from_iter(summary);
        for call in calls {
            values.extend(call.replaced.iter().chain([&call.arguments]));
            values.extend(call.annotations.iter().chain(&call.schema));
            texts
                .extend(call.reason.iter().chain(&call.folders.cwd).chain(&call.folders.workspace));
        }
        for value in values {
            self.search_raw(value);
        }
        for text in texts {
            self.finds(text);
        }
    }

    fn search_raw(&mut self, raw: &RawJson) -> bool {
        // An agent's state is never parsed on arrival, so it may be too deep to parse now.
        self.sought.is_some()
            && match raw.parse() {
                Ok(json) => self.search_json(&json),
                Err(_) => self.finds(raw.text()),
            }
    }

    fn search_json(&mut self, json: &Json) -> bool {
        match json {
            Json::Object(members) => {
                members.iter().any(|(key, value)| self.finds(key) || self.search_json(value))
            }
            Json::Array(items) => items.iter().any(|item| self.search_json(item)),
            // Frameworks keep JSON within strings, where a letter may be written as an escape.
            Json::String(text) if text.starts_with(['{', '[']) && text.contains("\\u") => {
                self.finds(text) || RawJson::new(text).is_ok_and(|inner| self.search_raw(&inner))
            }
            Json::String(text) | Json::Number(text) => self.finds(text),
            Json::Bool(_) | Json::Null => false,
        }
    }

    fn finds(&mut self, text: &str) -> bool {
        let is_found =
            text != ERASED && self.sought.is_some_and(|it| it.is_in(text, self.needs_whole_words));
        self.has_found |= is_found;
        is_found
    }
}

/// A value of the same type that says nothing.
fn blank(value: &RawJson) -> RawJson {
    match value.text().chars().next() {
        Some('{') => Json::Object(Vec::new()).to_raw(),
        Some('[') => Json::Array(Vec::new()).to_raw(),
        Some('"') => RawJson::of(&ERASED),
        Some(_) | None => value.clone(),
    }
}

/// Stands for an idempotency key once its request no longer holds it.
pub fn key_digest(agent: &str, key: &str) -> String {
    match key.strip_prefix(ERASED_KEY) {
        Some(digest) => digest.to_owned(),
        None => sha256_hex(RawJson::of(&(agent, key)).text())[..32].to_owned(),
    }
}

impl Request {
    pub fn is_erased(&self) -> bool {
        self.calls.iter().all(|call| call.is_erased)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hidden_value_matches_only_by_whole_words() {
        let is_in = |sought, text| Sought::new(sought).unwrap().is_in(text, true);

        assert!(is_in("Ann@Example.com", r"to:\nann@example.com."));
        assert!(!is_in("hunter", "password=hunter2") && !is_in("unter2", "password=hunter2"));
    }

    #[test]
    fn a_reason_loses_the_text_however_it_is_spaced() {
        let cut = |sought| Sought::new(sought).unwrap().cut_from("Ticket 7, from Ann Lee");

        assert_eq!(cut("ann"), "Ticket 7, from [erased] Lee");
        assert_eq!(cut("ann lee"), ERASED);
    }
}
