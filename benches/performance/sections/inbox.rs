//! Whether the inbox slows down as more calls wait.

use anyhow::{Context, Result, ensure};

use crate::bench::Bench;
use crate::calls::{ASKED, Call};
use crate::http::{FORM, Request};
use crate::load::{CONNECTIONS, Until, repeat};
use crate::report::{Row, count, time};
use crate::servers::{Sayso, output};
use crate::timings::Timings;

const FEW: u64 = 1000;
const TOOLS: [&str; 4] = ["issue_refund", "issue_credit", "deploy_service", "delete_customer"];

pub async fn run(bench: &Bench) -> Result<()> {
    measure(bench, "SQLite", &Sayso::start(bench).await?).await
}

pub async fn measure(bench: &Bench, name: &str, sayso: &Sayso) -> Result<()> {
    let many = bench.options.waiting;
    add_waiting_calls(sayso, FEW).await?;
    let [first_of_few, search_of_few] = time_pages(bench, sayso).await?;
    add_waiting_calls(sayso, many - FEW).await?;
    let [first, search] = time_pages(bench, sayso).await?;

    let row =
        |page: &str, of_many, of_few| {
            Row::new(format!("{name}, {} waiting: {page}", count(many)), time(of_many))
                .beside(format!("at {}: {}", count(FEW), time(of_few)))
        };
    let first_page = row("the inbox's first page", first, first_of_few);
    bench.report.add(first_page.at_most(2.0, first / first_of_few));
    bench.report.add(row("a search that finds nothing", search, search_of_few));
    bench
        .report
        .note("Waiting calls are spread over six agents and four tools. Times are medians.");
    Ok(())
}

async fn add_waiting_calls(sayso: &Sayso, calls: u64) -> Result<()> {
    repeat(&[sayso.server.address], CONNECTIONS, Until::Sent(calls), async |connection, number| {
        let number = number as usize;
        let agent = Sayso::AGENTS[number / TOOLS.len() % Sayso::AGENTS.len()];
        Call { agent, tool: TOOLS[number % TOOLS.len()], ..ASKED }
            .submit(connection)
            .await
            .map(drop)
    })
    .await
    .map(drop)
}

/// The medians of the first page and of a search, in seconds.
async fn time_pages(bench: &Bench, sayso: &Sayso) -> Result<[f64; 2]> {
    let mut connection = sayso.connect().await?;
    let mut median = async |path: &str, proof: &str, samples: u64| {
        let (request, mut timings) = (page(sayso, path).await?, Timings::default());
        for _ in 0..samples {
            let reply = timings.time(connection.send(&request)).await?;
            ensure!(reply.text(200)?.contains(proof), "{path} lacks {proof}");
        }
        Ok(timings.median())
    };
    let samples = bench.options.samples;
    Ok([
        median("/", "50 on this page", samples).await?,
        median("/?q=absent", "Nothing that matches", samples.div_ceil(50)).await?,
    ])
}

/// Signs a person in, and returns their request for a page of the console.
pub async fn page(sayso: &Sayso, path: &str) -> Result<Request> {
    let email = format!("{}@example.com", Sayso::DECIDERS[0]);
    let link = output(sayso.command(&["login", &email])).await?;
    let link = link[link.find("/login/").context("no sign-in link")?..].trim();
    let mut connection = sayso.connect().await?;
    let reply = connection.send(&Request::new("POST", link, &[FORM], "")).await?;
    reply.text(303)?;
    let cookie = reply.header("set-cookie").and_then(|line| line.split(';').next());
    Ok(Request::new("GET", path, &[("cookie", cookie.context("no cookie")?)], ""))
}
