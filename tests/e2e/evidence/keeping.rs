//! `keep` and `archive`.

use std::fs;

use super::*;

async fn start(more: &str) -> Sayso {
    Sayso::start_with(&format!("{}audit.keep = '1h'\n{more}", signing_key("key"))).await
}

fn denied(text: &str) -> Value {
    call("drop_table", json!({"name": text, "why": "x".repeat(5000)}))
}

async fn deletion(app: &Sayso, request: &Request) {
    let path = format!("/requests/{}", request.id());
    let is_gone = async || (app.api("auditor").gets(&path).await.status == 404).then_some(());
    app.fast_forward(seconds(2), eventually("the deletion", is_gone)).await;
}

#[tokio::test]
async fn old_rows_are_archived_and_deleted_and_the_rest_verifies_from_a_signed_start() {
    let app = start("audit.archive = 'archive/'").await;
    let billing = app.agent_named("billing");
    let waiting = billing.asks(refund()).await;
    billing.asks(denied("erased-name")).await;
    let old = Request(billing.submits_with_key("k", denied("old-name")).await.json(201));
    app.advance(minutes(40)).await;
    let young = billing.asks(denied("young-name")).await;
    let order = json!({"matching": "erased-name", "reason": "Ticket 7"});
    app.api("ops").posts("/erasures", order).await.json(200);

    app.advance(minutes(21)).await;
    deletion(&app, &old).await;

    assert_eq!(app.database.tables_holding(old.id()).await, [""; 0]);
    assert_eq!(
        billing.submits_with_key("k", denied("old-name")).await.problem(409)["code"],
        "key_reused"
    );
    assert_eq!(app.history(&young).await, ["requested", "rejected"]);
    app.api(MIA).approves(&waiting).await;
    assert!(!app.api("auditor").lists("/audit?event=configured").await.is_empty());
    let report = verify(&app.cli("auditor"), &[]).await.success();
    report.assert_contains("retention deleted the rows before 7");
    let files = fs::read_dir(app.cli("ops").path("archive")).unwrap();
    let files = std::collections::BTreeSet::from_iter(files.map(|file| file.unwrap().path()));
    let archive = String::from_iter(files.iter().map(|file| fs::read_to_string(file).unwrap()));
    archive.assert_contains("old-name");
    assert!(verifies(&archive).await);
    assert!(verifies(&(archive + &export(&app, &[]).await)).await);

    app.database.execute("DELETE FROM audit WHERE seq = 7").await.unwrap_err();
    app.database.tamper("DELETE FROM audit WHERE seq = 7").await;
    app.verify_audit()
        .await
        .assert_has(json!({"ok": false, "first_bad_seq": 7, "flaw": "removed"}));
}

#[tokio::test]
async fn nothing_is_deleted_that_is_broken_unarchived_or_unstreamed() {
    for (more, tampering, cause) in [
        ("", "UPDATE audit SET actor = 'x' WHERE seq = 2", "broken at row 2"),
        ("audit.archive = 'sayso.toml/archive'", "", "cannot archive"),
        ("audit.stream.url = '$RESUME/logs'", "", "could not stream"),
    ] {
        let mut app = start("").await;
        app.resume.answers_from_now_on(Answer::Status(503));
        let request = app.agent_named("billing").asks(denied("name")).await;
        app.kill().await;
        app.database.tamper(tampering).await;
        app.advance(hours(2)).await;

        app.restart_with(more).await;

        eventually("a warning", async || app.log().contains(cause).then_some(())).await;
        a_quiet_moment().await;
        assert_eq!(app.history(&request).await, ["requested", "rejected"], "{cause}");
    }
}

#[tokio::test]
async fn the_start_outlasts_a_rotation_and_no_other_key_vouches_for_it() {
    let mut app = start("").await;
    let request = app.agent_named("billing").asks(denied("name")).await;
    app.advance(minutes(62)).await;
    deletion(&app, &request).await;
    let [old, new] = ["key", "new"].map(|name| secret_of(name).replace("whsec_", "whsk_"));

    app.restart_with(&signing_key("new")).await;
    app.verify_audit().await.assert_has(json!({"ok": false, "flaw": "unsigned"}));
    app.restart_with(&format!("signing_key = ['{new}', '{old}']")).await;
    let is_signed =
        async || (app.api("auditor").lists("/audit?event=pruned").await.len() == 2).then_some(());
    eventually("a new signature", is_signed).await;
    app.restart_with(&signing_key("new")).await;

    assert_eq!(app.verify_audit().await["ok"], true);
}

#[tokio::test]
async fn the_file_gives_its_space_back() {
    let app = start("").await;
    if !app.database.url.starts_with("sqlite") {
        return;
    }
    let size = |name| app.cli("ops").path(name).metadata().unwrap().len();
    let pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    let empty = open_sqlite(&app.cli("ops").path("sayso.db"))
        .query_one(pages, [], |row| row.get::<_, u32>(0))
        .map(u64::from)
        .unwrap();
    let mut last = None;
    for _ in 0..8 {
        last = Some(app.agent_named("billing").asks(denied(&"y".repeat(200_000))).await);
    }
    assert!(size("sayso.db") + size("sayso.db-wal") > empty + 1_600_000);

    app.advance(minutes(62)).await;
    deletion(&app, &last.unwrap()).await;

    let is_small =
        async || (size("sayso.db") + size("sayso.db-wal") < empty + 100_000).then_some(());
    eventually("a smaller file", is_small).await;
}

#[tokio::test]
async fn a_slow_backup_holds_up_neither_writes_nor_an_erasure() {
    let app = Sayso::start_with("database = 'sqlite:sayso.db'").await;
    app.agent_named("billing").asks(denied("old-name")).await;
    let backup = open_sqlite(&app.cli("ops").path("sayso.db"));
    backup.execute_batch("BEGIN; SELECT count(*) FROM audit").unwrap();

    let order = json!({"matching": "old-name", "reason": "Ticket 7"});
    let report = app.api("ops").posts("/erasures", order).await.json(200);

    report["beyond"].to_string().assert_contains("old pages");
    app.agent().asks(lookup()).await;
    backup.execute_batch("COMMIT").unwrap();
    eventually("a clean file", async || (!app.stores("old-name").await).then_some(())).await;
}
