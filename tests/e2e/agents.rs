//! Agents registered, rotated and removed through the admin API.

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::future::join_all;

use crate::harness::*;

/// `signing_key`, with a key for each number.
pub fn keys(numbers: &[u8]) -> String {
    let keys = numbers.iter().map(|n| format!("whsk_{}", BASE64_STANDARD.encode([*n; 32])));
    format!("signing_key = {:?}\n", Vec::from_iter(keys))
}

/// Registers the agent `shop`, and returns its secret.
async fn register(app: &Sayso, settings: Value) -> String {
    let reply = app.api("ops").posts("/agents", json!({"name": "shop"}).with(settings)).await;
    reply.json(201)["secret"].text().to_owned()
}

async fn rotate(app: &Sayso, body: Value) -> String {
    app.api("ops").posts("/agents/shop/rotate", body).await.json(200)["secret"].text().to_owned()
}

fn shop(app: &Sayso, secret: &str) -> Agent {
    app.agent_named("shop").signing_with(secret.to_owned())
}

async fn works(app: &Sayso, secret: &str) -> bool {
    let reply = shop(app, secret).submits(lookup()).await;
    assert!(matches!(reply.status, 201 | 401), "{reply:?}");
    reply.status == 201
}

#[tokio::test]
async fn a_registered_agent_is_called_back_and_outlives_a_reload_and_a_restart() {
    let mut app = Sayso::start_with(&keys(&[1])).await;
    let url = format!("{}/shop/{{thread}}", app.resume.url);
    let headers = json!({"Authorization": "Bearer hush-hush"});
    let secret = register(&app, json!({"resume_url": url, "resume_headers": headers})).await;
    let request = shop(&app, &secret).asks(refund().with(json!({"thread": "t1"}))).await;

    app.reload_with("defaults.expires = '1h'").await;
    shop(&app, &secret).reads(&request).await;
    app.restart().await;
    app.api(MIA).approves(&request).await;

    let callback = app.resume.next_try().await;
    assert!(callback.is_signed_with(&secret));
    assert_eq!(callback.path, "/shop/t1");
    assert_eq!(callback.headers["authorization"], "Bearer hush-hush");
    let listed = Value::from(app.api("auditor").lists("/agents?limit=1").await);
    listed.assert_has(json!([
        {"name": "billing", "source": "file", "callback": false},
        {"name": "shop", "source": "api", "callback": true, "disabled": null},
        {"name": "support", "source": "file"},
    ]));
    let audit = Value::from(app.api("auditor").lists("/audit").await);
    for hidden in [&secret, "hush-hush"] {
        format!("{listed}{audit}{}", app.log()).assert_lacks(hidden);
    }
}

#[tokio::test]
async fn the_database_alone_yields_no_secret() {
    let mut app = Sayso::start_with(&format!("database = 'sqlite:own.db'\n{}", keys(&[1]))).await;
    let url = format!("{}/hush-hush", app.resume.url);
    let settings = json!({"resume_url": url, "resume_headers": {"X-Key": "hush-hush"}});
    let secret = register(&app, settings).await;
    app.terminate().await;

    let backup = std::fs::read(app.cli("ops").path("own.db")).expect("the database file");
    let holds = |part: &[u8]| backup.windows(part.len()).any(|window| window == part);
    let encoded = secret.trim_start_matches("whsec_");
    assert!(holds(b"shop"));
    for hidden in [&BASE64_STANDARD.decode(encoded).expect("base64")[..], b"hush-hush"] {
        assert!(!holds(hidden) && !holds(hex::encode(hidden).as_bytes()));
    }
    assert!(!holds(encoded.as_bytes()));

    app.restart_with(&keys(&[2])).await;
    assert!(!works(&app, &secret).await);
    app.log().assert_contains("is not in signing_key");
    app.api("ops").lists("/agents").await[1]["disabled"].text().assert_contains("signing_key");
    app.cli("ops").run(&["agents", "remove", "shop"]).await.success();
}

#[tokio::test]
async fn a_registration_passes_the_checks_of_the_file_and_refers_to_nothing_on_the_server() {
    let app = Sayso::start_with(&keys(&[1])).await;
    let header = |value| json!({"resume_url": app.resume.url, "resume_headers": {"X-Key": value}});

    for (settings, cause) in [
        (json!({"name": "a/b"}), "name: an agent's name"),
        (json!({"resume_url": "https://{tenant}.example/"}), "resume_url: a placeholder"),
        (json!({"channel": "nowhere"}), "channel: there is no channel"),
        (json!({"viewers": ["nobody"]}), "viewers: there is no group"),
        (json!({"resume_timeout": "5s"}), "no effect without resume_url"),
        (json!({"chanel": "x"}), "unknown key"),
        (json!({"secret": secret_of("mine")}), "sayso makes"),
        (json!({"channel": "x".repeat(20_000)}), "over the limit"),
        (header(json!({"env": "TMPDIR"})), "only sayso.toml may name"),
        (header(json!({"file": "sayso.toml"})), "only sayso.toml may name"),
    ] {
        let reply = app.api("ops").posts("/agents", json!({"name": "shop"}).with(settings)).await;
        reply.problem(422)["detail"].text().assert_contains(cause);
    }
    app.api("auditor").posts("/agents", json!({"name": "shop"})).await.problem(403);
    assert_eq!(app.api("ops").lists("/agents").await.len(), 2);
}

