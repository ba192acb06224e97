//! What the release `efe0c88` stored keeps to today's masking and audiences.

use super::*;
use crate::stand_in::slack::Slack;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/databases/efe0c88");
const SECRET: &str = "madeUp4f9c2b7e1d";

/// That release masked no secret inside text, so it stored such a command as it came.
const PLANT: &str = r#"
    UPDATE requests SET record = replace(record, '"order":4192', '"run":"API_TOKEN=madeUp4f9c2b7e1d ./x"');
    UPDATE payloads SET content = replace(content, '"order":4192', '"run":"API_TOKEN=madeUp4f9c2b7e1d ./x"');
    UPDATE grants SET record = json_set(record, '$.arguments.json', json('{"run":"API_TOKEN=madeUp4f9c2b7e1d ./x"}'));
"#;

fn stored(kind: &str) -> Request {
    let contents = fs::read(format!("{FIXTURE}.json")).expect("what it holds");
    Request(serde_json::from_slice::<Value>(&contents).expect("JSON")["requests"][kind].clone())
}

async fn upgrade(app: &mut Sayso, changes: &str) {
    let cli = app.cli("ops");
    app.kill().await;
    fs::copy(format!("{FIXTURE}.db"), cli.path("old.db")).expect("a copy");
    alter(&cli, "old.db", PLANT);
    app.restart_with(&format!("database = 'sqlite:old.db'\n{changes}")).await;
}

#[tokio::test]
async fn a_secret_in_an_older_request_or_grant_is_in_nothing_new() {
    let slack = Slack::start().await;
    slack.holds_earlier_messages("C0APPROVALS", 5);
    let chat = slack.chat();
    let mut app = Sayso::in_chat(&chat, ON_SQLITE).await;
    let secret = secret_of("pager");
    let channel =
        format!("channels.pager.webhook = {{ url = '$RESUME/pager', secret = '{secret}' }}");
    upgrade(&mut app, &format!("{channel}\ndefaults.channel = 'pager'")).await;
    let ops = app.api("ops");
    let pending = stored("pending");
    let mut text = ops.gets("/requests").await.text + &ops.gets("/grants").await.text;
    text += &app.console(ADA).await.reads("/").await;

    text += &app.api(ADA).approves(&pending).await.to_string();
    let grant = ops.lists("/grants").await.remove(0);
    app.cli("ops").run(&["grants", "revoke", grant["id"].text()]).await.success();

    app.audited(&pending, "approved").await.to_string().assert_contains("API_TOKEN=[hidden] ./x");
    let log = app.api("auditor").gets("/audit?limit=1000").await.text;
    log.assert_contains("revoked");
    let callback = eventually("the callback", async || {
        let mut tries = app.resume.tries().into_iter();
        tries.find(|it| it.path != "/pager" && it.body.contains(pending.id()))
    });
    callback.await.body.assert_contains(SECRET);
    a_quiet_moment().await;
    text.extend(app.resume.tries().into_iter().filter(|it| it.path == "/pager").map(|it| it.body));
    format!("{text}{log}{:?}", chat.messages()).assert_lacks(SECRET);
}

#[tokio::test]
async fn older_rows_can_be_erased_and_keep_their_hashes() {
    let mut app = Sayso::start_with(ON_SQLITE).await;
    upgrade(&mut app, "").await;
    let (ops, rejected) = (app.api("ops"), stored("rejected"));
    let before = app.audited(&rejected, "requested").await;
    assert!(ops.lists("/audit?event=erased").await.is_empty());

    ops.posts("/erasures", json!({"matching": "4192", "reason": "Ticket 7"})).await.json(200);

    let after = app.audited(&rejected, "requested").await;
    assert_eq!(before[0]["detail"]["arguments"]["order"], 4192);
    assert_eq!(
        (&after[0]["detail"]["arguments"], &after[0]["hash"]),
        (&json!({}), &before[0]["hash"])
    );
    assert_eq!(app.verify_audit().await["ok"], true);
}

