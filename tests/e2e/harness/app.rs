//! A running sayso with its configuration, its database and the agent's resume endpoint.

use std::process::ExitStatus;
use std::thread;
use std::time::Duration;

use chrono::{DateTime, Utc};
use reqwest::Client;
use serde_json::Value;
use toml::Table;

use super::database::Database;
use super::server::{LOG_FILE, Server};
use super::{
    Admin, Agent, Browser, Chat, Cli, Json, Reply, Request, ResumeEndpoint, Text, clock,
    eventually, http_client, mailbox, secret_of, token_of,
};

/// Dropping it fails the test if sayso panicked or broke the chat platform's protocol.
pub struct Sayso {
    // This field is dropped first, so that the process ends before its database and folder are
    // removed.
    server: Server,
    pub database: Database,
    pub resume: ResumeEndpoint,
    cli: Cli,
    client: Client,
    config: Table,
    chats: Vec<Chat>,
}

impl Sayso {
    /// Starts on `base.toml`, without chat.
    pub async fn start() -> Self {
        Self::start_with("").await
    }

    /// Starts with `changes` laid over `base.toml`. In both, `$RESUME` is the resume endpoint's
    /// origin.
    pub async fn start_with(changes: &str) -> Self {
        Self::in_chats(&[], changes).await
    }

    pub async fn in_chat(chat: &Chat, changes: &str) -> Self {
        Self::in_chats(std::slice::from_ref(chat), changes).await
    }

    pub async fn in_chats(chats: &[Chat], changes: &str) -> Self {
        let cli = Cli::in_new_folder();
        let database = Database::create(&cli).await;
        let resume = ResumeEndpoint::start().await;
        let mut config = parse(include_str!("base.toml"), &resume);
        config.insert("database".into(), database.url.as_str().into());
        merge(&mut config, parse(changes, &resume));
        let server = serve(&cli, config.clone(), chats).await;
        Self { server, database, resume, cli, client: http_client(), config, chats: chats.to_vec() }
    }

    /// Moves the clock of every server, command and stand-in of this test. What falls due happens
    /// soon after this returns.
    pub async fn advance(&self, duration: Duration) {
        assert!(
            clock::is_followed(),
            "this test steps the clock, which only a debug build allows: unset SAYSO_TEST_BINARY, \
             or name a debug build of this version in it"
        );
        if self.server.is_running() {
            self.database.extend_leases(duration, || clock::step(duration)).await;
        } else {
            clock::step(duration);
        }
    }

    pub async fn advance_past(&self, deadline: DateTime<Utc>) {
        let left = (deadline - clock::now()).to_std().expect("a deadline that is still ahead");
        self.advance(left + Duration::from_millis(1)).await;
    }

    /// Advances by `step` again and again until `work` is done. This is for a wait whose start the
    /// test cannot see, such as a back-off. Keep `step` to seconds if `work` signs requests,
    /// because a signature is good for five minutes.
    pub async fn fast_forward<T>(&self, step: Duration, work: impl Future<Output = T>) -> T {
        let stepping = async {
            loop {
                tokio::time::sleep(Duration::from_millis(50)).await;
                self.advance(step).await;
            }
        };
        tokio::select! {
            output = work => output,
            never = stepping => never,
        }
    }

    /// `kill -9`.
    pub async fn kill(&mut self) {
        self.server.kill().await;
    }

    /// Another server on the same database and resume endpoint, or `None` on SQLite.
    pub async fn replica_with(&self, changes: &str) -> Option<Self> {
        self.database.url.starts_with("postgres").then_some(())?;
        let mut config = self.config.clone();
        merge(&mut config, parse(changes, &self.resume));
        Some(Self::start_with(&config.to_string()).await)
    }

    /// Whether the text is in any table, or in any byte of SQLite's file or write-ahead log.
    pub async fn stores(&self, text: &str) -> bool {
        let files = ["sayso.db", "sayso.db-wal"].map(|name| std::fs::read(self.cli.path(name)));
        let holds = |bytes: &Vec<u8>| {
            String::from_utf8_lossy(bytes).to_ascii_lowercase().contains(&text.to_lowercase())
        };
        files.iter().flatten().any(holds) || !self.database.tables_holding(text).await.is_empty()
    }

    /// `kill -TERM`.
    pub async fn terminate(&mut self) -> ExitStatus {
        self.server.terminate().await
    }

    /// Starts again on the same database, after `kill -9` if it still runs. The port changes.
    pub async fn restart(&mut self) {
        self.restart_with("").await;
    }

    pub async fn restart_in_environment(&mut self, name: &'static str, value: &str) {
        self.cli = self.cli.clone().env(name, value);
        self.restart().await;
    }

    pub async fn restart_with(&mut self, changes: &str) {
        self.kill().await;
        merge(&mut self.config, parse(changes, &self.resume));
        self.server = serve(&self.cli, self.config.clone(), &self.chats).await;
    }

    /// Lays `changes` over the file, sends SIGHUP, and waits until they are in force.
    pub async fn reload_with(&mut self, changes: &str) {
        merge(&mut self.config, parse(changes, &self.resume));
        self.reload(self.config.clone()).await.assert_contains("the reload is in force");
    }

