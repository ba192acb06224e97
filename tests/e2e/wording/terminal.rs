//! What the commands print.

use super::*;
use crate::stand_in::slack::Slack;

impl Transcript {
    /// Runs a command line whose arguments hold no spaces.
    async fn run(&mut self, cli: &Cli, line: &str) {
        let output = cli.run(&line.split(' ').collect::<Vec<_>>()).await;
        let heading = format!("sayso {line} (exit {})", output.code.expect("an exit code"));
        self.add(&heading, &format!("{}{}", output.stdout, output.stderr));
    }
}

#[tokio::test]
async fn help() {
    let mut seen = Transcript::default();
    for line in ["--help", "ask --help", "review --help", "audit list --help"] {
        seen.run(&Cli::in_new_folder(), line).await;
    }
    seen.assert_matches("help");
}

#[tokio::test]
async fn demo() {
    let mut seen = Transcript::default();
    seen.run(&Cli::in_new_folder().typing("a\n"), "demo").await;
    seen.assert_matches("demo");
}

#[tokio::test]
async fn setting_up() {
    let slack = Slack::start().await;
    let app = Sayso::in_chat(&slack.chat(), POLICY).await;
    let cli = app.cli("ops");
    // A fixed database, so that the output is the same when the tests run on PostgreSQL.
    let config = cli.read("sayso.toml").replace(&app.database.url, "sqlite:new.db");
    cli.write("sayso.toml", &config);
    cli.write("typo.toml", "[defaults]\nexpires = 'soon'\n");
    let examples = "[[examples]]\ntool = 'get_order'\nagent = 'support'\nverdict = 'allow'\n\n\
                    [[examples]]\ntool = 'issue_refund'\nagent = 'support'\nverdict = 'allow'\n";
    cli.write("examples.toml", examples);
    slack.set_bot_in_channel("oncall", false);

    let mut seen = Transcript::default();
    for line in [
        "check",
        "check --config typo.toml",
        "doctor",
        r#"policy explain issue_refund --agent support --args {"amount":40000}"#,
        "policy explain drop_table --agent support",
        "policy test examples.toml",
    ] {
        seen.run(&cli, line).await;
    }
    seen.assert_matches("setting_up");
}

#[tokio::test]
async fn daily_use() {
    let app = Sayso::start_with(&policy_without_chat()).await;
    let billing = app.agent_named("billing");
    let mia = app.cli(MIA);
    let mut seen = Transcript::default();

    seen.run(&mia, r#"ask get_order --args {"order":"A-4192"}"#).await;
    seen.run(&mia, r#"ask drop_table --args {"table":"orders"}"#).await;
    let granted = billing.asks(damaged_order_refund()).await;
    let grant = json!({"decisions": {"0": {"action": "approve", "grant": "1h"}}});
    app.api(MIA).decides(&granted, grant).await.json(200);
    billing.asks(deploy()).await;
    seen.run(&mia.clone().typing("r\nWait for the freeze to end.\n"), "review").await;
    for line in ["review", "requests", "grants", "audit list --agent billing", "audit verify"] {
        seen.run(&mia, line).await;
    }

    seen.assert_matches("daily_use");
}
