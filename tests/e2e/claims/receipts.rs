//! What a receipt says, the keys behind it, and `sayso receipt verify`.

use aws_lc_rs::signature::Ed25519KeyPair;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};

use super::approved_refund;
use crate::harness::*;

const JWKS: &str = "/.well-known/jwks.json";

/// A setting with one key for each seed.
fn keys(seeds: &[u8]) -> String {
    let key = |&seed| format!("whsk_{}", BASE64_STANDARD.encode([seed; 32]));
    format!("signing_key = {:?}\n", seeds.iter().map(key).collect::<Vec<_>>())
}

async fn receipt_for(app: &Sayso, request: &Request, call: &str) -> String {
    app.agent().claims(request, call, "worker").await.json(200)["receipt"].text().to_owned()
}

fn part(receipt: &str, index: usize) -> Value {
    let encoded = receipt.split('.').nth(index).expect("three parts");
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(encoded).expect("base64")).expect("JSON")
}

/// The receipt with some claims changed, signed with the key of this seed.
fn rewritten(receipt: &str, changes: Value, seed: u8) -> String {
    let parts = [part(receipt, 0), part(receipt, 1).with(changes)];
    let message = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let key = Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).expect("a key");
    format!("{message}.{}", BASE64_URL_SAFE_NO_PAD.encode(key.sign(message.as_bytes())))
}

#[tokio::test]
async fn a_receipt_names_the_call_and_who_approved_it() {
    let app = Sayso::start_with(&(keys(&[1]) + "public_url = 'https://example.com/sayso/'")).await;
    let request = app.agent().asks(refund().with(json!({"tenant": "acme"}))).await;
    app.api(MIA).approves(&request).await;
    let receipt = receipt_for(&app, &request, "0").await;

    let claims = app.cli("auditor").run(&["receipt", "verify", &receipt]).await.json();

    assert_eq!(claims, part(&receipt, 1));
    claims.assert_has(json!({
        "iss": "https://example.com/sayso", "agent": "support", "tenant": "acme",
        "request": request.id(), "call": "0", "tool": "issue_refund", "via": "person", "by": [MIA],
        "arguments": refund()["calls"][0]["arguments"].to_string(),
        "exp": claims["iat"].as_i64().expect("seconds") + 300,
    }));
    app.log().assert_lacks(&receipt);
}

#[tokio::test]
async fn the_winner_gets_a_fresh_receipt_with_the_calls_own_jti() {
    let app = Sayso::start_with(&keys(&[1])).await;
    let request = app.agent().asks(batch(&["get_order", "get_order"])).await;
    let first = part(&receipt_for(&app, &request, "0").await, 1);

    let later = async || {
        let claims = part(&receipt_for(&app, &request, "0").await, 1);
        Some(claims).filter(|claims| claims["exp"].as_i64() > first["exp"].as_i64())
    };
    let again = eventually("a receipt that lasts longer", later).await;

    again.assert_has(json!({"jti": first["jti"].text(), "iss": "sayso", "via": "policy"}));
    for (request, call) in [(&request, "1"), (&app.agent().asks(lookup()).await, "0")] {
        assert_ne!(part(&receipt_for(&app, request, call).await, 1)["jti"], first["jti"]);
    }
}

