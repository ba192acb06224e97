//! Checks a submission. Each error names the field.

use std::collections::{BTreeMap, HashSet};

use super::{
    ParsedCall,
    pause::{self, Paused},
};
use crate::model::{
    domain::{
        audit::sha256_hex,
        call::Hints,
        folders::Folders,
        gateway::Gateway,
        id::CallId,
        json::{Json, RawJson},
        mask::Masker,
        person::email,
        pin::ToolChange,
        request::{Context, MAX_CALLS, RawCall},
        text::excerpt,
    },
    facts::LazyFacts,
    frameworks::Profile,
    policy::schema_cost,
    wire::{Submission, SubmittedCall},
};

/// The limit for ids and names, which end up in indexes, URLs and headers.
const MAX_NAME_BYTES: usize = 256;

/// Each call gets its own copy of the annotations that all share.
const MAX_SHARED_BYTES: usize = 16 << 10;

/// One from the gate's own list of tools, and one from the list that its client got.
const MAX_DEFINITIONS: usize = 2;

/// A submission that has passed validation.
pub struct CheckedSubmission {
    pub context: Context,
    /// The masked context of the request that this one inherits its context from. This request may
    /// not contain the secrets that were masked there, so it could not mask them itself.
    pub masked_context: Option<Box<Context>>,
    pub callback: Option<bool>,
    /// Identifies a pause that is resumed directly, whichever envelope it arrived in.
    pub pause_digest: Option<String>,
    pub gateway: Option<Box<Gateway>>,
    pub(super) calls: Vec<CheckedCall>,
    pub(super) parsed: Vec<ParsedCall>,
    pub(super) summary: Option<String>,
    pub(super) expires_in: Option<u64>,
    pub(super) state: Option<RawJson>,
    pub(super) paused: Option<Paused>,
}

pub(super) struct CheckedCall {
    pub id: CallId,
    pub tool: String,
    pub hints: Hints,
    pub is_editable: bool,
    pub raw: RawCall,
    pub definitions: Option<Vec<RawJson>>,
    pub tool_change: Option<Box<ToolChange>>,
}

impl CheckedSubmission {
    pub fn check(mut submission: Submission, profile: Option<&Profile>) -> Result<Self, String> {
        let paused = pause::unpack(&mut submission, profile)?;
        let Submission { mut calls, summary, expires_in, callback, state, .. } = submission;
        if !(1..=MAX_CALLS).contains(&calls.len()) {
            return Err(format!(
                "calls: a request holds 1 to {MAX_CALLS} calls, not {}",
                calls.len()
            ));
        }
        annotate(&mut calls, submission.annotations, submission.call_annotations)?;
        if expires_in == Some(0) {
            return Err("expires_in: must be at least 1 second".to_owned());
        }
        parse("state", state.as_ref())?;
        refuse_secret("tenant", submission.tenant.as_deref().unwrap_or_default())?;
        refuse_secret("requested_by", submission.requested_by.as_deref().unwrap_or_default())?;
        let requested_by = label("requested_by", submission.requested_by)?
            .map(|text| email(&text).ok_or("requested_by: expected an email address"));
        let context = Context {
            tenant: label("tenant", submission.tenant)?,
            thread: label("thread", submission.thread)?,
            run: label("run", submission.run)?,
            parent_run: label("parent_run", submission.parent_run)?,
            requested_by: requested_by.transpose()?,
        };
        let mut ids = HashSet::new();
        let checked = calls.into_iter().enumerate().map(|(position, call)| {
            let (call, parsed) =
                check_call(position, call).map_err(|fault| format!("calls[{position}].{fault}"))?;
            if !ids.insert(call.id.clone()) {
                return Err(format!(
                    "calls[{position}].id: \"{}\" is used twice",
                    excerpt(call.id.as_str(), 80)
                ));
            }
            Ok((call, parsed))
        });
        let (calls, parsed) = checked.collect::<Result<_, String>>()?;
        let mut checked = Self {
            context,
            callback,
            calls,
            parsed,
            summary,
            expires_in,
            state,
            paused,
            pause_digest: None,
            masked_context: None,
            gateway: None,
        };
        checked.pause_digest = checked.digest_pause(None);
        Ok(checked)
    }

    /// Adds the tenant to the pause's digest, for when another tenant has an identical pause.
    pub fn name_tenant_in_digest(&mut self) {
        self.pause_digest = self.digest_pause(self.context.tenant.as_ref());
    }

    fn digest_pause(&self, tenant: Option<&String>) -> Option<String> {
        self.paused.as_ref().filter(|paused| paused.is_direct)?;
        let mut calls: Vec<_> = (self.calls.iter().zip(&self.parsed))
            .map(|(call, parsed)| (&call.id, &call.tool, parsed.arguments.sorted().to_string()))
            .collect();
        calls.sort();
        Some(sha256_hex(RawJson::of(&(tenant, &self.context.thread, calls)).text()))
    }

