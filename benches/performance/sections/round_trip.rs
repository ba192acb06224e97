//! An allowed call on one connection.

use anyhow::Result;

use crate::bench::Bench;
use crate::calls::ALLOWED;
use crate::report::{Row, time};
use crate::servers::{Floor, Sayso};
use crate::timings::Timings;

pub async fn run(bench: &Bench) -> Result<()> {
    let sayso = Sayso::start(bench).await?;
    let load = sayso.load(ALLOWED);
    let (own, floor) =
        beside_floor(bench, async |samples| load.round_trips(samples, &bench.report).await).await?;
    let row = |name: &str, figure: fn(&Timings) -> f64| {
        Row::new(format!("Round trip, allowed, {name}"), time(figure(&own)))
            .beside(format!("floor {}", time(figure(&floor))))
    };
    bench.report.add(row("median", Timings::median).at_most(2.0, own.median() / floor.median()));
    bench.report.add(row("p99", Timings::p99));
    Ok(())
}

/// The timings of `measure` and the floor's round trips, taken in turns.
pub async fn beside_floor(
    bench: &Bench,
    mut measure: impl AsyncFnMut(u64) -> Result<Timings>,
) -> Result<(Timings, Timings)> {
    let floor = Floor::start(bench).await?;
    let (mut own, mut floors) = (Timings::default(), Timings::default());
    for _ in 0..bench.options.runs {
        floors.append(floor.load().round_trips(bench.options.samples, &bench.report).await?);
        own.append(measure(bench.options.samples).await?);
    }
    Ok((own, floors))
}
