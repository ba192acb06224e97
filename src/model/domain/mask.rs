//! Hiding secrets before anything is shown or chained into the audit log.
//!
//! Views and audit entries take only the `Masked*` types, and only a [`Masker`] makes them.

mod changes;
mod extent;
mod named;
mod names;
mod programs;
mod rewrite;
mod separators;
mod shapes;
mod sql;
#[cfg(test)]
mod tests;
mod urls;
mod uses;
mod values;
mod walk;

use std::{borrow::Cow, collections::BTreeSet, ops::Range};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use serde::{Deserialize, Serialize};

pub use self::names::normalise;
use self::{
    names::Names,
    rewrite::Rewrite,
    uses::Uses,
    walk::{Part, walk},
};
use super::json::{Json, RawJson};

pub const MASK: &str = "[hidden]";
pub const ERASED: &str = "[erased]";

/// Raise this when masking learns to find more, so that stored requests are masked again.
pub const MASKING_VERSION: u32 = 1;

/// Shorter values are too likely to appear in other text by chance.
const MIN_REPEAT_CHARS: usize = 8;
/// A shorter word in lower case, such as `postgres`, is often also a user's or a program's name.
const MIN_REPEATED_WORD_CHARS: usize = 12;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MaskedText(String);

impl MaskedText {
    pub fn erased() -> Self {
        Self(ERASED.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MaskedJson {
    json: RawJson,
    /// A mask covers part of an ordinary argument, so it could be hiding a payload.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    conceals: bool,
}

impl MaskedJson {
    pub fn empty() -> Self {
        Self { json: Json::Object(Vec::new()).to_raw(), conceals: false }
    }

    pub fn raw(&self) -> &RawJson {
        &self.json
    }

    pub fn parse(&self) -> Json {
        self.json.parse().expect("masking keeps keys unique and adds no depth")
    }

    pub fn mask_again(&mut self, masker: &Masker, unmask: &[String]) {
        let parsed = self.parse();
        let again = masker.json(Source { json: &parsed, unmask });
        if again.parse() != parsed {
            *self = Self { json: again.json, conceals: self.conceals || again.conceals };
        }
    }

    pub fn conceals(&self) -> bool {
        self.conceals
    }
}

/// A call's arguments or annotations.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub json: &'a Json,
    /// The keys that only look secret in this call's tool.
    pub unmask: &'a [String],
}

impl<'a> From<&'a Json> for Source<'a> {
    fn from(json: &'a Json) -> Self {
        Self { json, unmask: &[] }
    }
}

/// A part of a text that is hidden.
struct Span {
    at: Range<usize>,
    /// The hidden text may be more than a secret, such as a command, so the call counts as cut.
    conceals: bool,
}

#[derive(Default)]
struct Findings {
    spans: Vec<Span>,
    /// The names that are assigned a secret, or a variable that may hold one.
    holders: Vec<Range<usize>>,
    /// The offsets at which a secret is expected, such as after `Bearer`.
    references: Vec<usize>,
}

impl Findings {
    /// `lead` is what comes before the text in a list of arguments, such as `curl -u `.
    fn of(lead: &str, text: &str, names: Names) -> Self {
        let mut found = Self::default();
        shapes::find_tokens(text, &mut found.spans);
        // Most keys and values are one word, and every other kind of secret takes more than that.
        if lead.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        {
            return found;
        }
        shapes::find_private_keys(text, &mut found.spans);
        urls::find(text, &mut found);
        sql::find(text, names, &mut found);
        named::find(text, names, &mut found);
        if !lead.is_empty() {
            let mut led = Self::default();
            named::find(&format!("{lead}{text}{}", walk::closing(lead)), names, &mut led);
            let within = |at: usize| at.saturating_sub(lead.len()).min(text.len());
            let spans = led
                .spans
                .into_iter()
                .map(|span| Span { at: within(span.at.start)..within(span.at.end), ..span });
            found.spans.extend(spans.filter(|span| !span.at.is_empty()));
            found.references.extend(led.references.into_iter().map(within));
        }
        found.references.sort_unstable();
        found
    }

    /// The secrets that are worth looking for in other text.
    fn repeatable<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        self.spans.iter().map(|span| &text[span.at.clone()]).filter(|secret| {
            secret.len() >= MIN_REPEATED_WORD_CHARS || secret.contains(|c: char| !c.is_lowercase())
        })
    }
}

