//! The whole process `sayso hook claude`, for a call that policy allows.

use std::fs::{self, File};

use anyhow::{Result, ensure};
use serde_json::json;

use super::round_trip::beside_floor;
use crate::bench::Bench;
use crate::calls::fresh_key;
use crate::report::{Row, time};
use crate::servers::{Sayso, output};
use crate::timings::Timings;

pub async fn run(bench: &Bench) -> Result<()> {
    let sayso = Sayso::start(bench).await?;
    let input = sayso.path("input.json");
    let mut versions = Timings::default();
    let (hooks, floor) = beside_floor(bench, async |samples| {
        let mut hooks = Timings::default();
        for _ in 0..samples.div_ceil(5) {
            let event = json!({
                "hook_event_name": "PreToolUse",
                "session_id": "benchmark",
                "tool_use_id": fresh_key(),
                "tool_name": "Bash",
                "tool_input": {"command": "git status --short", "description": "List the changes"},
            });
            fs::write(&input, event.to_string())?;
            let mut hook = sayso.command(&["hook", "claude"]);
            hook.stdin(File::open(&input)?);
            let answer = hooks.time(output(hook)).await?;
            ensure!(answer.trim() == "{}", "the hook did not allow the call: {answer}");
            versions.time(output(sayso.command(&["--version"]))).await?;
        }
        Ok(hooks)
    })
    .await?;

    let (hook, version, floor) = (hooks.median(), versions.median(), floor.median());
    let row = Row::new("`sayso hook claude`, allowed, median", time(hook)).beside(format!(
        "`--version` {}, floor's round trip {}",
        time(version),
        time(floor)
    ));
    bench.report.add(row);
    Ok(())
}
