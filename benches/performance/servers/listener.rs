//! A server inside the benchmark, for sayso to call.

use std::io;

use anyhow::Result;
use axum::Router;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

pub struct Listener {
    pub url: String,
    _task: AbortOnDropHandle<io::Result<()>>,
}

impl Listener {
    pub async fn start(routes: Router) -> Result<Self> {
        let socket = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", socket.local_addr()?);
        let task = tokio::spawn(axum::serve(socket, routes).into_future());
        Ok(Self { url, _task: AbortOnDropHandle::new(task) })
    }
}