/// Knows the secrets of one request. The default knows none, and still finds them by name and
/// shape.
#[derive(Default)]
pub struct Masker {
    /// The `redact` keys of the request's tools, normalised.
    redact: Vec<String>,
    repeats: Option<AhoCorasick>,
    uses: Uses,
}

impl Masker {
    /// `prose` is the request's reasons and summary.
    pub fn new<'a, 'p>(
        sources: impl IntoIterator<Item = impl Into<Source<'a>>>,
        prose: impl IntoIterator<Item = &'p String>,
        redact: impl IntoIterator<Item = &'a String>,
    ) -> Self {
        let sources = Vec::from_iter(sources.into_iter().map(Into::into));
        Self::search(&sources, &Vec::from_iter(prose), &Vec::from_iter(redact)).0
    }

    /// Like [`Self::new`], and also masks each source. If there is nothing to hide, as in most
    /// requests, the text is searched only once.
    pub fn with_masked<'a, 'p>(
        sources: impl IntoIterator<Item = Source<'a>>,
        prose: impl IntoIterator<Item = &'p String>,
        redact: impl IntoIterator<Item = &'a String>,
    ) -> (Self, Vec<MaskedJson>) {
        let sources = Vec::from_iter(sources);
        let (masker, hides_something) =
            Self::search(&sources, &Vec::from_iter(prose), &Vec::from_iter(redact));
        let mask = |source: Source| {
            if hides_something {
                masker.json(source)
            } else {
                MaskedJson { json: RawJson::of(source.json), conceals: false }
            }
        };
        let masked = sources.into_iter().map(mask).collect();
        (masker, masked)
    }

    /// Also returns whether the masker could hide anything in the sources.
    fn search(sources: &[Source], prose: &[&String], redact: &[&String]) -> (Self, bool) {
        let redact: Vec<String> = redact.iter().map(|key| normalise(key)).collect();
        let mut secrets = BTreeSet::new();
        let mut uses = Uses::default();
        let mut has_secrets = false;
        let mut has_secret_keys = false;
        for &Source { json, unmask } in sources {
            let names = Names { redact: &redact, unmask };
            walk(json, names, &mut |part| match part {
                Part::Secret { name, text } => {
                    has_secrets = true;
                    uses.add_holder(name);
                    secrets.insert(text);
                    secrets.extend(Findings::of("", text, names).repeatable(text));
                    secrets
                        .extend(["Bearer ", "Basic "].iter().find_map(|it| text.strip_prefix(it)));
                }
                Part::SecretKey => has_secret_keys = true,
                Part::Key(key) => {
                    let found = Findings::of("", key, names);
                    has_secret_keys |= !found.spans.is_empty();
                    secrets.extend(found.repeatable(key));
                }
                Part::Text { lead, text } => {
                    let found = Findings::of(lead, text, names);
                    has_secrets |= !found.spans.is_empty();
                    found.holders.iter().for_each(|name| uses.add_holder(&text[name.clone()]));
                    secrets.extend(found.repeatable(text));
                }
            });
        }
        if has_secrets {
            for &Source { json, unmask } in sources {
                let names = Names { redact: &redact, unmask };
                walk(json, names, &mut |part| {
                    if let Part::Text { lead, text } = part {
                        uses.read(text, &Findings::of(lead, text, names).references);
                    }
                });
            }
        }
        // A reason that names an unmasked key must not hide its value in the arguments.
        let unmask: Vec<String> = sources.iter().flat_map(|it| it.unmask).cloned().collect();
        for text in prose {
            let names = Names { redact: &redact, unmask: &unmask };
            secrets.extend(Findings::of("", text, names).repeatable(text));
        }
        let hides_something = has_secrets || has_secret_keys || !secrets.is_empty();
        (Self { repeats: searcher(secrets), redact, uses }, hides_something)
    }

    /// For text that is read and never run: a reason, a comment, an outcome or an error.
    pub fn text(&self, text: &str) -> MaskedText {
        let found = Findings::of("", text, self.names(&[]));
        let own = searcher(found.repeatable(text).collect());
        let spans = with_repeats(text, found.spans, self.repeats.iter().chain(&own));
        MaskedText(cover(text, &spans).into_owned())
    }

