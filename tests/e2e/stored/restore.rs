//! A restored database closes all that was open in it. On PostgreSQL these run `pg_dump`.

use futures_util::future::join_all;
use tokio::process::Command;

use super::*;

const GRANTS: &str = "defaults.grants = ['always']";
const WHY: &str = "restored from a backup";

fn is_on_postgres(app: &Sayso) -> bool {
    app.database.url.starts_with("postgres")
}

async fn run_tool(app: &Sayso, tool: &str, options: &[&str]) {
    let mut command = Command::new(tool);
    command.args(["--dbname", &app.database.url]).args(options);
    let output = command.current_dir(app.cli("ops").path("")).output().await.expect(tool);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

async fn back_up(app: &Sayso) {
    if is_on_postgres(app) {
        run_tool(app, "pg_dump", &["--format", "custom", "--file", "backup"]).await;
    } else {
        app.cli("ops").run(&["backup", "backup"]).await.success();
    }
}

async fn load_dump(app: &Sayso) {
    run_tool(app, "pg_restore", &["--clean", "--single-transaction", "backup"]).await;
}

/// Stops the server, and leaves it stopped.
async fn put_backup_in_place(app: &mut Sayso) {
    app.kill().await;
    if is_on_postgres(app) {
        return load_dump(app).await;
    }
    let cli = app.cli("ops");
    for side_file in ["sayso.db-wal", "sayso.db-shm"] {
        fs::remove_file(cli.path(side_file)).ok();
    }
    fs::copy(cli.path("backup"), cli.path("sayso.db")).expect("a copy");
}

async fn restore(app: &mut Sayso) {
    put_backup_in_place(app).await;
    app.restart().await;
}

async fn restores(app: &Sayso) -> Value {
    app.api("auditor").lists("/audit?event=restored").await.into()
}

async fn give_grant(app: &Sayso) -> Request {
    let request = app.agent_named("billing").asks(batch(&["restart"])).await;
    let grant = json!({"decisions": {"0": {"action": "approve", "grant": "always"}}});
    app.api(MIA).decides(&request, grant).await.json(200);
    request
}

on_every_platform!(a_call_that_waited_in_the_backup_is_cancelled_and_everyone_is_told);

async fn a_call_that_waited_in_the_backup_is_cancelled_and_everyone_is_told(chat: Chat) {
    let mut app = Sayso::in_chat(&chat, "").await;
    let request = app.agent().awaits(&app.agent().asks(refund()).await, "notice", "posted").await;
    let card = chat.next_card().await;
    back_up(&app).await;
    app.api(MIA).rejects(&request).await;
    let rejection = app.resume.next_try().await;
    card.settled().await;

    restore(&mut app).await;

    let callback = app.resume.next_try().await;
    assert_ne!(callback.id(), rejection.id());
    let told = callback.request();
    told.only_call().assert_has(json!({"status": "cancelled", "via": "restore"}));
    told.only_call()["message"].text().assert_contains(WHY);
    told.only_call()["message"].text().assert_lacks("was not run");
    let redrawn = card.once("the reason", |page| page.text.contains(WHY)).await;
    assert!(!redrawn.offers("Approve"));
    app.api(MIA).tries_to_approve(&request).await.problem(409);
    let page = app.console(MIA).await.reads(&format!("/requests/{}", request.id())).await;
    page.assert_contains("Cancelled because the database was restored from a backup");
    restores(&app).await.assert_has(json!([{"detail": {"noticed_by": "sayso"}}]));
    assert_eq!(app.verify_audit().await["ok"], true);
}

#[tokio::test]
async fn no_approval_in_the_backup_can_be_claimed() {
    let mut app = Sayso::start().await;
    let (billing, mia) = (app.agent_named("billing"), app.api(MIA));
    let approved = mia.approves(&billing.asks(refund()).await).await;
    let allowed = billing.asks(lookup()).await;
    let partly = mia.approves_call(&billing.asks(batch(&["send", "post"])).await, "0").await;
    let claimed = mia.approves(&billing.asks(refund()).await).await;
    billing.claims(&claimed, "0", "worker").await.json(200);
    let rejected = mia.rejects(&billing.asks(refund()).await).await;
    back_up(&app).await;
    billing.claims(&approved, "0", "worker").await.json(200);

    restore(&mut app).await;

    let billing = app.agent_named("billing");
    for request in [&approved, &allowed, &partly, &claimed] {
        let refusal = billing.claims(request, "0", "worker").await;
        refusal.text.assert_contains(WHY);
        refusal.problem(409);
    }
    assert_eq!(app.statuses(&approved).await, ["withdrawn"]);
    assert_eq!(app.statuses(&partly).await, ["withdrawn", "cancelled"]);
    let withdrawal = json!([{"via": "restore", "detail": {"cause": "restored"}}]);
    app.audited(&approved, "withdrawn").await.assert_has(withdrawal);
    assert_eq!(app.history(&rejected).await, ["requested", "rejected"]);
    let outcome = json!({"call": "0", "status": "succeeded"});
    assert_eq!(billing.reports(&claimed, outcome).await.status, 204);
}

#[tokio::test]
async fn an_owed_approval_is_replaced_and_a_delivered_one_gets_no_second_callback() {
    let mut app = Sayso::start().await;
    let delivered = app.agent().asks(lookup()).await;
    app.agent().awaits(&delivered, "delivery", "delivered").await;
    app.resume.answers_from_now_on(Answer::Status(410));
    let failed = app.agent().asks(lookup()).await;
    app.agent().awaits(&failed, "delivery", "failed").await;
    app.resume.answers_from_now_on(Answer::Status(503));
    let owed = app.agent().asks(lookup()).await;
    // A server that is killed in the middle of a try would hold up the next for a whole lease.
    app.terminate().await;
    back_up(&app).await;
    put_backup_in_place(&mut app).await;
    app.resume.answers_from_now_on(Answer::Status(200));
    let before = app.resume.tries().len();

    app.restart().await;

    for request in [&failed, &owed] {
        app.agent().awaits(request, "delivery", "delivered").await;
    }
    let tries = app.resume.tries().split_off(before);
    assert_eq!(tries.len(), 2);
    for callback in tries {
        assert_eq!(callback.request().statuses(), ["withdrawn"]);
    }
    app.agent().claims(&delivered, "0", "worker").await.problem(409);
    let delivery = &app.agent().reads(&delivered).await["delivery"];
    assert_eq!(delivery["status"], "delivered");
}

#[tokio::test]
async fn grants_sessions_and_links_are_void_and_new_ones_outlast_a_restart() {
    let mut app = Sayso::start_with(GRANTS).await;
    let granting = give_grant(&app).await;
    let browser = app.console(MIA).await;
    let old_link = app.sign_in_link(ADA).await;
    back_up(&app).await;

    put_backup_in_place(&mut app).await;
    let new_link = app.sign_in_link(ADA).await;
    app.restart().await;

    assert_eq!(browser.moved_to(app.url()).gets("/").await.status, 303);
    let refused = Browser::signed_out(app.url()).posts(link_path(&old_link), &[]).await;
    assert!(!refused.headers.contains_key("set-cookie"));
    let browser = Browser::signed_out(app.url()).follows_link(&new_link).await;
    app.audited(&granting, "revoked").await.assert_has(json!([{"via": "restore"}]));
    let waiting = app.agent_named("billing").asks(batch(&["restart"])).await;
    assert_eq!(waiting.statuses(), ["pending"]);

    give_grant(&app).await;
    app.restart().await;
    assert_eq!(app.statuses(&waiting).await, ["pending"]);
    assert_eq!(app.api("auditor").lists("/grants").await.len(), 1);
    browser.moved_to(app.url()).reads("/").await;
    assert_eq!(restores(&app).await.items().len(), 1);
}

#[tokio::test]
async fn a_call_whose_deadline_has_passed_is_not_said_to_have_gone_unanswered() {
    let mut app = Sayso::start().await;
    let request = app.agent().asks(refund().with(json!({"expires_in": 3600}))).await;
    app.kill().await;
    back_up(&app).await;
    app.advance_past(request["expires_at"].time()).await;

    restore(&mut app).await;

    app.resume.hears().await.only_call().assert_has(json!({"via": "restore"}));
}

#[tokio::test]
async fn an_unread_approval_that_has_lapsed_is_not_said_to_have_gone_unreceived() {
    let mut app = Sayso::start_with("defaults.valid_for = '2h'").await;
    let request = app.api(MIA).approves(&app.agent_named("billing").asks(refund()).await).await;
    app.kill().await;
    back_up(&app).await;
    app.advance_past(request["valid_until"].time()).await;

    restore(&mut app).await;

    let read = app.agent_named("billing").reads(&request).await;
    assert_eq!(read.statuses(), ["withdrawn"]);
    read.only_call()["message"].text().assert_contains(WHY);
}

#[tokio::test]
async fn a_closing_that_stops_half_way_serves_nothing_and_the_next_starts_finish_it() {
    let mut app = Sayso::start().await;
    let billing = app.agent_named("billing");
    let requests = join_all((0..100).map(|_| billing.asks(refund()))).await;
    let last = requests.iter().map(Request::id).max().expect("an id");
    back_up(&app).await;
    put_backup_in_place(&mut app).await;
    let damage = format!("UPDATE requests SET record = '!' || record WHERE id = '{last}'");
    app.database.execute(&damage).await.expect("a change");

    let printed = app.cli("ops").run(&["serve"]).await.failure();

    printed.assert_contains(&format!("cannot close {last}"));
    printed.assert_lacks("is listening");
    let repair = format!("UPDATE requests SET record = substr(record, 2) WHERE id = '{last}'");
    app.database.execute(&repair).await.expect("a change");
    let shared = format!("database = '{}'", app.database.url);
    let count = if is_on_postgres(&app) { 3 } else { 1 };
    let start_and_ask = async || {
        let replica = Sayso::start_with(&shared).await;
        let request = replica.agent_named("billing").asks(refund()).await;
        (replica, request)
    };
    let replicas = join_all((0..count).map(|_| start_and_ask())).await;
    for (replica, request) in &replicas {
        assert_eq!(replica.statuses(request).await, ["pending"]);
        assert_eq!(replica.api("auditor").lists("/audit?event=cancelled").await.len(), 100);
        assert_eq!(restores(replica).await.items().len(), 1);
    }
}

#[tokio::test]
async fn a_moved_or_vacuumed_database_stays_open_until_an_operator_says_that_it_was_restored() {
    let mut app = Sayso::start_with(GRANTS).await;
    let cli = app.cli("ops");
    let request = app.agent().asks(refund()).await;
    give_grant(&app).await;
    back_up(&app).await;
    if is_on_postgres(&app) {
        app.database.execute("VACUUM (FULL, FREEZE)").await.expect("a vacuum");
        app.restart().await;
    } else {
        cli.run(&["restored"]).await.failure().assert_contains("stop the server first");
        app.terminate().await;
        app.database.execute("VACUUM").await.expect("a vacuum");
        fs::rename(cli.path("sayso.db"), cli.path("moved.db")).expect("a moved file");
        cli.run(&["restored"]).await.failure().assert_contains("there is no database at");
        app.restart_with("database = 'sqlite:moved.db'").await;
    }
    assert_eq!(app.statuses(&request).await, ["pending"]);
    assert_eq!(restores(&app).await, json!([]));
    app.terminate().await;

    let printed = cli.run(&["restored"]).await.success();

    printed.assert_contains("Requests closed: 2. Grants revoked: 1.");
    app.restart().await;
    assert_eq!(app.resume.hears().await.statuses(), ["cancelled"]);
    restores(&app).await.assert_has(json!([{"detail": {"noticed_by": "operator"}}]));
}

#[tokio::test]
async fn reading_a_backup_closes_nothing_and_a_copy_of_it_is_still_a_backup() {
    let mut app = Sayso::start_with(ON_SQLITE).await;
    let cli = app.cli("ops");
    let request = app.agent().asks(refund()).await;
    cli.run(&["backup", "first.db"]).await.success();
    cli.write("first.toml", &cli.read("sayso.toml").replace("sayso.db", "first.db"));
    let before = bytes(&cli, "first.db");

    cli.run(&["policy", "replay", "--config", "first.toml"]).await.success();
    cli.run(&["doctor", "--config", "first.toml"]).await;
    cli.run(&["backup", "second.db", "--config", "first.toml"]).await.success();
    let mut copies = vec!["sqlite:second.db".to_owned()];
    if let Some(url) = empty_postgres(&app) {
        cli.run(&["copy-database", "--config", "first.toml", "--to", &url]).await.success();
        copies.push(url);
    }

    assert!(bytes(&cli, "first.db") == before);
    for copy in copies {
        app.restart_with(&format!("database = '{copy}'")).await;
        assert_eq!(app.statuses(&request).await, ["cancelled"]);
    }
}

#[tokio::test]
async fn a_dump_that_is_loaded_under_a_running_server_is_noticed() {
    let app = Sayso::start().await;
    if !is_on_postgres(&app) {
        return;
    }
    app.agent().asks(refund()).await;
    back_up(&app).await;

    load_dump(&app).await;

    app.resume.hears().await.only_call().assert_has(json!({"via": "restore"}));
}