    /// Tries `changes`, which must be refused, and returns what was logged.
    pub async fn refuses_to_reload_with(&self, changes: &str) -> String {
        let mut config = self.config.clone();
        merge(&mut config, parse(changes, &self.resume));
        let logged = self.reload(config).await;
        logged.assert_contains("the reload is refused");
        logged
    }

    async fn reload(&self, config: Table) -> String {
        write_config(&self.cli, config, &self.chats);
        let before = self.log().len();
        self.server.signal("HUP").await;
        let logged = async || {
            Some(self.log().split_off(before)).filter(|news| news.contains("the reload is "))
        };
        eventually("the reload", logged).await
    }

    /// The agent `support`, which is called back.
    pub fn agent(&self) -> Agent {
        self.agent_named("support")
    }

    pub fn agent_named(&self, name: &str) -> Agent {
        Agent::new(self.client.clone(), &self.server.url, name)
    }

    /// The admin API as a person, given by email, or as the token `auditor` or `ops`.
    pub fn api(&self, holder: &str) -> Admin {
        Admin::new(self.client.clone(), &self.server.url, holder)
    }

    /// The command line as the agent `support` and as the holder of a token.
    pub fn cli(&self, holder: &str) -> Cli {
        let cli = self
            .cli
            .clone()
            .env("SAYSO_URL", &self.server.url)
            .env("SAYSO_TOKEN", token_of(holder));
        cli.env("SAYSO_AGENT", "support").env("SAYSO_SECRET", secret_of("support"))
    }

    pub fn url(&self) -> &str {
        &self.server.url
    }

    pub async fn sign_in_link(&self, email: &str) -> String {
        let printed = self.cli.run(&["login", email]).await.success();
        printed.lines().next().expect("a link").to_owned()
    }

    /// The console, signed in by a one-time link.
    pub async fn console(&self, email: &str) -> Browser {
        Browser::signed_out(self.url()).follows_link(&self.sign_in_link(email).await).await
    }

    pub async fn get_without_credentials(&self, path: &str) -> Reply {
        Reply::to(self.client.get(format!("{}{path}", self.server.url))).await
    }

    /// The status of each call of the request, as it now stands.
    pub async fn statuses(&self, request: &Request) -> Vec<String> {
        let request = self.agent_named(request["agent"].text()).reads(request).await;
        request.statuses().into_iter().map(str::to_owned).collect()
    }

    /// The request's audit rows of one kind, oldest first.
    pub async fn audited(&self, request: &Request, event: &str) -> Value {
        self.api("auditor")
            .lists(&format!("/audit?request={}&event={event}", request.id()))
            .await
            .into()
    }

    /// The kind of each of the request's audit rows, oldest first.
    pub async fn history(&self, request: &Request) -> Vec<String> {
        let rows = self.api("auditor").lists(&format!("/audit?request={}", request.id())).await;
        rows.iter().map(|row| row["event"].text().to_owned()).collect()
    }

    pub async fn verify_audit(&self) -> Value {
        self.api("auditor").gets("/audit/verify").await.json(200)
    }

    pub fn log(&self) -> String {
        self.cli.read(LOG_FILE)
    }
}

impl Drop for Sayso {
    fn drop(&mut self) {
        let violations: Vec<_> =
            self.chats.iter().flat_map(|chat| chat.platform().violations()).collect();
        if thread::panicking() {
            eprintln!(
                "--- sayso's log\n{:.6000}--- protocol violations: {violations:#?}",
                self.log()
            );
        } else {
            self.log().assert_lacks("panicked at");
            assert!(
                violations.is_empty(),
                "sayso broke the chat platform's protocol: {violations:#?}"
            );
        }
    }
}

fn write_config(cli: &Cli, mut config: Table, chats: &[Chat]) {
    add_credentials(&mut config);
    for chat in chats {
        table_at(table_at(&mut config, "channels"), "approvals");
        chat.platform().configure(&mut config);
    }
    cli.write("sayso.toml", &config.to_string());
}

async fn serve(cli: &Cli, config: Table, chats: &[Chat]) -> Server {
    write_config(cli, config, chats);
    let server = Server::start(cli).await;
    for chat in chats {
        chat.platform().connect(&server.url);
    }
    server
}

fn add_credentials(config: &mut Table) {
    for (name, agent) in table_at(config, "agents") {
        agent.as_table_mut().expect("a table").entry("secret").or_insert(secret_of(name).into());
    }
    for person in config["people"].as_array().expect("a list").clone() {
        let email = person["email"].as_str().expect("an email").to_lowercase();
        let token = table_at(table_at(config, "tokens"), mailbox(&email));
        token.insert("scopes".into(), vec!["read", "decide"].into());
        token.insert("person".into(), email.into());
    }
    for (name, token) in table_at(config, "tokens") {
        token.as_table_mut().expect("a table").insert("token".into(), token_of(name).into());
    }
}

/// The table under `key`, made if it is missing.
pub fn table_at<'a>(parent: &'a mut Table, key: &str) -> &'a mut Table {
    parent.entry(key).or_insert(Table::new().into()).as_table_mut().expect("a table")
}

fn parse(toml: &str, resume: &ResumeEndpoint) -> Table {
    toml.replace("$RESUME", &resume.url).parse().expect("valid TOML")
}

pub fn merge(base: &mut Table, changes: Table) {
    for (key, change) in changes {
        match change {
            toml::Value::Table(changes) => merge(table_at(base, &key), changes),
            value => drop(base.insert(key, value)),
        }
    }
}
