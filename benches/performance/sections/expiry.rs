//! Slack clicks, while a mass of other requests expires in the same second.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use chrono::Utc;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::Sha256;
use tokio::time::{sleep, sleep_until};

use crate::admin;
use crate::bench::Bench;
use crate::calls::{ASKED, Call};
use crate::http::{FORM, Request};
use crate::load::{CONNECTIONS, Until, repeat, submit_many};
use crate::report::{Row, count, time};
use crate::servers::Slack;
use crate::timings::Timings;

const EXPIRING: Call = Call { agent: "billing", ..ASKED };
const BETWEEN_CLICKS: Duration = Duration::from_millis(50);
/// Slack shows the person an error after this.
const MOST_SECONDS: f64 = 3.0;

pub async fn run(bench: &Bench) -> Result<()> {
    let slack = Slack::start().await?;
    let sayso = slack.start_sayso(bench, &bench.options.binary).await?;
    let size = bench.options.expiring;

    // Timing these requests also shows how long the deadline must be for the others.
    let (start, spare) = (Instant::now(), (size / 10).max(1000));
    let mut clickable = submit_many(sayso.server.address, ASKED, spare).await?;
    let filling = start.elapsed().mul_f64(size as f64 / spare as f64);
    let due = Instant::now() + filling * 2 + Duration::from_secs(3);
    eprintln!("  {} requests fall due in {:.0?}", count(size), due - Instant::now());
    repeat(&[sayso.server.address], CONNECTIONS, Until::Sent(size), async |connection, _| {
        let left = due.checked_duration_since(Instant::now());
        let expires_in = left.context("the deadline came before all were in")?.as_secs() + 1;
        Call { expires_in, ..EXPIRING }.submit(connection).await.map(drop)
    })
    .await?;
    sleep_until(due.into()).await;

    let (mut connection, mut clicks) = (sayso.connect().await?, Timings::default());
    let stats = format!("/stats?agent={}", EXPIRING.agent);
    loop {
        let id = clickable.pop().context("the requests did not all expire")?;
        clicks.time(connection.send(&click(&id)?)).await?.text(200)?;
        // A refused click is acknowledged too.
        let request = admin::read(&mut connection, &format!("/requests/{id}")).await?;
        ensure!(request["calls"][0]["status"] == "approved", "a click did not approve {id}");
        if admin::number(&mut connection, &stats, "/outcomes/expired").await? == size {
            break;
        }
        sleep(BETWEEN_CLICKS).await;
    }

    let row = |name: &str, seconds| {
        Row::new(format!("{} expire together: {name}", count(size)), time(seconds))
    };
    let all_expired = row("deadline to all expired", due.elapsed().as_secs_f64());
    let slowest = row(&format!("slowest of {} clicks", clicks.count()), clicks.slowest());
    bench.report.add(slowest.target(format!("{MOST_SECONDS} s"), clicks.slowest() <= MOST_SECONDS));
    bench.report.add(row("median click", clicks.median()));
    bench.report.add(all_expired);
    bench.report.note(
        "The deadlines lie within one second. Clicks are signed Slack payloads over HTTP, on the \
         answer to a slash command. Each request has a card waiting to be posted.",
    );
    Ok(())
}

/// A click on Approve for the request's first call. It comes from a slash command's answer, so no
/// card is needed.
fn click(id: &str) -> Result<Request> {
    let payload = json!({
        "type": "block_actions",
        "user": {"id": Slack::MEMBER},
        "container": {"channel_id": Slack::CHANNEL, "is_ephemeral": true},
        "actions": [{"value": json!([id, {"approve": [0, 1]}]).to_string()}],
    });
    let body = serde_urlencoded::to_string([("payload", payload.to_string())])?;
    let timestamp = Utc::now().timestamp().to_string();
    let mac = Hmac::<Sha256>::new_from_slice(Slack::SIGNING_SECRET.as_bytes())?;
    let signature = mac.chain_update(format!("v0:{timestamp}:{body}")).finalize().into_bytes();
    let headers = [
        FORM,
        ("x-slack-request-timestamp", &timestamp),
        ("x-slack-signature", &format!("v0={}", hex::encode(signature))),
    ];
    Ok(Request::new("POST", "/slack/interactions", &headers, &body))
}
