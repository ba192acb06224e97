//! Daily checkpoints, and checking the database against one.

use super::{approved_refund, signing_key, take_checkpoint, verify};
use crate::harness::*;

const POSTED: &str = "audit.checkpoint_channel = 'Approvals'";

on_every_platform!(a_posted_checkpoint_can_be_pasted_back);

async fn a_posted_checkpoint_can_be_pasted_back(chat: Chat) {
    let mut app = Sayso::in_chat(&chat, &(signing_key("key") + POSTED)).await;
    let message = chat.next_message().await.page.text;
    let word = message.split([' ', '\n']).find(|word| word.starts_with("sayso-checkpoint"));

    for pasted in [&message, word.expect("a checkpoint")] {
        let printed = verify(&app.cli("auditor"), &["--checkpoint", pasted]).await.success();
        printed.assert_contains("It matches the checkpoint at row 1 ");
        printed.assert_contains("Its signature is good");
    }
    a_quiet_moment().await;
    app.restart().await;
    a_quiet_moment().await;
    // Midnight may have passed meanwhile.
    let made = app.api("auditor").lists("/audit/checkpoints").await;
    assert_eq!(chat.messages().len(), made.len());
}

#[tokio::test]
async fn a_post_outlives_an_outage_and_a_crash() {
    let chat = crate::stand_in::slack::Slack::start().await.chat();
    let (mut app, cli) = (Sayso::in_chat(&chat, "").await, Cli::in_new_folder());
    app.kill().await;
    // Slack is unreachable for the first server that has a signing key.
    let away = Loopback::bind().await;
    let mut config: toml::Table = app.cli("ops").read("sayso.toml").parse().expect("TOML");
    config.extend((signing_key("key") + POSTED).parse::<toml::Table>().expect("TOML"));
    config["slack"]["api_url"] = away.url.clone().into();
    away.serve(axum::Router::new());
    cli.write("sayso.toml", &config.to_string());
    let log = std::fs::File::create(cli.path("log")).expect("a file");
    let mut server = cli.command(&["serve"]).stderr(log).spawn().expect("it starts");
    let failed = async || cli.read("log").contains("could not post a checkpoint").then_some(());
    eventually("a failed post", failed).await;
    server.kill().await.expect("it ends");

    app.restart_with(&(signing_key("key") + POSTED)).await;

    chat.next_message().await.page.text.assert_contains("Audit checkpoint at row");
}

#[tokio::test]
async fn a_checkpoint_catches_a_cut_tail_and_a_rewrite_that_the_chain_alone_does_not() {
    let mut app = Sayso::start().await;
    approved_refund(&app, json!(30_000)).await;
    let checkpoint = take_checkpoint(&mut app).await;
    checkpoint.assert_has(json!({"seq": 3, "hash": app.verify_audit().await["head"]}));
    let (cli, json) = (app.cli("auditor"), checkpoint.to_string());
    let noted = format!("3:{}", checkpoint["hash"].text());
    approved_refund(&app, json!(40_000)).await;
    let printed = verify(&cli, &["--checkpoint", &json]).await.success();
    printed.assert_contains("whole: 5 rows");
    printed.assert_contains("No checkpoint covers the rows after 3");
    verify(&cli, &["--checkpoint", &noted]).await.success().assert_contains("no signature");

    let cut = "DELETE FROM audit WHERE seq > 1; DELETE FROM audit_actors;
               UPDATE audit_head SET seq = 1, hash = (SELECT hash FROM audit)";
    app.database.tamper(cut).await;
    verify(&cli, &[]).await.success().assert_contains("can go unseen");
    verify(&cli, &["--checkpoint", &json]).await.failure().assert_contains("ends at row 1");

    approved_refund(&app, json!(25_000)).await;
    verify(&cli, &[]).await.success();
    for given in [&json, &noted] {
        verify(&cli, &["--checkpoint", given]).await.failure().assert_contains("rewritten");
    }
}

#[tokio::test]
async fn a_checkpoint_that_is_altered_foreign_or_cut_short_is_refused() {
    let mut app = Sayso::start().await;
    let checkpoint = take_checkpoint(&mut app).await;

    for (change, cause) in [
        (json!({"seq": 2}), "altered or forged"),
        (json!({"hash": "0".repeat(64)}), "altered or forged"),
        (json!({"at": "2020-01-01T00:00:00Z"}), "altered or forged"),
        (json!({"signature": ""}), "altered or forged"),
        (json!({"kid": "0123"}), "no key \"0123\""),
    ] {
        let given = checkpoint.clone().with(change).to_string();
        verify(&app.cli("ops"), &["--checkpoint", &given]).await.failure().assert_contains(cause);
    }
    for (given, cause) in [("sayso-checkpoint-1/1/ab", "cut short"), ("", "expected")] {
        verify(&app.cli("ops"), &["--checkpoint", given]).await.failure().assert_contains(cause);
    }
}

#[tokio::test]
async fn the_server_verifies_a_stretch_and_says_what_is_wrong() {
    let app = Sayso::start_with("tokens.acme = { scopes = ['read'], tenants = ['acme'] }").await;
    approved_refund(&app, json!(30_000)).await;
    approved_refund(&app, json!(40_000)).await;
    let auditor = app.api("auditor");
    let rows = auditor.lists("/audit").await;

    app.database.tamper("DELETE FROM audit WHERE seq = 4").await;

    let stretch = auditor.gets("/audit/verify?from=2&to=3").await.json(200);
    stretch.assert_has(json!({"ok": true, "rows": 3, "total": 5, "head": rows[2]["hash"]}));
    app.verify_audit().await.assert_has(json!({"first_bad_seq": 4, "flaw": "removed"}));
    let before = format!("3:{}", rows[2]["hash"].text());
    let printed = verify(&app.cli("auditor"), &["--checkpoint", &before]).await.failure();
    printed.assert_contains("row 4: it was removed");
    for query in ["from=0", "from=6", "from=3&to=2", "form=1"] {
        auditor.gets(&format!("/audit/verify?{query}")).await.problem(422);
    }
    app.api("acme").gets("/audit/checkpoints").await.problem(403);
}

#[tokio::test]
async fn a_checkpoint_channel_needs_chat_and_a_key() {
    let chat = crate::stand_in::slack::Slack::start().await.chat();
    let app = Sayso::in_chat(&chat, "").await;
    app.refuses_to_reload_with(POSTED).await.assert_contains("needs a signing_key");
    app.refuses_to_reload_with("audit.checkpoint_channel = 'lost'").await.assert_contains("lost");

    let paged = format!(
        "{POSTED}\nchannels.approvals.webhook = {{ url = '$RESUME/pager', secret = '{}' }}",
        secret_of("pager")
    );
    Sayso::start().await.refuses_to_reload_with(&paged).await.assert_contains("is in neither");
}
