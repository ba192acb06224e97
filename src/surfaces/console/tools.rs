//! The tools of each MCP server, with the effect in force and any change that nobody has accepted.

use std::collections::BTreeSet;

use askama::Template;

use super::{
    call::Badge,
    markup::Markup,
    page::{self, Frame, PageResult, name},
    visitor::Visitor,
};
use crate::{
    model::domain::{
        call::Effect,
        pin::{History, Owner, SeenDefinition},
        text::{joined, list, opening_words},
        time::Timestamp,
        tool::{Tool, annotations_at},
    },
    services::config::{Config, McpServer},
};

const DESCRIPTION_BYTES: usize = 160;

#[derive(Template)]
#[template(path = "tools.html")]
struct Tools {
    frame: Frame,
    sections: Vec<Section>,
}

struct Section {
    title: String,
    about: String,
    rows: Vec<Row>,
}

struct Row {
    tool: String,
    description: String,
    effect: Badge,
    /// Where the effect comes from, and who is not shown the tool.
    notes: String,
    /// When each change was first seen, and what it is.
    changes: Vec<(Timestamp, Markup)>,
}

pub async fn show(visitor: Visitor) -> PageResult {
    let config = &visitor.config;
    let mut owners = BTreeSet::from_iter(visitor.app.owners_of_tools().await?);
    owners.extend(config.mcp_servers.keys().cloned().map(Owner::Server));
    let mut sections = Vec::new();
    for owner in owners {
        let (title, about, server) = match &owner {
            Owner::Server(title) => {
                let Some(server) = config.mcp_servers.get(title) else { continue };
                let agents = list(&Vec::from_iter(&server.agents), "and");
                (
                    title,
                    format!(
                        "Behind the gateway at /mcp/{title}. Agents that may call it: {agents}."
                    ),
                    Some(&**server),
                )
            }
            Owner::Agent(title) if config.agents.contains_key(title) => {
                (title, "The tools that this agent has called through sayso mcp.".to_owned(), None)
            }
            Owner::Agent(_) => continue,
        };
        let seen = visitor.app.tools_of(&owner).await?;
        let tools = seen.chunk_by(|one, next| one.tool == next.tool);
        let rows = tools.filter_map(|seen| Row::of(seen, server, config)).collect();
        sections.push(Section { title: title.clone(), about, rows });
    }
    page::draw(&Tools { frame: visitor.frame("Tools"), sections })
}

impl Row {
    fn of(seen: &[SeenDefinition], server: Option<&McpServer>, config: &Config) -> Option<Self> {
        let history = History(seen);
        let current = history.current()?;
        let tool: Tool =
            serde_json::from_str(&current.definition.shown.to_string()).unwrap_or_default();
        let called = if tool.name.is_empty() { &current.tool } else { &tool.name };
        let hinted = tool.effect(server.is_some_and(|server| server.trust_hints));
        let configured = config.policy.tool(called).and_then(|tool| tool.effect);
        let effect = configured.unwrap_or(hinted);
        let source = match tool.hinted_effect() {
            _ if configured.is_some() => "Set in [tools].",
            Effect::Read if server.is_none() => {
                "The server says read, which counts only with --trust-hints."
            }
            Effect::Read if hinted != Effect::Read => {
                "The server says read, which counts only with trust_hints."
            }
            Effect::Read | Effect::Destructive => "By the server's hints.",
            Effect::Write => "The default.",
        };
        let denied = server.iter().flat_map(|server| {
            let hints = annotations_at(&server.name, tool.annotations.as_ref());
            let agents = server.agents.iter();
            agents.filter(move |agent| config.policy.always_denies(agent, called, hinted, &hints))
        });
        let denied = Some(Vec::from_iter(denied)).filter(|agents| !agents.is_empty());
        let denied =
            denied.map(|it| format!("Always denied, so not listed, for {}.", list(&it, "and")));
        let changes = history.changes().into_iter();
        let tone = if effect == Effect::Destructive { "bad" } else { "plain" };
        Some(Self {
            tool: name(called),
            description: opening_words(
                tool.description.as_deref().unwrap_or_default(),
                DESCRIPTION_BYTES,
            ),
            effect: Badge { words: effect.to_string(), tone },
            notes: joined([source.to_owned()].into_iter().chain(denied), " "),
            changes: changes.map(|(it, all)| (it.first_seen_at, Markup::changes(&all))).collect(),
        })
    }
}
