//! Masking again what was stored under older rules of masking.
//!
//! The stored text is masked, and not the payload, so that whatever was hidden stays hidden.

use super::{ParsedCall, RawCalls};
use crate::model::{
    domain::{
        grant::Grant,
        mask::{MASKING_VERSION, MaskedJson, Masker},
        request::Request,
    },
    policy::Policy,
};

impl Request {
    pub fn mask_again(&mut self, policy: &Policy) {
        if self.masking >= MASKING_VERSION {
            return;
        }
        self.masking = MASKING_VERSION;
        let masker = match RawCalls::of(self, policy) {
            Ok(raw) => raw.masker,
            Err(_) => self.masker_without_payload(policy),
        };
        let context = self.shown_context().masked(&masker);
        self.masked_context = (context != self.context).then(|| Box::new(context));
        let mut texts = Vec::from_iter(&mut self.summary);
        for call in &mut self.calls {
            let mut values = vec![&mut call.arguments];
            values.extend(&mut call.annotations);
            values.extend(call.edit.as_mut().map(|edit| &mut edit.original));
            for value in values {
                value.mask_again(&masker, policy.unmasked_keys(&call.tool));
            }
            texts.extend(&mut call.reason);
            call.folders = call.folders.masked(&masker);
            texts.extend(&mut call.judgement.notes);
            texts.extend(call.judgement.facts.iter_mut().chain(&mut call.judgement.programs));
            texts.extend(call.votes.iter_mut().flat_map(|vote| &mut vote.comment));
            texts.extend(call.earlier_rejection.iter_mut().flat_map(|it| &mut it.comment));
            texts.extend(call.earlier_question.iter_mut().map(|it| &mut it.text));
            texts.extend(call.state.texts_mut());
        }
        for text in texts {
            *text = masker.text(text.as_str());
        }
    }

    /// A secret that the older rules missed is in the stored text too.
    fn masker_without_payload(&self, policy: &Policy) -> Masker {
        let calls = (0..self.calls.len()).map(|position| ParsedCall::of(self, position));
        let tools = self.calls.iter().map(|call| call.tool.as_str());
        let prose = self.calls.iter().flat_map(|call| &call.reason).chain(&self.summary);
        let prose = Vec::from_iter(prose.map(|text| text.as_str().to_owned()));
        RawCalls::new(calls.collect(), tools, prose.iter(), policy).masker
    }
}

impl Grant {
    pub fn mask_again(&mut self, policy: &Policy) {
        if self.masking >= MASKING_VERSION {
            return;
        }
        self.masking = MASKING_VERSION;
        let parsed = self.arguments.as_ref().map(MaskedJson::parse);
        let masker = Masker::new(parsed.iter().map(|json| policy.source(&self.tool, json)), [], []);
        if let Some(arguments) = &mut self.arguments {
            arguments.mask_again(&masker, policy.unmasked_keys(&self.tool));
        }
        if let Some(thread) = &mut self.thread {
            *thread = masker.text(thread).as_str().to_owned();
        }
    }
}
