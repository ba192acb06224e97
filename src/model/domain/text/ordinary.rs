//! The invisible characters that ordinary writing needs, and where it needs them.
//!
//! Each is accepted only between visible neighbours of the right kind, so a run of them cannot
//! carry a hidden message, and none can stand unseen inside an ASCII name.

use icu_properties::{
    CodePointMapData, CodePointSetData,
    props::{
        CanonicalCombiningClass, EastAsianWidth, EmojiModifier, ExtendedPictographic,
        GeneralCategory, Script,
    },
};

const EMOJI_STYLE: char = '\u{FE0F}';
const KEYCAP: char = '\u{20E3}';
const JOINER: char = '\u{200D}';
const NON_JOINER: char = '\u{200C}';

pub fn is_needed(before: Option<char>, character: char, after: Option<char>) -> bool {
    let Some(before) = before else { return false };
    let is_followed_by = |test: fn(char) -> bool| after.is_some_and(test);
    match character {
        EMOJI_STYLE => {
            is_picture(before) || (after == Some(KEYCAP) && matches!(before, '0'..='9' | '#' | '*'))
        }
        JOINER | NON_JOINER if is_virama(before) => true,
        JOINER | NON_JOINER if is_arabic(before) => is_followed_by(is_arabic),
        JOINER => {
            let is_skin_tone = CodePointSetData::new::<EmojiModifier>().contains(before);
            (is_picture(before) || is_skin_tone || before == EMOJI_STYLE)
                && is_followed_by(is_picture)
        }
        // This is the space of Chinese and Japanese.
        '\u{3000}' => {
            let is_word = |it: char| it.is_alphanumeric() || is_wide(it);
            let beside = |after| is_word(after) && (is_wide(before) || is_wide(after));
            is_word(before) && after.is_some_and(beside)
        }
        // These spaces group digits, and hold units and French punctuation to their word.
        '\u{A0}' | '\u{202F}' | '\u{2009}' => after.is_some_and(|after| {
            let is_amount = before.is_ascii_digit()
                && (after.is_alphanumeric() || is_currency(after) || "%°".contains(after));
            is_amount
                || (before.is_alphanumeric() && "!?:;»".contains(after))
                || (".!?".contains(before) && after == '»')
                || (before == '«' && after.is_alphanumeric())
        }),
        _ => false,
    }
}

fn is_picture(character: char) -> bool {
    CodePointSetData::new::<ExtendedPictographic>().contains(character)
}

/// In the scripts of India, a joiner after this sign chooses the form of a consonant cluster.
fn is_virama(character: char) -> bool {
    CodePointMapData::<CanonicalCombiningClass>::new().get(character)
        == CanonicalCombiningClass::Virama
}

fn is_arabic(character: char) -> bool {
    character.is_alphabetic() && CodePointMapData::<Script>::new().get(character) == Script::Arabic
}

fn is_wide(character: char) -> bool {
    let width = CodePointMapData::<EastAsianWidth>::new().get(character);
    matches!(width, EastAsianWidth::Wide | EastAsianWidth::Fullwidth) && !character.is_whitespace()
}

fn is_currency(character: char) -> bool {
    CodePointMapData::<GeneralCategory>::new().get(character) == GeneralCategory::CurrencySymbol
}
