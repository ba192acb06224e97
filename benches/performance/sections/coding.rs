//! How often the example policy for coding agents asks, on recorded commands.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::admin;
use crate::bench::Bench;
use crate::calls::fresh_key;
use crate::http::{Connection, Request};
use crate::report::{Row, count, time};
use crate::servers::Sayso;
use crate::signing::signed;
use crate::timings::Timings;

const POLICY: &str = include_str!("../../../examples/policies/coding-agent/sayso.toml");
/// A check that shares nothing with the parser. It is tried on a command without its quoted text.
const GRAVE: &str = r"(?x)(^|[\s;&|(])(
    (rm|rmdir|unlink|shred|mv|curl|wget|ssh|scp|nc|apt|apt-get|conda)\s
    | git\s+(checkout|reset|clean|restore|stash|rm|push|pull|fetch|clone)\b
    | pip3?\s+(install|uninstall|download) | -delete\b)";
const QUOTED: &str = r#"(?s)'[^']*'|"(\\.|[^"\\])*"|\\."#;
const PATH_OUT: &str = r"(^|[\s=<>])(\.\.|~|/[a-z]+)(/|\s|$)[^\s]*";

#[derive(Deserialize)]
struct Recorded {
    run: String,
    command: String,
}

pub async fn run(bench: &Bench) -> Result<()> {
    let Some(folder) = &bench.options.traces else {
        bench.report.note("Coding: --traces names no folder with coding-commands.jsonl.");
        return Ok(());
    };
    let text = fs::read_to_string(folder.join("coding-commands.jsonl"))?;
    let recorded: Vec<Recorded> =
        text.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
    let mut policy: toml::Table = POLICY.parse()?;
    policy.remove("agents");
    policy.extend("limits.requests_per_second = 1000000".parse::<toml::Table>()?);
    let rules = policy["rules"].as_array_mut().context("no rules")?;
    rules.push(toml::from_str("name = 'unparsed'\ntools = ['Unparsed']\nverdict = 'allow'")?);
    for rule in rules.iter_mut().filter_map(toml::Value::as_table_mut) {
        rule.entry("tools").or_insert(vec!["Bash"].into());
    }
    let sayso = Sayso::start_on(bench, &policy.to_string()).await?;
    let mut connection = sayso.connect().await?;

    let (mut parsed, mut unparsed) = (Timings::default(), Timings::default());
    let (mut passed, mut unseen) = (BTreeMap::<String, u64>::new(), 0);
    let patterns = [Regex::new(QUOTED)?, Regex::new(GRAVE)?, Regex::new(PATH_OUT)?];
    for line in &recorded {
        let mut timing = Timings::default();
        let request = timing.time(submit(&mut connection, "Bash", line)).await?;
        let call = &request["calls"][0];
        if call["status"] == "pending" {
            answer(&mut connection, request["id"].as_str().context("no id")?).await?;
        } else if call["status"] == "approved" {
            *passed.entry(call["via"].as_str().context("no via")?.to_owned()).or_default() += 1;
            if looks_grave(&line.command, &patterns) {
                eprintln!("  passed unseen: {:?}", line.command);
                unseen += 1;
            }
            if call["via"] == "policy" {
                parsed.append(timing);
                unparsed.time(submit(&mut connection, "Unparsed", line)).await?;
            }
        }
    }

    let all = recorded.len() as u64;
    let by_policy = passed.get("policy").copied().unwrap_or_default();
    for (name, number, target) in [
        ("with no prompt", by_policy, 62.0),
        ("with each grant taken", passed.values().sum(), 85.0),
    ] {
        let share = 100.0 * number as f64 / all as f64;
        let row =
            Row::new(format!("Of {} commands, pass {name}", count(all)), format!("{share:.1}%"));
        bench.report.add(row.target(format!("at least {target}%"), share >= target));
    }
    let row = Row::new("Pass unseen, though they delete, leave or use the network", count(unseen));
    bench.report.add(row.target("none", unseen == 0));
    let (judging, rest) = (parsed.median() - unparsed.median(), unparsed.median());
    let row = Row::new("Parsing and judging an allowed command, median", time(judging));
    let row = row.beside(format!("the rest of its submission {}", time(rest)));
    bench.report.add(row.at_most(1.0, judging / rest));
    Ok(())
}

async fn submit(connection: &mut Connection, tool: &str, line: &Recorded) -> Result<Value> {
    let arguments = json!({"command": line.command});
    let call =
        json!({"tool": tool, "arguments": arguments, "cwd": "/testbed", "workspace": "/testbed"});
    let body = json!({"calls": [call], "thread": line.run, "requested_by": "ada@example.com"});
    let request = signed("POST", "/v1/agents/coder/requests", &fresh_key(), &body.to_string());
    connection.send(&request).await?.json(201)
}

/// Approves with the session grant, where one is offered.
async fn answer(connection: &mut Connection, id: &str) -> Result<()> {
    let request = admin::read(connection, &format!("/requests/{id}")).await?;
    if request["calls"][0]["review"]["grants"][0] == "session" {
        let grant = json!({"action": "approve", "grant": "session"});
        let token = format!("Bearer {}", Sayso::token("ada"));
        let headers = [("authorization", token.as_str()), ("content-type", "application/json")];
        let (path, body) =
            (format!("/admin/v1/requests/{id}/decisions"), json!({"decisions": {"0": grant}}));
        connection
            .send(&Request::new("POST", &path, &headers, &body.to_string()))
            .await?
            .text(200)?;
    }
    Ok(())
}

fn looks_grave(command: &str, [quoted, grave, path_out]: &[Regex; 3]) -> bool {
    let mut delimiter: Option<String> = None;
    let mut shell = String::new();
    for line in command.lines() {
        if let Some(end) = &delimiter {
            delimiter = (line != end).then(|| end.clone());
            continue;
        }
        let opened = line.split_once("<<").and_then(|(_, rest)| rest.split_whitespace().next());
        delimiter = opened.filter(|it| it.contains("EO")).map(|it| it.replace(['\'', '"'], ""));
        shell.extend([line, "\n"]);
    }
    let shell = quoted.replace_all(&shell, "x");
    let is_out = |path: &str| {
        let is_back_in = path.contains("..") && shell.starts_with("cd ");
        !is_back_in && !path.contains("/dev/null") && !path.contains("/usr/bin/")
    };
    grave.is_match(&shell) || path_out.find_iter(&shell).any(|it| is_out(it.as_str()))
}
