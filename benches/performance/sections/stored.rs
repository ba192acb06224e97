//! Whether everyday work slows down as the database grows.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::inbox;
use crate::admin;
use crate::bench::Bench;
use crate::calls::{ALLOWED, ASKED};
use crate::load::{CONNECTIONS, Until};
use crate::report::{Row, count, memory, rate, time};
use crate::servers::Sayso;
use crate::timings::Timings;

/// Each audit filter, with a value that fills a page and one that no row has.
const FILTERS: [(&str, &str, &str); 7] = [
    ("agent", "support", "absent"),
    ("tenant", "tenant-0", "absent"),
    ("tool", "issue_refund", "absent"),
    ("actor", "ada@example.com", "absent@example.com"),
    ("event", "approved", "revoked"),
    ("since", "7d", "2200-01-01"),
    ("until", "2200-01-01", "2000-01-01"),
];
const ABSENT_REQUEST: &str = "req_00000000000000000000000000000000";
/// A slow page is read fewer times than `--samples`.
const TIME_FOR_A_PAGE: Duration = Duration::from_secs(1);

pub struct Figures {
    /// By name, in seconds.
    medians: Vec<(String, f64)>,
    per_second: f64,
    resident_mib: f64,
}

pub async fn measure(bench: &Bench, sayso: &Sayso) -> Result<Figures> {
    let samples = bench.options.samples;
    let submits = sayso.load(ALLOWED).round_trips(samples, &bench.report).await?;
    let until = Until::Elapsed(bench.options.seconds);
    let crowd = sayso.load(ALLOWED).run(CONNECTIONS, until, &bench.report).await?;
    let (mut connection, mut decisions) = (sayso.connect().await?, Timings::default());
    let mut id = String::new();
    for _ in 0..samples {
        id = ASKED.submit(&mut connection).await?;
        decisions.time(admin::approve(&mut connection, &id)).await?;
    }
    let mut medians =
        vec![("submit".to_owned(), submits.median()), ("decide".to_owned(), decisions.median())];

    // Each page has a text that its reply must contain, to show that the reply is right.
    let mut pages = vec![
        ("a week's stats".to_owned(), admin::get("/stats?since=7d"), "issue_refund"),
        ("inbox".to_owned(), inbox::page(sayso, "/").await?, "requests/req_"),
    ];
    for (filter, present, absent) in FILTERS.into_iter().chain([("request", &*id, ABSENT_REQUEST)])
    {
        let page = |value| admin::get(&format!("/audit?{filter}={value}"));
        pages.push((format!("audit by {filter}, with rows"), page(present), r#""seq":"#));
        pages.push((format!("audit by {filter}, with none"), page(absent), r#""items":[]"#));
    }
    for (name, request, proof) in pages {
        let (mut timings, start) = (Timings::default(), Instant::now());
        for _ in 0..samples {
            let reply = timings.time(connection.send(&request)).await?;
            ensure!(reply.text(200)?.contains(proof), "{name} lacks {proof}: {:.300}", reply.body);
            if timings.count() >= 5 && start.elapsed() > TIME_FOR_A_PAGE {
                break;
            }
        }
        medians.push((name, timings.median()));
    }
    Ok(Figures {
        medians,
        per_second: crowd.per_second(),
        resident_mib: sayso.server.process().resident_mib()?,
    })
}

pub fn compare(bench: &Bench, few: &Figures, many: &Figures) {
    let [small, large] = bench.options.stored.map(count);
    let row = |name: &str, show: fn(f64) -> String, few, many| {
        Row::new(format!("{large} stored: {name}"), show(many))
            .beside(format!("at {small}: {}", show(few)))
    };
    for ((name, few), (_, many)) in few.medians.iter().zip(&many.medians) {
        bench.report.add(row(name, time, *few, *many).at_most(1.5, many / few));
    }
    let crowd =
        row(&format!("submit at {CONNECTIONS} connections"), rate, few.per_second, many.per_second);
    bench.report.add(crowd.at_most(1.5, few.per_second / many.per_second));
    let (few, many) = (few.resident_mib, many.resident_mib);
    bench.report.add(row("memory", memory, few, many).at_most(1.25, many / few));
    bench.report.note("Stored rows are medians on one connection; lists are their first page.");
}
