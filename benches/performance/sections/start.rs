//! From the spawn to the first answer, and memory at rest.

use std::time::Duration;

use anyhow::Result;
use tokio::time::sleep;

use crate::bench::Bench;
use crate::calls::ALLOWED;
use crate::report::{Row, memory, time};
use crate::servers::{Peer, Sayso, Server};
use crate::timings::Timings;

const SETTLING: Duration = Duration::from_secs(3);

#[derive(Default)]
struct Starts {
    fresh: Timings,
    existing: Timings,
    idle_mib: f64,
    private_mib: f64,
}

impl Starts {
    /// Memory is read once, since it takes a wait and hardly varies.
    async fn add_existing(&mut self, server: &Server) -> Result<()> {
        self.existing.push(server.ready_after);
        if self.existing.count() == 1 {
            sleep(SETTLING).await;
            self.idle_mib = server.process().resident_mib()?;
            self.private_mib = server.process().private_mib()?;
        }
        Ok(())
    }
}

pub async fn run(bench: &Bench) -> Result<()> {
    let peer = bench.peer().await;
    let (mut own, mut peers) = (Starts::default(), Starts::default());
    for _ in 0..bench.options.runs {
        let sayso = Sayso::start(bench).await?;
        own.fresh.push(sayso.server.ready_after);
        sayso.load(ALLOWED).warm_up(&bench.report).await?;
        own.add_existing(&sayso.restart().await?.server).await?;

        let Ok(peer) = peer else { continue };
        let folder = bench.folder("peer")?;
        let server = peer.start(folder.path()).await?;
        peers.fresh.push(server.ready_after);
        Peer::load(&server).warm_up(&bench.report).await?;
        drop(server);
        peers.add_existing(&peer.start(folder.path()).await?).await?;
        bench.report.note(Peer::NOTE);
    }

    for (database, own, peers) in
        [("existing", &own.existing, &peers.existing), ("new", &own.fresh, &peers.fresh)]
    {
        let row = Row::new(format!("Start to ready, {database} database"), time(own.median()));
        bench.report.add(match peer.map(|_| peers.median()) {
            Ok(peer) => {
                row.beside(format!("peer {}", time(peer))).at_most(0.1, own.median() / peer)
            }
            Err(words) => row.beside(words),
        });
    }
    let reference = peer.map_or_else(str::to_owned, |_| format!("peer {}", memory(peers.idle_mib)));
    let row = Row::new("Idle memory", memory(own.idle_mib)).beside(reference);
    bench.report.add(row);
    let row = Row::new("Idle memory, less the pages of program files", memory(own.private_mib));
    bench.report.add(row.beside(
        peer.map_or_else(str::to_owned, |_| format!("peer {}", memory(peers.private_mib))),
    ));
    bench
        .report
        .note("An existing database is one that a killed server left, with a few requests.");
    Ok(())
}
