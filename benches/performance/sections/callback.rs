//! From sending a decision to holding its callback, with the signature verified.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::Router;
use axum::http::HeaderMap;
use axum::routing::post;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::time::{sleep, timeout};

use super::round_trip::beside_floor;
use crate::bench::Bench;
use crate::calls::{APPROVED, ASKED, Call};
use crate::report::{Row, time};
use crate::servers::{Listener, Sayso};
use crate::timings::Timings;
use crate::{admin, signing};

const CALL: Call = Call { agent: "resumed", callback: true, ..ASKED };
/// This pause lets the server record the last callback, so that each decision is timed alone.
const RECORDING: Duration = Duration::from_millis(1);
const WAIT_LIMIT: Duration = Duration::from_secs(30);

pub async fn run(bench: &Bench) -> Result<()> {
    let (sender, mut callbacks) = mpsc::unbounded_channel();
    let receive = async move |headers: HeaderMap, body: String| {
        if signing::verify(&headers, &body).is_some() {
            // The receiver is gone if the section has failed.
            let _ = sender.send((Instant::now(), body));
        }
    };
    let listener = Listener::start(Router::new().route("/", post(receive))).await?;
    let (secret, url) = (signing::secret(), &listener.url);
    let agent = format!("[agents.{}]\nsecret = '{secret}'\nresume_url = '{url}'\n", CALL.agent);
    let sayso = Sayso::start_with(bench, Sayso::SQLITE, &agent).await?;

    let (own, floor) = beside_floor(bench, async |samples| {
        let (mut connection, mut timings) = (sayso.connect().await?, Timings::default());
        for _ in 0..samples {
            let id = CALL.submit(&mut connection).await?;
            sleep(RECORDING).await;
            let sent = Instant::now();
            admin::approve(&mut connection, &id).await?;
            timings.push(arrival(&mut callbacks, &id).await? - sent);
        }
        Ok(timings)
    })
    .await?;
    let row = Row::new("Decision sent to callback received, median", time(own.median()));
    let row = row.beside(format!("floor's round trip {}", time(floor.median())));
    bench.report.add(row);
    bench.report.add(Row::new("Decision sent to callback received, p99", time(own.p99())));
    Ok(())
}

/// Passes over repeats of earlier callbacks.
async fn arrival(
    callbacks: &mut UnboundedReceiver<(Instant, String)>,
    id: &str,
) -> Result<Instant> {
    loop {
        let callback = timeout(WAIT_LIMIT, callbacks.recv()).await.ok().flatten();
        let (at, body) = callback.context("no signed callback of the approval came")?;
        if body.contains(id) && body.contains(APPROVED) {
            return Ok(at);
        }
    }
}