    /// Each call of an MCP tool: the tool, its definitions, and the place for what has changed in it.
    pub fn listed_tools(
        &mut self,
    ) -> impl Iterator<Item = (&str, Vec<RawJson>, &mut Option<Box<ToolChange>>)> {
        let calls = self.calls.iter_mut();
        calls.filter_map(|it| Some((it.tool.as_str(), it.definitions.take()?, &mut it.tool_change)))
    }

    pub fn first_call_id(&self) -> &CallId {
        &self.calls[0].id
    }
}

/// Gives annotations to the calls that have none, as those of a pause never do.
fn annotate(
    calls: &mut [SubmittedCall],
    shared: Option<RawJson>,
    mut by_id: BTreeMap<String, RawJson>,
) -> Result<(), String> {
    if shared.as_ref().is_some_and(|raw| raw.text().len() > MAX_SHARED_BYTES) {
        return Err(format!("annotations: over {MAX_SHARED_BYTES} bytes; use call_annotations"));
    }
    for (position, call) in calls.iter_mut().enumerate().filter(|(_, it)| it.annotations.is_none())
    {
        let own = by_id.remove(&call.id.clone().unwrap_or_else(|| position.to_string()));
        call.annotations = own.or_else(|| shared.clone());
    }
    match by_id.keys().next() {
        Some(id) => {
            Err(format!("call_annotations: no call \"{}\" lacks annotations", excerpt(id, 80)))
        }
        None => Ok(()),
    }
}

fn check_call(position: usize, call: SubmittedCall) -> Result<(CheckedCall, ParsedCall), String> {
    let id = call.id.unwrap_or_else(|| position.to_string());
    for (field, name) in [("id", &id), ("tool", &call.tool)] {
        if name.trim().is_empty() || name.len() > MAX_NAME_BYTES {
            return Err(format!("{field}: must hold 1 to {MAX_NAME_BYTES} bytes"));
        }
        refuse_secret(field, name)?;
    }
    let (raw_arguments, arguments) =
        RawJson::arguments(call.arguments).map_err(|fault| format!("arguments: {fault}"))?;
    let annotations = parse("annotations", call.annotations.as_ref())?;
    if annotations.as_ref().is_some_and(|parsed| !matches!(parsed, Json::Object(_))) {
        return Err("annotations: expected a JSON object".to_owned());
    }
    if let Some(schema) = parse("schema", call.schema.as_ref())? {
        schema_cost::check(&schema, &arguments).map_err(|fault| format!("schema: {fault}"))?;
    }
    let definitions = call.definitions;
    if definitions.as_ref().is_some_and(|all| all.len() > MAX_DEFINITIONS) {
        return Err(format!("definitions: holds at most {MAX_DEFINITIONS}"));
    }
    for definition in definitions.iter().flatten() {
        parse("definitions", Some(definition))?;
    }
    let folders = Folders::new(call.cwd, call.workspace)?;
    let facts = LazyFacts::new(folders.clone());
    let raw = RawCall {
        folders,
        arguments: raw_arguments,
        replaced: Vec::new(),
        reason: call.reason,
        annotations: call.annotations,
        schema: call.schema,
    };
    let hints = Hints { effect: call.effect, risk: call.risk };
    let is_editable = call.editable.unwrap_or(true);
    Ok((
        CheckedCall {
            id: CallId::new(id),
            tool: call.tool,
            hints,
            is_editable,
            raw,
            definitions,
            tool_change: None,
        },
        ParsedCall { arguments, annotations, replaced: Vec::new(), facts },
    ))
}

fn parse(field: &str, raw: Option<&RawJson>) -> Result<Option<Json>, String> {
    raw.map(RawJson::parse).transpose().map_err(|fault| format!("{field}: {fault}"))
}

/// Refuses a name that looks like a secret. These names identify things in cards, filters and the
/// log, so they cannot be masked.
fn refuse_secret(field: &str, name: &str) -> Result<(), String> {
    if name.len() <= MAX_NAME_BYTES && Masker::default().text(name).as_str() != name {
        return Err(format!("{field}: looks like a secret, and would be shown; send a plain name"));
    }
    Ok(())
}

/// An empty label counts as absent.
fn label(field: &str, text: Option<String>) -> Result<Option<String>, String> {
    match text {
        Some(text) if text.len() > MAX_NAME_BYTES => {
            Err(format!("{field}: longer than {MAX_NAME_BYTES} bytes"))
        }
        Some(text) if text.contains(char::is_control) => {
            Err(format!("{field}: must not hold control characters"))
        }
        _ => Ok(text.filter(|text| !text.is_empty())),
    }
}
