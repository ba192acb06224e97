//! Fills a database through HTTP, as months of use would.

use std::time::{Duration, Instant};

use anyhow::Result;
use rand::random_range;
use tokio::time::sleep;

use crate::admin;
use crate::bench::Bench;
use crate::calls::{ALLOWED, ASKED, Call, REJECTED};
use crate::http::Connection;
use crate::load::{CONNECTIONS, Until, repeat};
use crate::report::count;
use crate::servers::Sayso;
use crate::signing::signed;

const TENANTS: u32 = 50;
const ALLOWED_TOOLS: [&str; 6] = [
    "get_order",
    "list_invoices",
    "search_customers",
    "send_email",
    "update_ticket",
    "issue_refund",
];
const ASKED_TOOLS: [&str; 4] =
    ["issue_refund", "issue_credit", "deploy_service", "delete_customer"];
const PROGRESS_STEP: u64 = 100_000;

/// Submits until `size` requests are stored.
pub async fn fill(bench: &Bench, sayso: &Sayso, size: u64) -> Result<()> {
    let stored = admin::number(&mut sayso.connect().await?, "/stats", "/calls").await?;
    let (until, start) = (Until::Sent(size.saturating_sub(stored)), Instant::now());
    repeat(&[sayso.server.address], CONNECTIONS, until, async |connection, number| {
        let stored = stored + number + 1;
        if stored % PROGRESS_STEP == 0 || stored == size {
            eprintln!("  {} stored, after {:.0?}", count(stored), start.elapsed());
        }
        add_request(connection, number % 100).await
    })
    .await?;
    // The last short deadlines pass before anything is measured.
    sleep(Duration::from_secs(3)).await;
    bench.report.note(format!(
        "Stored requests come from {} agents, {TENANTS} tenants and {} deciders. Policy allows 80% \
         and denies 4%; people approve 10% and reject 2%; 2% expire, 1% are cancelled and 1% wait. \
         All were sent during the run, so a week's stats cover them all, but only an hour or two.",
        Sayso::AGENTS.len(),
        Sayso::DECIDERS.len(),
    ));
    Ok(())
}

/// `fate`, from 0 to 99, says how the request ends.
async fn add_request(connection: &mut Connection, fate: u64) -> Result<()> {
    let (agent, tenant) = (any(&Sayso::AGENTS), &format!("tenant-{}", random_range(0..TENANTS)));
    let asked = Call { agent, tenant, tool: any(&ASKED_TOOLS), ..ASKED };
    let call = match fate {
        0..14 => asked,
        14..16 => Call { expires_in: 1, ..asked },
        16..20 => Call { tool: "drop_table", answer: REJECTED, ..asked },
        _ => Call { agent, tenant, tool: any(&ALLOWED_TOOLS), ..ALLOWED },
    };
    let id = call.submit(connection).await?;
    match fate {
        0..10 => admin::decide(connection, &id, any(&Sayso::DECIDERS), "approve").await,
        10..12 => admin::decide(connection, &id, any(&Sayso::DECIDERS), "reject").await,
        12 => {
            let path = format!("/v1/agents/{agent}/requests/{id}/cancel");
            let cancel = signed("POST", &path, &format!("cancel:{id}"), "");
            connection.send(&cancel).await?.text(200).map(drop)
        }
        _ => Ok(()),
    }
}

fn any(names: &[&'static str]) -> &'static str {
    names[random_range(0..names.len())]
}
