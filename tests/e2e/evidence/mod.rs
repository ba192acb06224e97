//! What an auditor is given: checkpoints, exports that verify offline, and retention.

mod checkpoints;
mod erasure;
mod exports;
mod keeping;
mod retention;
mod storage;
mod stream;

use crate::harness::*;

fn signing_key(name: &str) -> String {
    format!("signing_key = '{}'\n", secret_of(name).replace("whsec_", "whsk_"))
}

/// Leaves no work in the background that would add rows.
async fn approved_refund(app: &Sayso, amount: Value) -> Request {
    let refund = call("issue_refund", json!({"amount": amount, "note": "Grüße\u{2028}\n🙂"}));
    let submission = format!("{:#}", refund.with(json!({"callback": false})));
    app.api(MIA).approves(&app.agent().asks(submission).await).await
}

/// Signs the log as it stands, by a first start with a key.
async fn take_checkpoint(app: &mut Sayso) -> Value {
    app.restart_with(&signing_key("key")).await;
    let newest = async || app.api("auditor").lists("/audit/checkpoints").await.into_iter().next();
    eventually("a checkpoint", newest).await
}

async fn export(app: &Sayso, flags: &[&str]) -> String {
    app.cli("auditor").run(&[&["audit", "export"], flags].concat()).await.success()
}

/// Whether the export verifies. The command and the Python example must agree.
async fn verifies(export: &str) -> bool {
    let cli = Cli::in_new_folder();
    cli.write("log.jsonl", export);
    let ours = verify(&cli, &["log.jsonl"]).await;
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/audit/verify_export.py");
    let mut python = tokio::process::Command::new("python3");
    if let Ok(theirs) = python.arg(example).arg(cli.path("log.jsonl")).output().await {
        assert_eq!(theirs.status.code(), ours.code, "{theirs:?} {ours:?}");
    }
    ours.code == Some(0)
}

async fn verify(cli: &Cli, arguments: &[&str]) -> Output {
    cli.run(&[&["audit", "verify"], arguments].concat()).await
}
