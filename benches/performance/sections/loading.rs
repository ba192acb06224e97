//! Whether loading a configuration takes time in proportion to its size.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::bench::Bench;
use crate::report::{Row, time};
use crate::servers::output;
use crate::signing;
use crate::timings::Timings;

const RULES: usize = 2000;
const PEOPLE: usize = 5000;

pub async fn run(bench: &Bench) -> Result<()> {
    let small = measure(bench, RULES / 10, PEOPLE / 10).await?;
    let large = measure(bench, RULES, PEOPLE).await?;
    let row = Row::new(format!("`sayso check` of {RULES} rules and {PEOPLE} people"), time(large));
    bench.report.add(row.beside(format!("a tenth: {}", time(small))).at_most(15.0, large / small));
    Ok(())
}

async fn measure(bench: &Bench, rules: usize, people: usize) -> Result<f64> {
    let mut text = format!("[agents.support]\nsecret = \"{}\"\n", signing::secret());
    for number in 0..people {
        writeln!(text, "[[people]]\nemail = \"p{number}@example.com\"\ntier = \"manager\"")?;
        writeln!(text, "slack = \"U{number:08}\"\ngroups = [\"team-{}\"]", number % rules)?;
    }
    for number in 0..rules {
        writeln!(text, "[[rules]]\nname = \"r{number}\"\ntools = [\"tool_{number}_*\"]")?;
        writeln!(text, "when = \"args.amount > {number}\"\nverdict = \"ask\"\nquorum = 2")?;
        if number % 2 == 0 {
            writeln!(text, "groups = [\"team-{number}\"]")?;
        }
    }
    let folder = bench.folder("loading")?;
    fs::write(folder.path().join("sayso.toml"), text)?;
    let mut timings = Timings::default();
    for _ in 0..bench.options.runs {
        let mut check = Command::new(&bench.options.binary);
        check.arg("check").current_dir(&folder).env_clear();
        timings.time(output(check)).await?;
    }
    Ok(timings.median())
}
