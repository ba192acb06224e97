//! The load generator. It is the same for the floor, sayso and the peer.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;

use crate::calls::Call;
use crate::http::{Connection, Request};
use crate::report::Report;
use crate::timings::Timings;

pub const CONNECTIONS: usize = 64;

#[derive(Clone, Copy)]
pub enum Until {
    Sent(u64),
    Elapsed(Duration),
}

/// Runs `step` again and again on each connection, with a number that counts from 0. Connections
/// are dealt out among the addresses.
pub async fn repeat(
    addresses: &[SocketAddr],
    connections: usize,
    until: Until,
    step: impl AsyncFn(&mut Connection, u64) -> Result<()>,
) -> Result<Duration> {
    let opening = addresses.iter().cycle().take(connections).copied().map(Connection::open);
    let mut connections = try_join_all(opening).await?;
    let (start, sent) = (Instant::now(), Cell::new(0));
    let goes_on = || match until {
        Until::Sent(count) => sent.get() < count,
        Until::Elapsed(length) => start.elapsed() < length,
    };
    try_join_all(connections.iter_mut().map(async |connection| {
        while goes_on() {
            step(connection, sent.replace(sent.get() + 1)).await?;
        }
        anyhow::Ok(())
    }))
    .await?;
    Ok(start.elapsed())
}

/// Returns the ids of `count` new requests.
pub async fn submit_many(address: SocketAddr, call: Call<'_>, count: u64) -> Result<Vec<String>> {
    let ids = RefCell::new(Vec::new());
    repeat(&[address], CONNECTIONS, Until::Sent(count), async |connection, _| {
        let id = call.submit(connection).await?;
        ids.borrow_mut().push(id);
        Ok(())
    })
    .await?;
    Ok(ids.take())
}

/// Submissions to one server, or to its replicas.
pub struct Load<'a> {
    name: &'a str,
    addresses: Vec<SocketAddr>,
    request: Box<dyn Fn() -> Request + 'a>,
    /// Text that a 201 must hold to be counted.
    answer: &'a str,
}

pub struct Run {
    /// The timings of the answers that were counted.
    pub timings: Timings,
    pub elapsed: Duration,
}

impl Run {
    pub fn per_second(&self) -> f64 {
        self.timings.count() as f64 / self.elapsed.as_secs_f64()
    }
}

impl<'a> Load<'a> {
    pub fn new(
        name: &'a str,
        addresses: &[SocketAddr],
        answer: &'a str,
        request: impl Fn() -> Request + 'a,
    ) -> Self {
        Self { name, addresses: addresses.to_vec(), request: Box::new(request), answer }
    }

    pub fn of_calls(name: &'a str, addresses: &[SocketAddr], call: Call<'a>) -> Self {
        Self::new(name, addresses, call.answer, move || call.submission())
    }

    pub async fn run(&self, connections: usize, until: Until, report: &Report) -> Result<Run> {
        let timings = RefCell::new(Timings::default());
        let others = RefCell::new(BTreeMap::<String, u64>::new());
        let elapsed = repeat(&self.addresses, connections, until, async |connection, number| {
            let request = (self.request)();
            let start = Instant::now();
            let other = match connection.send(&request).await {
                Ok(reply) if reply.status != 201 => format!("status {}", reply.status),
                Ok(reply) if !reply.body.contains(self.answer) => format!("no {}", self.answer),
                Ok(_) => {
                    timings.borrow_mut().push(start.elapsed());
                    return Ok(());
                }
                Err(error) => {
                    let address = self.addresses[number as usize % self.addresses.len()];
                    *connection = Connection::open(address).await?;
                    error.to_string()
                }
            };
            *others.borrow_mut().entry(other).or_default() += 1;
            Ok(())
        })
        .await?;
        let (name, timings) = (self.name, timings.take());
        for (other, count) in others.take() {
            let counted = timings.count();
            report.warn(format!("{name}: {count} NOT COUNTED ({other}), beside {counted} good."));
        }
        ensure!(timings.count() > 0, "{name} accepted no submission");
        Ok(Run { timings, elapsed })
    }

    /// Lets the server open its connections and prepare its statements.
    pub async fn warm_up(&self, report: &Report) -> Result<()> {
        self.run(4, Until::Sent(40), report).await.map(drop)
    }

    /// One after another, on one connection.
    pub async fn round_trips(&self, samples: u64, report: &Report) -> Result<Timings> {
        // Warm up until SQLite's write-ahead log has its full length, because a sync costs double
        // while it grows.
        self.run(1, Until::Sent(2 * samples), report).await?;
        Ok(self.run(1, Until::Sent(samples), report).await?.timings)
    }
}
