//! Trying a call on the Policy page. Nothing is stored, and nobody is asked.

use super::{badge, deciders::Deciders};
use crate::{
    model::{
        domain::{
            call::Hints,
            folders::Folders,
            json::Json,
            request::Context,
            requirement::Requirement,
            text::unknown,
            time::{Timestamp, format_duration},
        },
        facts::LazyFacts,
        policy::trial::{TrialCall, TriedRule},
    },
    services::{
        blocking,
        config::examples::{address, json_object},
    },
    surfaces::console::{
        call::Badge,
        page::name,
        visitor::{Fields, Visitor},
    },
};

pub struct Tried<'a> {
    pub verdict: Badge,
    pub notes: Vec<String>,
    pub facts: Vec<(&'static str, String)>,
    /// The rules for this tool and agent.
    pub rules: Vec<TriedRule<'a>>,
}

impl<'a> Tried<'a> {
    /// The error names the field at fault.
    pub fn of(visitor: &'a Visitor, fields: &Fields) -> Result<Self, String> {
        let config = &visitor.config;
        let call = read(visitor, fields)?;
        let tried = blocking::run(true, || config.policy.try_call(&call));
        let judgement = &tried.judgement;
        let mut notes = tried.notes();
        let freeze = visitor.app.policy_state().freeze_on(&call.agent, &call.tool, call.now);
        notes.extend(freeze.map(|it| format!("{} So it would be denied.", it.explanation())));
        let mut facts =
            vec![("Effect and risk", format!("{}, {}", judgement.effect, judgement.risk))];
        if let Some(needed) = &judgement.requirement {
            let of_agent = config.agents[&call.agent]
                .audience
                .viewers
                .for_tenant(call.context.tenant.as_deref());
            let needed = Requirement { viewers: needed.viewers.and(&of_agent), ..needed.clone() };
            let requester = call.context.requested_by.as_deref();
            facts.push(("Needs", needed.describe()));
            facts.push(("Who can decide", Deciders::of(&config.people).named(&needed, requester)));
            facts.push(("Expires after", format_duration(needed.expires)));
        }
        let mut rules = tried.rules;
        rules.retain(|tried| tried.rule.covers(&call.agent, &call.tool));
        Ok(Self {
            verdict: badge(judgement.verdict),
            notes: notes.iter().map(|note| name(note)).collect(),
            facts: facts.into_iter().map(|(label, words)| (label, name(&words))).collect(),
            rules,
        })
    }
}

fn read(visitor: &Visitor, fields: &Fields) -> Result<TrialCall, String> {
    let config = &visitor.config;
    let object = |name, label| {
        fields
            .filled(name)
            .map(json_object)
            .transpose()
            .map_err(|fault| format!("{label}: {fault}."))
    };
    let agent = fields.filled("agent").unwrap_or_default();
    if !config.agents.contains_key(agent) {
        return Err(format!("Agent: {}.", unknown("agent", agent, config.agents.keys())));
    }
    let requester = fields.filled("requested_by").map(address).transpose();
    let now = fields.filled("now").map(|text| Timestamp::written(text).ok_or(Timestamp::EXPECTED));
    let effect = fields.filled("effect").map(str::parse).transpose();
    let risk = fields.filled("risk").map(str::parse).transpose();
    let folder = |name| fields.filled(name).map(str::to_owned);
    let folders = Folders::new(folder("cwd").or(folder("workspace")), folder("workspace"));
    Ok(TrialCall {
        facts: LazyFacts::new(folders.map_err(|fault| format!("Folders: {fault}."))?),
        agent: agent.to_owned(),
        context: Context {
            tenant: fields.filled("tenant").map(str::to_owned),
            requested_by: requester.map_err(|fault| format!("Requested by: {fault}."))?,
            ..Context::default()
        },
        tool: fields.filled("tool").ok_or("Tool: give its name.")?.to_owned(),
        hints: Hints {
            effect: effect.map_err(|fault| format!("Effect: {fault}."))?,
            risk: risk.map_err(|fault| format!("Risk: {fault}."))?,
        },
        arguments: object("args", "Arguments")?.unwrap_or(Json::Object(Vec::new())),
        annotations: object("annotations", "Annotations")?,
        now: now
            .transpose()
            .map_err(|fault| format!("Time: {fault}."))?
            .unwrap_or(visitor.app.clock.now()),
        totals: config
            .policy
            .read_totals(fields.text("totals"))
            .map_err(|fault| format!("Totals: {fault}."))?,
    })
}
