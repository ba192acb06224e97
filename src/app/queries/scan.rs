//! Paging through requests of which some are hidden from the reader.

use super::{BATCH, MAX_EXAMINED, page, request_window};
use crate::{
    model::{
        domain::{part::Part, refusal::Refusal, request::Request},
        wire::{Page, Paging},
    },
    services::store::Window,
};

/// Fills a page with what the reader may see, so that neither a short page nor its cursor tells
/// of a hidden request.
pub(super) struct Scan {
    page: Window<String>,
    /// The next stretch to read, unless the last one has been read.
    unread: Option<Window<String>>,
    examined: usize,
    pub seen: Vec<Part>,
}

impl Scan {
    pub fn new(paging: &Paging) -> Result<Self, Refusal> {
        let page = request_window(paging)?;
        Ok(Self { unread: Some(page.clone()), page, examined: 0, seen: Vec::new() })
    }

    pub fn next_window(&self) -> Option<Window<String>> {
        if self.seen.len() >= self.page.limit || self.examined >= MAX_EXAMINED {
            return None;
        }
        self.unread.clone()
    }

    pub fn advance(&mut self, found: &[Request]) {
        self.examined += found.len();
        let read = self.unread.take().filter(|window| found.len() == window.limit);
        let after = found.last().map(|request| request.id.clone());
        self.unread = read.map(|window| Window { after, limit: BATCH, ..window });
    }

    pub fn into_page<Shown>(mut self, show: fn(&Request) -> Shown) -> Page<Shown> {
        self.seen.truncate(self.page.limit);
        let Page { items, next_cursor } = page(self.seen, &self.page, |part| part.id.clone());
        Page {
            items: items.iter().map(|part| show(part)).collect(),
            next_cursor: next_cursor.or(self.unread.and_then(|window| window.after)),
        }
    }
}
