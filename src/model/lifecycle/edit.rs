//! Replacing a call's arguments.

use super::{Draft, RawCalls, open::salted_digest};
use crate::model::{
    domain::{
        audit::{Detail, PersonSnapshot},
        call::{Edit, Editing, Verdict, Via},
        edit::restore,
        json::{Json, JsonError},
        person::Person,
        refusal::Refusal,
        text::excerpt,
    },
    policy::{schema::Schema, schema_cost},
};

/// Every revision is kept until the payload is erased.
const MAX_REVISIONS: u32 = 20;

impl Draft<'_> {
    /// Applies an edit, and returns the calls with the new arguments. An
    /// edit that changes nothing keeps the revision and its votes.
    pub(super) fn edit(
        &mut self,
        position: usize,
        edited: &Json,
        person: &Person,
    ) -> Result<RawCalls, Refusal> {
        if self.has_older_policy() {
            return Err(Refusal::OlderPolicy);
        }
        let old = self.raw_calls()?;
        let call = &self.request.calls[position];
        let raw = &old.calls[position].arguments;
        let source = self.policy.source(&call.tool, raw);
        let arguments = restore(edited, &call.arguments.parse(), source, &old.masker)
            .map_err(|fault| Refusal::Invalid(old.masker.text(&fault).as_str().to_owned()))?;
        if arguments.sorted() == raw.sorted() {
            return Ok(old);
        }
        if call.editing == Editing::UnlessEmptied && arguments.members().is_empty() {
            let words = "The agent's framework would run the original arguments in place of none.";
            return Err(Refusal::Invalid(words.to_owned()));
        }
        if call.revision == MAX_REVISIONS {
            let words =
                format!("A call has at most {MAX_REVISIONS} revisions. Approve or reject it.");
            return Err(Refusal::Invalid(words));
        }
        let digest = self.replace_raw(position, &arguments)?;
        self.counting.forget(position);
        let new = self.raw_calls()?;
        let RawCalls { calls, masker, .. } = &new;
        self.check_schemas(position, &arguments)
            .map_err(|fault| Refusal::Invalid(excerpt(masker.text(&fault).as_str(), 600)))?;
        let judgement = self.judge_waiting(position, &new);
        if judgement.verdict == Verdict::Deny {
            let notes = judgement.notes.iter().map(|note| note.as_str().to_owned());
            let rules = judgement.rules.iter().map(|rule| format!("({rule})"));
            return Err(Refusal::EditDenied(Vec::from_iter(notes.chain(rules)).join(" ")));
        }

        let call = &mut self.request.calls[position];
        let source = |json| self.policy.source(&call.tool, json);
        let before = masker.before_edit(source(raw), &arguments);
        let original = masker.before_edit(source(&calls[position].replaced[0]), &arguments);
        call.arguments = masker.json(source(&arguments));
        let before_digest = std::mem::replace(&mut call.digest, digest);
        let mut by = call.edit.take().map(|edit| edit.by).unwrap_or_default();
        if !by.contains(&person.actor) {
            by.push(person.actor.clone());
        }
        call.edit = Some(Edit { original, by });
        call.revision += 1;
        call.votes.clear();
        self.set_judgement(position, judgement);
        self.request.may_see_call(&self.request.calls[position], person)?;
        self.may_approve(position, person)?;

        let call = &self.request.calls[position];
        let detail = Detail::Edited {
            revision: call.revision,
            before: &before,
            after: &call.arguments,
            before_digest: &before_digest,
            arguments_digest: &call.digest,
            rules: &call.judgement.rules,
            by: PersonSnapshot::of(person, self.now, None),
        };
        let entry = self.entry(Some(position), &detail);
        self.audit.push(entry.by(Some(&person.actor), Via::Person));
        Ok(new)
    }

    /// Replaces the call's arguments in the payload, and returns their new digest.
    fn replace_raw(&mut self, position: usize, arguments: &Json) -> Result<String, Refusal> {
        let raw = arguments.to_raw();
        // A key that the editor typed may duplicate a key that was restored from a mask.
        raw.parse().map_err(|fault| {
            if matches!(fault, JsonError::DuplicateKey(_)) {
                return Refusal::Invalid("A key appears twice.".to_owned());
            }
            Refusal::Invalid(format!("The arguments are {fault}."))
        })?;
        let payload = self.payload_mut()?;
        let digest = salted_digest(&payload.salt, &raw);
        let call = &mut payload.calls[position];
        call.replaced.push(std::mem::replace(&mut call.arguments, raw));
        Ok(digest)
    }

    /// Validates the arguments against both the operator's schema and the agent's.
    fn check_schemas(&self, position: usize, arguments: &Json) -> Result<(), String> {
        let sent = self.payload().ok().and_then(|raw| raw.calls[position].schema.as_ref());
        let sent = sent.map(|raw| {
            let schema = raw.parse().map_err(|fault| fault.to_string())?;
            schema_cost::check(&schema, arguments)?;
            Schema::compile(&schema)
        });
        let sent = sent.transpose().map_err(|fault| {
            format!("This call cannot be edited, because the agent's schema is {fault}.")
        })?;
        let tool = self.policy.tool(&self.request.calls[position].tool);
        (tool.and_then(|tool| tool.schema.as_ref()).into_iter().chain(&sent))
            .try_for_each(|schema| schema.check(arguments))
            .map_err(|fault| format!("The arguments do not fit the tool's schema: {fault}."))
    }
}