    pub fn json<'a>(&self, source: impl Into<Source<'a>>) -> MaskedJson {
        Rewrite::masking(self, source.into())
    }

    /// What Details shows an eligible person. It lifts only the masks that may hide a command.
    pub fn unconcealed<'a>(&self, source: impl Into<Source<'a>>) -> Json {
        Rewrite::unconcealing(self, source.into())
    }

    /// Where the masks of a text among the arguments are, in order.
    pub fn hidden_in(&self, text: &str, unmask: &[String]) -> Vec<Range<usize>> {
        self.spans("", text, unmask).into_iter().map(|span| span.at).collect()
    }

    /// Like [`Self::hidden_in`], but without the repeats of secrets that were found elsewhere.
    pub fn found_in(&self, text: &str, unmask: &[String]) -> Vec<Range<usize>> {
        let spans = merged(Findings::of("", text, self.names(unmask)).spans);
        spans.into_iter().map(|span| span.at).collect()
    }

    /// The value behind each mask in `shown`, or `None` if masking `raw` does not give `shown`.
    pub fn hidden_values<'t>(
        &self,
        shown: &str,
        raw: &'t str,
        unmask: &[String],
    ) -> Option<Vec<&'t str>> {
        let spans = self.spans("", raw, unmask);
        if cover(raw, &spans) != shown {
            return None;
        }
        // Where the agent itself wrote `[hidden]`, that text is the value.
        let mut values = Vec::new();
        let mut done = 0;
        for Span { at, .. } in spans {
            values.extend(raw[done..at.start].matches(MASK));
            done = at.end;
            values.push(&raw[at]);
        }
        values.extend(raw[done..].matches(MASK));
        Some(values)
    }

    fn names<'a>(&'a self, unmask: &'a [String]) -> Names<'a> {
        Names { redact: &self.redact, unmask }
    }

    /// What is hidden in a text among the arguments, in order and without overlaps.
    fn spans(&self, lead: &str, text: &str, unmask: &[String]) -> Vec<Span> {
        let mut spans = Findings::of(lead, text, self.names(unmask)).spans;
        for span in &mut spans {
            span.conceals |= self.uses.may_execute_text();
        }
        with_repeats(text, spans, &self.repeats)
    }
}

fn searcher(mut secrets: BTreeSet<&str>) -> Option<AhoCorasick> {
    secrets.retain(|secret| secret.chars().nth(MIN_REPEAT_CHARS - 1).is_some());
    if secrets.is_empty() {
        return None;
    }
    let mut builder = AhoCorasick::builder();
    // The other automata cost far more memory for each byte of a long secret.
    builder.kind(Some(AhoCorasickKind::NoncontiguousNFA));
    Some(builder.build(secrets).expect("a body is far below 2 GiB"))
}

/// Adds each place where a known secret is repeated. Nothing there says that it is a secret, so
/// its mask conceals.
fn with_repeats<'a>(
    text: &str,
    found: Vec<Span>,
    searchers: impl IntoIterator<Item = &'a AhoCorasick>,
) -> Vec<Span> {
    let mut spans = merged(found);
    let known = spans.len();
    let repeats = searchers.into_iter().flat_map(|it| it.find_overlapping_iter(text));
    for (count, repeat) in repeats.enumerate() {
        // Secrets that nest in each other could otherwise make this quadratic.
        if count > text.len() {
            return vec![Span { at: 0..text.len(), conceals: true }];
        }
        let next = spans[..known].partition_point(|span| span.at.end < repeat.end());
        if spans[..known].get(next).is_none_or(|span| span.at.start > repeat.start()) {
            spans.push(Span { at: repeat.range(), conceals: true });
        }
    }
    merged(spans)
}

fn merged(mut spans: Vec<Span>) -> Vec<Span> {
    spans.sort_unstable_by_key(|span| span.at.start);
    spans.dedup_by(|next, kept| {
        let overlaps = next.at.start < kept.at.end;
        if overlaps {
            kept.at.end = kept.at.end.max(next.at.end);
            kept.conceals |= next.conceals;
        }
        overlaps
    });
    spans
}

fn cover<'t>(text: &'t str, spans: &[Span]) -> Cow<'t, str> {
    if spans.is_empty() {
        return text.into();
    }
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for Span { at, .. } in spans {
        masked.push_str(&text[done..at.start]);
        masked.push_str(MASK);
        done = at.end;
    }
    (masked + &text[done..]).into()
}
