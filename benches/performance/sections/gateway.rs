//! Calls through the MCP gateway, to a server that answers at once.

use anyhow::{Result, ensure};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::bench::Bench;
use crate::calls::{ALLOWED, ASKED, Call};
use crate::http::{Connection, JSON, Request};
use crate::report::{Row, memory, time};
use crate::servers::{Listener, Sayso};
use crate::timings::Timings;

const DONE: &str = "The refund is on its way.";
const WAITING: usize = 1000;
const MOST_MIB: f64 = 100.0;

pub async fn run(bench: &Bench) -> Result<()> {
    let server = Listener::start(Router::new().route("/mcp/shop", post(answer))).await?;
    let tables = format!(
        "[agents.assistant]\ntoken = '{}'\n[mcp.shop]\nurl = '{}/mcp/shop'\n\
         agents = ['assistant']\nwait = '1h'\n",
        Sayso::token("assistant"),
        server.url
    );
    let sayso = Sayso::start_with(bench, Sayso::SQLITE, &tables).await?;
    let mut to_server = Connection::open(server.url["http://".len()..].parse()?).await?;
    let mut to_sayso = sayso.connect().await?;

    let [mut plain, mut direct, mut through] = [(); 3].map(|()| Timings::default());
    for _ in 0..bench.options.runs {
        plain.append(sayso.load(ALLOWED).round_trips(bench.options.samples, &bench.report).await?);
        for (timings, connection) in [(&mut direct, &mut to_server), (&mut through, &mut to_sayso)]
        {
            for _ in 0..bench.options.samples {
                let request = tool_call(ALLOWED);
                let reply = timings.time(connection.send(&request)).await?;
                ensure!(reply.text(200)?.contains(DONE), "the call did not run: {}", reply.body);
            }
        }
    }
    let added = through.median() - direct.median();
    let row = Row::new("Gateway, added to an allowed call, median", time(added));
    let row = row.beside(format!("a plain submission {}", time(plain.median())));
    bench.report.add(row.at_most(3.0, added / plain.median()));

    let mut waiters = Vec::new();
    for _ in 0..WAITING {
        let mut waiter = sayso.connect().await?;
        waiter.write(&tool_call(ASKED)).await?;
        // The first progress notification shows that the call is held.
        waiter.skip_until("Waiting for approval").await?;
        waiters.push(waiter);
    }
    let mib = sayso.server.process().resident_mib()?;
    let row = Row::new("Gateway, 1,000 waiting calls: memory", memory(mib));
    bench.report.add(row.target(format!("{MOST_MIB} MiB"), mib <= MOST_MIB));
    Ok(())
}

fn tool_call(call: Call) -> Request {
    let body = format!(
        concat!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"{}","#,
            r#""arguments":{},"_meta":{{"progressToken":1}}}}}}"#
        ),
        call.tool,
        call.arguments()
    );
    let token = format!("Bearer {}", Sayso::token("assistant"));
    let headers =
        [JSON, ("accept", "application/json, text/event-stream"), ("authorization", &token)];
    Request::new("POST", "/mcp/shop", &headers, &body)
}

async fn answer(Json(request): Json<Value>) -> Json<Value> {
    let properties = json!({"order": {"type": "string"}, "amount": {"type": "integer"}});
    let result = match request["method"].as_str() {
        Some("tools/list") => json!({"tools": [{
            "name": ALLOWED.tool,
            "description": "Refunds an order, in cents, to the card that paid for it.",
            "inputSchema": {"type": "object", "properties": properties},
        }]}),
        _ => json!({"content": [{"type": "text", "text": DONE}]}),
    };
    Json(json!({"jsonrpc": "2.0", "id": request["id"], "result": result}))
}