#[tokio::test]
async fn registering_needs_a_signing_key() {
    let app = Sayso::start().await;
    app.cli("ops").run(&["agents", "add", "shop"]).await.failure().assert_contains("signing_key");
}

#[tokio::test]
async fn a_name_belongs_to_one_agent_in_any_letter_case() {
    let app = Sayso::start_with(&keys(&[1])).await;
    let ops = app.api("ops");

    let names = ["shop", "Shop", "SHOP", "shop", "support", "Support"];
    let replies = join_all(names.map(|name| ops.posts("/agents", json!({"name": name})))).await;

    let mut statuses = Vec::from_iter(replies.iter().map(|reply| reply.status));
    statuses[..4].sort();
    assert_eq!(statuses, [201, 409, 409, 409, 409, 409]);
    for verb in ["rotate", "remove"] {
        let cli = app.cli("ops");
        cli.run(&["agents", verb, "support"]).await.failure().assert_contains("agent_in_file");
        cli.run(&["agents", verb, "nobody"]).await.failure().assert_contains("not_found");
    }
    app.refuses_to_reload_with("[agents.shop]").await.assert_contains("of the same name");
    assert_eq!(ops.lists("/audit?event=configured").await.len(), 2);
}

#[tokio::test]
async fn the_old_secret_works_until_the_overlap_ends() {
    let app = Sayso::start_with(&keys(&[1])).await;
    let first = register(&app, json!({})).await;

    let second = rotate(&app, json!({})).await;
    assert!(works(&app, &first).await && works(&app, &second).await);
    let third = rotate(&app, json!({"overlap": "0s"})).await;
    assert!(!works(&app, &first).await && !works(&app, &second).await);

    let reply = app.api("ops").posts("/agents/shop/rotate", json!({"overlap": "12h"})).await;
    assert_eq!(reply.headers["cache-control"], "no-store");
    let fourth = reply.json(200);
    assert!(works(&app, &third).await);
    app.advance_past(fourth["agent"]["overlap_ends_at"].time()).await;
    assert!(!works(&app, &third).await && works(&app, fourth["secret"].text()).await);
    app.api("ops").posts("/agents/shop/rotate", json!({"overlap": "31d"})).await.problem(422);
}

#[tokio::test]
async fn a_signing_key_can_be_dropped_once_its_agents_are_rotated() {
    let mut app = Sayso::start_with(&keys(&[1])).await;
    let old = register(&app, json!({"resume_url": app.resume.url})).await;

    app.reload_with(&keys(&[2, 1])).await;
    app.refuses_to_reload_with(&keys(&[2])).await.assert_contains("shop would stop working");
    assert!(works(&app, &old).await);
    let new = rotate(&app, json!({})).await;
    app.reload_with(&keys(&[2])).await;

    assert!(works(&app, &new).await && !works(&app, &old).await);
    app.api("ops").lists("/agents").await[1].assert_has(json!({"callback": true}));
}

#[tokio::test]
async fn a_change_that_another_replica_made_is_picked_up() {
    let app = Sayso::start_with(&keys(&[1])).await;
    let secret = register(&app, json!({})).await;

    app.database.execute("DELETE FROM agents").await.expect("a deleted row");

    eventually("the removal", async || (!works(&app, &secret).await).then_some(())).await;
}

#[tokio::test]
async fn the_command_line_adds_rotates_and_removes_on_the_record() {
    let mut app = Sayso::start_with(&keys(&[1])).await;
    let cli = app.cli("ops");
    cli.write("shop.toml", "\u{FEFF}resume_timeout = '5s'\r\n");

    let add = ["agents", "add", "shop", "--resume-url", &app.resume.url, "--settings", "shop.toml"];
    let first = cli.run(&add).await.stdout;
    assert!(works(&app, first.trim()).await);
    let rotated = cli.run(&["agents", "rotate", "shop", "--overlap", "1h", "--json"]).await.json();
    cli.run(&["agents"]).await.success().assert_contains("the old secret works until");
    cli.run(&["agents", "remove", "shop"]).await.success();

    assert!(!works(&app, first.trim()).await && !works(&app, rotated["secret"].text()).await);
    app.restart().await;
    let row = |change| {
        let agent = json!({"settings": {"resume_timeout": "5s"}});
        json!({"agent": "shop", "actor": "token:ops", "detail": {"change": change, "agent": agent}})
    };
    Value::from(app.api("auditor").lists("/audit?event=configured").await)
        .assert_has(json!([{"agent": null}, row("registered"), row("rotated"), row("removed")]));
    app.verify_audit().await.assert_has(json!({"ok": true}));
}
