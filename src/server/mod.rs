//! Wires the parts into a running server, for `serve` and `demo`.

mod jobs;
mod listener;
mod metrics;
mod openapi;
mod routes;
mod trace;

use std::{net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use futures_util::FutureExt;
use tokio::{net::TcpListener, signal::unix::Signal, task::JoinSet};
use tokio_util::sync::CancellationToken;

use crate::{
    app::App,
    services::{
        apis::Platforms,
        clock::Clock,
        config::{Config, Database},
        directory::Directory,
        jobs::Runner,
        outbound,
        store::Store,
    },
    surfaces::{
        chat::{Chat, Link, slack, teams},
        email::Mailer,
        mcp::Gateway,
        webhooks::WebhookSender,
    },
};

/// How long a direct resume or a call at the gateway may take to finish after the server is told to stop. With the time
/// for closing the database, this is within the 30 seconds that the files in `deploy/` allow.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(25);
const CLOSING_GRACE: Duration = Duration::from_secs(3);

pub struct Server {
    pub address: SocketAddr,
    app: Arc<App>,
    stopping: CancellationToken,
    tasks: JoinSet<()>,
    /// The lock that keeps a second server off the SQLite file.
    _lock: Option<std::fs::File>,
}

impl Server {
    pub async fn start(mut config: Config) -> anyhow::Result<Self> {
        config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        #[cfg(debug_assertions)]
        crate::services::clock::test_clock::warn_if_on();
        let lock = lock_sqlite(&config.database)?;
        let listener = TcpListener::bind(config.listen)
            .await
            .with_context(|| format!("cannot listen on {}", config.listen))?;
        let address = listener.local_addr()?;
        config.fill_in_port(address.port());
        let clock = Clock::system();
        let http = outbound::client()?;
        let store = Store::open(&config.database).await?;
        if lock.is_some() {
            // Wait a second, because the previous server may just have posted to a rate-limited
            // channel.
            store.shorten_leases(clock.now() + Duration::from_secs(1)).await?;
        }
        let platforms = Platforms::new(&config, &http, &clock);
        let directory = Directory::new(&platforms);
        let app = Arc::new(App::new(config, store.clone(), directory, clock.clone()));
        app.close_if_restored().await?;
        app.apply_startup_config().await?;
        app.index_older_requests().await?;

        let mut tasks = JoinSet::new();
        let stopping = CancellationToken::new();
        let chat = Chat::new(app.clone(), &platforms);
        if let (Some(teams), Some(url)) = (&platforms.teams, app.latest_teams_service_url().await?)
        {
            teams.note_region(&url);
        }
        let mut chat_routes = axum::Router::new();
        let links = [
            platforms.slack.map(|api| slack::link(app.clone(), api, stopping.clone())),
            platforms.teams.map(|api| teams::link(app.clone(), api)),
        ];
        for Link { routes, listener } in links.into_iter().flatten() {
            chat_routes = chat_routes.merge(routes);
            if let Some(listener) = listener {
                tasks.spawn(listener);
            }
        }
        let handler = jobs::handler(
            chat,
            WebhookSender { app: app.clone(), http: http.clone() },
            Mailer::new(app.clone(), http.clone()),
        );

        let gateway = Gateway::new(app.clone(), http, stopping.clone());
        let router =
            routes::all(app.clone(), chat_routes.merge(gateway.routes()), stopping.clone());
        tasks.spawn(gateway.drained());
        tasks.spawn(Runner { store, clock, handler }.run(stopping.clone()));
        let connections = listener::within_file_limit(app.config().limits.connections.get())?;
        tasks.spawn(listener::serve(listener, router, connections, stopping.clone()));
        let mut server = Self { address, app, stopping, tasks, _lock: lock };
        server.until_stopped(|it| async move { it.sweep_forever().await });
        server.until_stopped(|it| async move { it.writer_stopped().await });
        server.until_stopped(|it| async move { it.beat_forever().await });
        server.until_stopped(|it| async move { it.run_upkeep().await });
        server.until_stopped(|it| async move { it.follow_agents().await });
        server.until_stopped(|it| async move { it.follow_policy_state().await });
        server.until_stopped(|it| async move { it.watch_for_restores().await });
        server.until_stopped(|it| async move { it.follow_config_forever().await });
        Ok(server)
    }

    /// Spawns background work that is safe to cancel at any point.
    fn until_stopped<F>(&mut self, work: impl FnOnce(Arc<App>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let work = self.stopping.clone().run_until_cancelled_owned(work(self.app.clone()));
        self.tasks.spawn(work.map(drop));
    }

    pub async fn sign_in_link(&self, email: &str) -> anyhow::Result<url::Url> {
        Ok(self.app.sign_in_link(email).await?)
    }

    /// Resolves only if one of the server's tasks has died. The process should then exit.
    pub async fn crashed(&mut self) {
        self.tasks.join_next().await;
    }

    /// Answers the calls in flight, long-polls included, and closes the database.
    pub async fn stop(mut self) {
        self.stopping.cancel();
        let drained = async { while self.tasks.join_next().await.is_some() {} };
        let _ = tokio::time::timeout(SHUTDOWN_GRACE, drained).await;
        self.tasks.shutdown().await;
        let closed = async {
            self.app.leave().await;
            self.app.close().await;
        };
        let _ = tokio::time::timeout(CLOSING_GRACE, closed).await;
    }
}

fn lock_sqlite(database: &Database) -> anyhow::Result<Option<std::fs::File>> {
    let Database::Sqlite(path) = database else { return Ok(None) };
    let lock = crate::services::store::lock_sqlite(path)?.with_context(|| {
        format!(
            "another sayso is already serving {}; several replicas need PostgreSQL",
            path.display()
        )
    })?;
    Ok(Some(lock))
}

impl Server {
    pub fn reload_on(&mut self, mut hangups: Signal, path: PathBuf) {
        self.app.set_config_file(path);
        self.until_stopped(|app| async move {
            while hangups.recv().await.is_some() {
                let _ = app.reload_file().await;
            }
        });
    }
}