#[tokio::test]
async fn older_requests_are_in_the_inbox_and_in_searches_without_their_secrets() {
    let mut app = Sayso::start_with(ON_SQLITE).await;
    upgrade(&mut app, "").await;
    let ops = app.api("ops");

    app.console(ADA).await.reads("/").await.assert_contains(stored("pending").id());
    ops.gets("/requests?q=api_token").await.text.assert_contains(stored("pending").id());
    ops.gets("/requests?outcome=rejected").await.text.assert_contains(stored("rejected").id());
    assert_eq!(ops.lists(&format!("/requests?q={SECRET}")).await, [Value::Null; 0]);
}

#[tokio::test]
async fn an_older_denied_call_stays_hidden_once_its_rules_are_removed() {
    let mut app = Sayso::start_with(ON_SQLITE).await;
    let rule = format!("name = 'x', tools = ['drop_*'], when = 'true', viewers = ['{ADA}']");
    upgrade(&mut app, &format!("rules = [{{ {rule}, verdict = 'ask' }}]")).await;

    app.restart_with("rules = []").await;

    let path = format!("/requests/{}", stored("erased").id());
    app.api(MIA).gets(&path).await.problem(403);
    app.api(ADA).gets(&path).await.json(200);
}

#[tokio::test]
async fn an_older_rejection_or_grant_is_not_read_as_a_vote() {
    let mut app = Sayso::start_with(ON_SQLITE).await;
    upgrade(&mut app, "").await;
    let console = app.console(ADA).await;

    let vote = format!("{MIA} approved");
    console.reads_words_of(&stored("granting")).await.assert_contains(&vote);
    console.reads_words_of(&stored("granted")).await.assert_lacks(&vote);
    console.reads_words_of(&stored("rejected")).await.assert_lacks(&vote);
}

/// Two card updates, due when their request was made and 365 days before, in a lane that is paused
/// so that they stay queued. Also one notice with an error and one without.
const PLANT_JOBS_AND_NOTICES: &str = r#"
    INSERT INTO lanes (name, blocked_until) VALUES ('paused', 9000000000000000);
    WITH first AS (SELECT request, at FROM audit WHERE request IS NOT NULL ORDER BY seq LIMIT 1),
         planted (id, early) AS (VALUES ('on time', 0), ('backdated', 365 * 86400000000))
    INSERT INTO jobs (id, request, task, lane, party, due_at)
    SELECT id, request, '{"update_card":{"platform":"slack","address":"C1"}}', 'paused', 'chat', at - early
    FROM first, planted;
    INSERT INTO notices VALUES ('fine', 'slack:C1', '{"error":null}'), ('failing', 'slack:C1', '{"error":"down"}');
"#;

#[tokio::test]
async fn older_jobs_keep_their_place_and_older_notices_their_errors() {
    let mut app = Sayso::start_with(ON_SQLITE).await;
    let cli = app.cli("ops");
    app.kill().await;
    fs::copy(format!("{FIXTURE}.db"), cli.path("old.db")).expect("a copy");
    alter(&cli, "old.db", PLANT_JOBS_AND_NOTICES);

    let tables = if let Some(url) = empty_postgres(&app) {
        cli.write("old.toml", &cli.read("sayso.toml").replace("sayso.db", "old.db"));
        cli.run(&["copy-database", "--config", "old.toml", "--to", &url]).await.success();
        postgres_tables(&url).await
    } else {
        app.restart_with("database = 'sqlite:old.db'").await;
        app.kill().await;
        sqlite_tables(&cli, "old.db")
    };

    let row = |table: &str, column: &str, value: &str| {
        let mut rows =
            tables[table].iter().map(|row| serde_json::from_str::<Value>(row).expect("JSON"));
        rows.find(|row| row[column] == value).expect("the planted row")
    };
    let on_time = row("jobs", "id", "on time");
    assert_eq!(on_time["priority"], 0);
    row("jobs", "id", "backdated").assert_has(json!({"priority": 1, "due_at": on_time["due_at"]}));
    assert_eq!(row("notices", "request", "fine")["has_error"], 0);
    assert_eq!(row("notices", "request", "failing")["has_error"], 1);
}
