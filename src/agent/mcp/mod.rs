//! A gate between an MCP client and a server on stdio. It holds each `tools/call` until sayso
//! approves it, and relays everything else.

mod calls;
mod draft;
mod exchange;
mod lines;
mod proxy;
mod server;

use std::{ffi::OsString, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::{sleep, timeout};

pub use self::{draft::draft, proxy::Options};
use self::{
    lines::{Lines, Outbox},
    proxy::Proxy,
    server::Server,
};
use super::client::{Caller, warn};

const MAX_CLIENT_LINE_BYTES: usize = 16 << 20;
/// How long the server has to end by itself once its input is closed.
const SERVER_GRACE: Duration = Duration::from_secs(5);
/// Clients follow SIGTERM with SIGKILL after two seconds, which would orphan the server.
const LAST_MOMENT: Duration = Duration::from_secs(1);

/// Runs until either side ends, and returns the exit code.
pub async fn serve(
    command: &[OsString],
    caller: Caller,
    options: Options,
    interrupted: impl Future<Output = ()>,
) -> anyhow::Result<i32> {
    let (server, mut process, mut from_server) = Server::start(command)?;
    let client = Outbox::to(tokio::io::stdout());
    let proxy = Arc::new(Proxy::new(caller, options, client.clone(), server.clone()));
    let relay = tokio::spawn({
        let proxy = proxy.clone();
        async move {
            while let Some(line) = from_server.recv().await {
                proxy.on_server_message(line).await;
            }
        }
    });
    let listen = async {
        let mut lines = Lines::of(tokio::io::stdin(), MAX_CLIENT_LINE_BYTES);
        while let Some(line) = lines.next().await {
            proxy.on_client_message(line).await;
        }
    };
    let relay = relay.map(drop).shared();
    let interrupted = interrupted.shared();
    let has_client_left = tokio::select! {
        () = listen => true,
        () = client.ended() => true,
        () = interrupted.clone() => true,
        () = relay.clone() => false,
        _ = process.wait() => false,
    };

    proxy.close();
    server.input.close();
    let ended = async {
        tokio::select! {
            status = process.wait() => return status,
            () = sleep(SERVER_GRACE) => {}
            () = interrupted.then(|()| sleep(LAST_MOMENT)) => {}
        }
        process.kill().await?;
        process.wait().await
    };
    let status = ended.await?;
    let _ = timeout(SERVER_GRACE, relay).await;
    let _ = timeout(SERVER_GRACE, proxy.finish()).await;
    client.close();
    let _ = timeout(SERVER_GRACE, client.ended()).await;
    if !has_client_left {
        warn(format_args!("the MCP server ended ({status})"));
    }
    Ok(status.code().unwrap_or(i32::from(!has_client_left)))
}