#[tokio::test]
async fn arguments_keep_every_digit_and_are_compared_as_json() {
    let app = Sayso::start_with(&keys(&[1])).await;
    let sent = r#"{"z": 18446744073709551617, "a": [{"y": 1.10, "token": "é-unmasked"}, 2]}"#;
    let submission = format!(r#"{{"calls": [{{"tool": "get_order", "arguments": {sent}}}]}}"#);
    let request = app.agent().asks(submission).await;

    let reply = app.agent().claims(&request, "0", "worker").await;

    reply.text.assert_contains(sent);
    let (claimed, cli) = (reply.json(200), app.cli("auditor"));
    let verify = async |args: &str| {
        cli.run(&["receipt", "verify", claimed["receipt"].text(), "--args", args]).await
    };
    let respelt = r#"{"a":[{"token":"\u00e9-unmasked","y":1.10},2],"z":18446744073709551617}"#;
    assert_eq!(verify(respelt).await.json()["arguments"], sent);
    for (from, to) in [("617", "616"), ("1.10", "1.1"), (", 2]", "]"), ("]}", r#"], "b": 1}"#)] {
        verify(&sent.replace(from, to)).await.failure().assert_contains("other arguments");
    }
    verify(r#"{"z": 1, "z": 2}"#).await.failure().assert_contains("twice");
}

#[tokio::test]
async fn verify_names_why_a_receipt_does_not_hold() {
    let app = Sayso::start_with(&keys(&[1])).await;
    let receipt = receipt_for(&app, &approved_refund(&app).await, "0").await;
    let forged = rewritten(&receipt, json!({"tool": "drop_table"}), 2);
    let expired = rewritten(&receipt, json!({"exp": part(&receipt, 1)["iat"]}), 1);
    let cli = app.cli("auditor");
    let verify = async |rest: &[&str]| cli.run(&[&["receipt", "verify"], rest].concat()).await;

    verify(&[&receipt, "--agent", "support", "--tool", "issue_refund"]).await.success();
    for (arguments, cause) in [
        (&[&*forged][..], "signature"),
        (&[&expired], "expired"),
        (&["nonsense"], "not a receipt"),
        (&[], "not a receipt"),
        (&[&receipt, "--agent", "billing"], "--agent"),
        (&[&receipt, "--tenant", "acme"], "--tenant"),
        (&[&receipt, "--tool", "get_order"], "--tool"),
        (&[&receipt, "--jwks", "missing.json"], "missing.json"),
        (&[&receipt, "--jwks", "sayso.toml"], "cannot read a key set"),
    ] {
        let output = verify(arguments).await;
        output.failure().assert_contains(cause);
        assert_eq!(output.stdout, "");
    }
}

#[tokio::test]
async fn a_saved_key_set_verifies_without_the_server() {
    let mut app = Sayso::start_with(&keys(&[1])).await;
    let receipt = receipt_for(&app, &approved_refund(&app).await, "0").await;
    let as_saved = |text: &str| format!("\u{FEFF}{text}\r\n");
    let cli = app.cli("auditor").typing(as_saved(&receipt).leak());
    cli.write("jwks.json", &as_saved(&app.get_without_credentials(JWKS).await.text));
    app.kill().await;

    let claims = cli.run(&["receipt", "verify", "--jwks", "jwks.json"]).await.json();

    assert_eq!(claims["tool"], "issue_refund");
    cli.run(&["receipt", "verify", "-"]).await.failure().assert_contains("cannot get the keys");
}

#[tokio::test]
async fn the_first_key_signs_and_an_old_one_verifies_until_it_is_removed() {
    let mut app = Sayso::start_with(&keys(&[1])).await;
    let request = approved_refund(&app).await;
    let old = receipt_for(&app, &request, "0").await;
    let verify = async |app: &Sayso, receipt: &str| {
        app.cli("auditor").run(&["receipt", "verify", receipt]).await
    };

    app.restart_with(&keys(&[2, 1])).await;
    let new = receipt_for(&app, &request, "0").await;
    let kids = [&new, &old].map(|receipt| json!({"kid": part(receipt, 0)["kid"].text()}));
    app.get_without_credentials(JWKS).await.json(200).assert_has(json!({"keys": kids}));
    verify(&app, &old).await.success();

    app.restart_with(&keys(&[2])).await;
    verify(&app, &new).await.success();
    verify(&app, &old).await.failure().assert_contains("has no key");
}

#[tokio::test]
async fn without_a_signing_key_the_key_set_is_empty() {
    let app = Sayso::start().await;

    assert_eq!(app.get_without_credentials(JWKS).await.json(200), json!({"keys": []}));
    let output = app.cli("auditor").run(&["receipt", "verify", "a.b.c"]).await;
    output.failure().assert_contains("no signing_key");
}

#[tokio::test]
async fn init_writes_a_fresh_signing_key() {
    let written = async || {
        let cli = Cli::in_new_folder();
        cli.run(&["init"]).await.success();
        let config: toml::Table = cli.read("sayso.toml").parse().expect("TOML");
        cli.run(&["check"]).await.success();
        config["signing_key"].clone()
    };

    assert_ne!(written().await, written().await);
}
