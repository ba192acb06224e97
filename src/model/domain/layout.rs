//! How a call is presented, and how much of it a card can hold.

use super::{
    call::{Call, Effect},
    json::Json,
    mask::MASK,
    presentation::{Change, Presentation, changes, key_name},
    text::visible,
};

/// The most that a card shows of a call's arguments and of its tool's name.
pub const CARD_ARGUMENT_BYTES: usize = 2400;
pub const CARD_TOOL_BYTES: usize = 256;

/// Returns the names of the arguments that contain a mask.
pub fn hidden_keys(arguments: &Json) -> Vec<String> {
    let members = arguments.members().iter();
    let hidden =
        members.filter(|(key, value)| key.contains(MASK) || value.to_string().contains(MASK));
    hidden.map(|(key, _)| key_name(key)).collect()
}

impl Call {
    pub fn presentation(&self) -> Presentation {
        self.present(&self.arguments.parse())
    }

    /// Presents the arguments in the form in which one reader may see them.
    pub fn present(&self, arguments: &Json) -> Presentation {
        if self.is_erased {
            Presentation::erased()
        } else {
            Presentation::of(arguments, &self.formats)
        }
    }

    /// The operator's title, filled from the masked arguments. It is as private as they are.
    pub fn title(&self) -> Option<String> {
        self.formats.title.as_ref().filter(|_| !self.is_erased)?;
        self.formats.title(&self.arguments.parse())
    }

    /// What reviewers have changed, compared with the agent's version.
    pub fn changes(&self) -> Vec<Change> {
        let Some(edit) = self.edit.as_ref().filter(|_| !self.is_erased) else { return Vec::new() };
        changes(&Presentation::of(&edit.original.parse(), &self.formats), &self.presentation())
    }

    /// Whether any card could show this call whole. If not, it is approved from Details only.
    pub fn fits_a_card(&self) -> bool {
        !self.arguments.conceals()
            && visible(&self.tool).len() <= CARD_TOOL_BYTES
            && self.presentation().monospace().bytes() <= CARD_ARGUMENT_BYTES
    }

    /// Whether it may be decided in bulk, together with other requests' calls.
    pub fn allows_bulk_decision(&self) -> bool {
        self.judgement.effect == Effect::Read && self.fits_a_card()
    }
}
