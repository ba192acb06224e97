//! Whether `public_url` leads to sayso, at the routes that the platforms call.

use std::io;

use serde_json::Value;
use url::Url;

use super::report::Report;
use crate::services::{config::Config, outbound};

pub async fn check(config: &Config, http: &reqwest::Client, report: &mut Report) -> io::Result<()> {
    let Some(public_url) = &config.public_url else { return Ok(()) };
    let slack = config.slack.as_ref().filter(|slack| slack.signing_secret.is_some());
    let slack = slack.map(|_| (["slack", "interactions"], "bad_signature"));
    let teams = config.teams.as_ref().map(|_| (["teams", "messages"], "bad_token"));
    for (path, refusal) in slack.into_iter().chain(teams) {
        let url = outbound::endpoint(public_url, &path);
        match knock(http, &url, refusal).await {
            Err(cause) if !is_serving_here(config).await => report.note(&format!(
                "{url} did not lead to sayso ({cause}); try again once `sayso serve` runs"
            ))?,
            result => {
                let fix = |cause| format!("{cause}; check public_url, and your proxy");
                report.line(url.as_str(), result.map_err(fix))?;
            }
        }
    }
    Ok(())
}

/// sayso is known by how it refuses a call that nobody signed.
async fn knock(http: &reqwest::Client, url: &Url, refusal: &str) -> Result<(), String> {
    let reply = http.post(url.clone()).body("{}").send().await.map_err(outbound::describe)?;
    let status = reply.status();
    match reply.json::<Value>().await {
        Ok(problem) if problem["code"] == refusal => Ok(()),
        _ => Err(format!("something else answered HTTP {status}")),
    }
}

async fn is_serving_here(config: &Config) -> bool {
    config.listen.port() != 0 && tokio::net::TcpStream::connect(config.listen).await.is_ok()
}
