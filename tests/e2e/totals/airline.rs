//! The airline example, on recorded conversations.

use std::{collections::BTreeMap, fs, path::Path};

use crate::harness::*;

const POLICY: &str = include_str!("../../../examples/policies/airline/sayso.toml");
const WRITES: [&str; 4] = ["book_", "cancel_", "send_", "update_"];

/// Each conversation gets a day of its own, and each prompt is approved, as the recording went on.
#[tokio::test]
async fn the_airline_policy_asks_less_than_asking_on_every_write() {
    let Some(folder) = std::env::var_os("SAYSO_TEST_TRACES") else {
        return eprintln!("Skipped: SAYSO_TEST_TRACES names no folder of recorded calls.");
    };
    let recorded = fs::read_to_string(Path::new(&folder).join("airline-calls.jsonl")).unwrap();
    let mut policy: toml::Table = POLICY.parse().unwrap();
    policy.remove("agents");
    let app = Sayso::start_with(&format!("limits.requests_per_second = 10000\n{policy}")).await;
    let (agent, supervisor) = (app.agent_named("billing"), app.api("supervisor@example.com"));

    let (mut run, mut writes, mut prompts) = (Value::Null, 0, BTreeMap::<String, usize>::new());
    for line in recorded.lines() {
        let recorded: Value = serde_json::from_str(line).unwrap();
        if std::mem::replace(&mut run, recorded["run"].clone()) != run {
            app.advance(days(1)).await;
        }
        let tool = recorded["tool"].text();
        let is_write = WRITES.iter().any(|start| tool.starts_with(start));
        writes += usize::from(is_write);
        let request = agent.asks(call(tool, recorded["arguments"].clone())).await;
        if request.statuses() == ["pending"] {
            assert!(is_write, "{line}");
            *prompts.entry(format!("{tool} {}", request.only_call()["rules"])).or_default() += 1;
            agent.reads(&supervisor.approves(&request).await).await;
        } else {
            assert_eq!(request.statuses(), ["approved"], "{line}");
        }
    }

    let asked: usize = prompts.values().sum();
    println!("{} calls, {writes} writes, {asked} prompts: {prompts:#?}", recorded.lines().count());
    assert!(asked < writes, "{asked} of {writes}");
}
