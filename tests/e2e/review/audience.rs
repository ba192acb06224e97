//! A call is seen only by its audience, whatever its verdict, and call by call within a batch.

mod history;
mod property;

use super::*;

on_every_platform![
    viewers_keep_text_from_the_channel_unless_private_is_false,
    viewers_that_are_added_redraw_the_card_of_a_waiting_call,
    a_new_rule_with_a_condition_redraws_the_card_of_a_waiting_call,
    removing_a_rule_exposes_nothing_of_its_waiting_call,
    each_channel_gets_and_decides_only_its_own_calls,
    a_shared_card_hides_only_the_private_call,
    a_stop_is_offered_only_to_those_who_may_reject_every_waiting_call,
];

const CHANNELS: &str = "channels.hr = {}\ndefaults.channel = 'approvals'";
const FOR_SECURITY: &str = "viewers = ['security']";

/// The staff, and a rule for changes of address with these keys. Other calls ask an operator.
fn addresses(keys: &str) -> String {
    format!("{STAFF}\n[[rules]]\nname = 'addresses'\ntools = ['zebra_*']\nverdict = 'ask'\n{keys}")
}

/// Every text that the agent wrote in this submission holds the word zebra.
fn address_change() -> Value {
    json!({"id": "zebra-id", "tool": "zebra_move", "arguments": {"to": "zebra"}, "reason": "zebra"})
}

fn alone() -> Value {
    json!({"calls": [address_change()]})
}

/// The refund comes second, so that a reader who sees only it must still name it rightly.
fn mixed() -> Value {
    let refund = json!({"id": "r", "tool": "issue_refund", "arguments": {"order": "giraffe"}});
    json!({"summary": "zebra", "thread": "zebra", "run": "zebra", "calls": [address_change(), refund]})
}

/// All that the admin API and the console give this person.
async fn readable(app: &Sayso, console: &Browser, person: &str, requests: &[&Request]) -> String {
    let mut text = String::new();
    let lists = ["/requests", "/audit", "/audit?format=csv", "/audit?format=jsonl", "/grants"];
    for path in lists.into_iter().chain(["/deliveries", "/stats"]) {
        let reply = app.api(person).gets(path).await;
        assert_eq!(reply.status, 200, "{path}: {}", reply.text);
        // The policy's own record names its tools by pattern.
        text += &reply.text.replace("zebra_*", "");
    }
    for path in ["/", "/requests", "/audit", "/grants", "/deliveries", "/insights"] {
        text += &console.reads(path).await.replace("zebra_*", "");
    }
    for request in requests {
        let path = format!("/requests/{}", request.id());
        text += &app.api(person).gets(&path).await.text;
        text += &console.gets(&path).await.text;
    }
    text
}

async fn read_by(app: &Sayso, person: &str, requests: &[&Request]) -> String {
    readable(app, &app.console(person).await, person, requests).await
}

/// The cards in `hr` and in `approvals`.
async fn both_cards(chat: &Chat) -> (Card, Card) {
    let first = chat.next_card().await;
    let second = chat.next_card().await;
    if first.posted.channel == "hr" { (first, second) } else { (second, first) }
}

#[tokio::test]
async fn a_call_that_a_rule_or_the_schema_denies_is_still_only_for_its_viewers() {
    let mut app = Sayso::start_with(&addresses(&format!(
        "{FOR_SECURITY}\n[[rules]]\nname = 'no'\ntools = ['*_move']\nverdict = 'deny'"
    )))
    .await;
    app.cli("ops").write("schema.json", r#"{"required": ["street"]}"#);
    app.reload_with("tools.zebra_rename.schema = 'schema.json'").await;
    let by_rule = app.agent().asks(alone()).await;
    let by_schema = app.agent().asks(call("zebra_rename", json!({"to": "zebra"}))).await;

    // With no rule left, only what was stored with the calls can hide them.
    for change in ["", "rules = []"] {
        app.reload_with(change).await;
        for request in [&by_rule, &by_schema] {
            assert_eq!(request.statuses(), ["rejected"]);
            let path = format!("/requests/{}", request.id());
            app.api(MIA).gets(&path).await.problem(403);
            app.api(SOL).gets(&path).await.json(200);
        }
        let text = read_by(&app, MIA, &[&by_rule, &by_schema]).await;
        text.replace("zebra_rename", "").assert_lacks("zebra");
    }
}

#[tokio::test]
async fn an_allow_or_deny_rule_takes_viewers() {
    for verdict in ["allow", "deny"] {
        let app = Sayso::start_with(&addresses(FOR_SECURITY).replace("ask", verdict)).await;
        let request = app.agent().asks(alone()).await;

        read_by(&app, MIA, &[&request]).await.assert_lacks("zebra");
        read_by(&app, SOL, &[&request]).await.assert_contains("zebra_move");
    }
}

async fn viewers_keep_text_from_the_channel_unless_private_is_false(chat: Chat) {
    let agents = format!(
        "agents.quiet = {{ {FOR_SECURITY} }}\nagents.loud = {{ {FOR_SECURITY}, private = false }}"
    );
    let shown =
        format!("[[rules]]\nname = 'shown'\ntools = ['shown']\nverdict = 'ask'\n{FOR_SECURITY}");
    let rules = addresses(&format!("{FOR_SECURITY}\n{shown}\nprivate = false"));
    let app = Sayso::in_chat(&chat, &format!("{agents}\n{rules}")).await;

    for (agent, tool, is_shown) in [
        ("support", "zebra_move", false),
        ("support", "shown", true),
        ("quiet", "other", false),
        ("loud", "other", true),
    ] {
        let submission = call(tool, json!({"to": "zebra"})).with(json!({"summary": "zebra"}));
        app.agent_named(agent).asks(submission).await;
        let message = format!("{:?}", chat.next_message().await);
        assert_eq!(message.contains("zebra"), is_shown, "{agent}, {tool}: {message}");
    }
}

#[tokio::test]
async fn viewers_that_are_added_hide_waiting_and_past_calls_and_their_grants() {
    let condition = "when = 'has(args.to)'\ngrants = ['1h']";
    let of_agent = format!("agents.support.{FOR_SECURITY}");
    for change in [addresses(&format!("{condition}\n{FOR_SECURITY}")), of_agent] {
        let mut app = Sayso::start_with(&addresses(condition)).await;
        let past = app.agent().asks(alone()).await;
        let grant = json!({"decisions": {"zebra-id": {"action": "approve", "grant": "1h"}}});
        app.api(MIA).decides(&past, grant).await.json(200);
        let waiting = app.agent().asks(call("zebra_move", json!({"to": "zebra two"}))).await;
        read_by(&app, MIA, &[]).await.assert_contains("zebra two");

        app.reload_with(&change).await;

        read_by(&app, MIA, &[&past, &waiting]).await.assert_lacks("zebra");
        app.api(MIA).gets("/stats").await.json(200).assert_has(json!({"calls": 0}));
        app.api(SOL).gets("/stats").await.json(200).assert_has(json!({"calls": 2}));
        app.api(MIA).tries_to_approve(&waiting).await.problem(403);
        assert_eq!(app.api(SOL).approves(&waiting).await.statuses(), ["approved"]);
    }
}

async fn assert_reload_redraws(chat: &Chat, before: &str, after: &str) {
    let mut app = Sayso::in_chat(chat, before).await;
    let request = app.agent().asks(alone()).await;
    let card = chat.next_card().await;
    card.text.assert_contains("zebra");

    app.reload_with(after).await;

    let redrawn = card.once("is private", |page| !page.text.contains("zebra")).await;
    chat.person(MIA).is_refused(&card.button("Approve")).await.assert_says("who may see");
    chat.person(SOL).opens(&redrawn.button("Details")).await.submit().await;
    assert_eq!(app.statuses(&request).await, ["approved"]);
}

async fn viewers_that_are_added_redraw_the_card_of_a_waiting_call(chat: Chat) {
    assert_reload_redraws(&chat, &addresses(""), &addresses(FOR_SECURITY)).await;
}

async fn a_new_rule_with_a_condition_redraws_the_card_of_a_waiting_call(chat: Chat) {
    let rule = addresses(&format!("when = 'has(args.to)'\n{FOR_SECURITY}"));
    assert_reload_redraws(&chat, STAFF, &rule).await;
}

async fn removing_a_rule_exposes_nothing_of_its_waiting_call(chat: Chat) {
    let rule = addresses(&format!("{FOR_SECURITY}\nprivate = false\nchannel = 'hr'"));
    let mut app = Sayso::in_chat(&chat, &format!("{CHANNELS}\n{rule}")).await;
    let request = app.agent().asks(alone()).await;
    chat.next_card().await.text.assert_contains("zebra");

    app.reload_with("rules = []").await;

    app.api(MIA).tries_to_approve(&request).await.problem(403);
    let moved = chat.next_message().await;
    assert_eq!(moved.channel, "approvals");
    format!("{moved:?}").assert_lacks("zebra");
    read_by(&app, MIA, &[&request]).await.assert_lacks("zebra");
    assert_eq!(app.api(SOL).approves(&request).await.statuses(), ["approved"]);
}

async fn each_channel_gets_and_decides_only_its_own_calls(chat: Chat) {
    let rule = addresses(&format!("{FOR_SECURITY}\nprivate = false\nchannel = 'hr'"));
    let app = Sayso::in_chat(&chat, &format!("{CHANNELS}\n{rule}")).await;
    let mut submission = mixed();
    let calls = submission["calls"].as_array_mut().unwrap();
    calls.extend([json!({"id": "n", "tool": "note"}), json!({"id": "z", "tool": "zebra_rename"})]);
    let request = app.agent().asks(submission).await;
    let (hr, approvals) = both_cards(&chat).await;
    hr.text.assert_contains("zebra_move");
    hr.text.assert_lacks("giraffe");
    approvals.text.assert_contains("giraffe");
    let details = approvals.button_beside("giraffe", "Details");
    chat.person(MIA).opens(&details).await.page.text.assert_lacks("zebra");
    let list = chat.person(OTTO).asks("pending").await;
    list.text.assert_contains("2 calls");
    chat.person(OTTO).opens(&list.button("All calls")).await.page.text.assert_lacks("zebra");

    // Ada may see and decide every call, so only the card limits what its buttons do.
    chat.person(ADA).presses(&approvals.button("Approve all")).await;
    approvals.settled().await.text.assert_contains("elsewhere");
    assert_eq!(app.statuses(&request).await, ["pending", "approved", "approved", "pending"]);
    chat.person(SOL).presses(&hr.button_beside("zebra_move", "Approve")).await;
    hr.once("shows the approval", |page| page.text.contains(SOL)).await;
    chat.person(SOL).opens(&hr.button("Reject all")).await.fill("Comment", "zebra").submit().await;
    assert_eq!(
        app.resume.hears().await.statuses(),
        ["approved", "approved", "approved", "rejected"]
    );

    let outcome = json!({"call": "zebra-id", "status": "failed", "detail": "zebra"});
    assert_eq!(app.agent().reports(&request, outcome).await.status, 204);
    assert_eq!(chat.next_message().await.channel, "hr");
    approvals.once("is final", |page| !page.text.contains("elsewhere")).await;
    let mut messages = chat.messages();
    messages.retain(|message| message.channel == "approvals");
    assert_eq!(messages.len(), 1);
    format!("{messages:?}").assert_lacks("zebra");
}

async fn a_shared_card_hides_only_the_private_call(chat: Chat) {
    let app = Sayso::in_chat(&chat, &addresses(FOR_SECURITY)).await;
    let request = app.agent().asks(mixed()).await;
    let card = chat.next_card().await;
    format!("{:?}", card.posted).assert_lacks("zebra");
    assert!(card.text.contains("giraffe") && card.offers("Approve") && !card.offers("Approve all"));

    let form = chat.person(MIA).opens(&card.button("Reject all")).await;
    form.page.text.assert_contains("1 waiting");
    form.submit().await;

    assert_eq!(app.statuses(&request).await, ["pending", "rejected"]);
}

#[tokio::test]
async fn reject_all_leaves_the_calls_of_another_channel() {
    let chat = crate::stand_in::slack::Slack::start().await.chat();
    let app = Sayso::in_chat(&chat, &format!("{CHANNELS}\n{}", addresses("channel = 'hr'"))).await;
    let request = app.agent().asks(batch(&["zebra_move", "note", "call"])).await;
    let (_, approvals) = both_cards(&chat).await;

    chat.person(ADA).opens(&approvals.button("Reject all")).await.submit().await;

    assert_eq!(app.statuses(&request).await, ["pending", "rejected", "rejected"]);
}

#[tokio::test]
async fn a_person_reads_and_decides_only_their_calls_of_a_batch() {
    let lead = format!("tokens.lead = {{ scopes = ['read', 'manage'], person = '{MIA}' }}");
    let app = Sayso::start_with(&format!("{lead}\n{}", addresses(FOR_SECURITY))).await;
    let request = app.agent().asks(mixed()).await;
    let other = app.agent().asks(mixed()).await;
    let (mia, console) = (app.api(MIA), app.console(MIA).await);
    let text = read_by(&app, MIA, &[&request]).await;
    text.assert_contains("giraffe");
    text.assert_lacks("zebra");
    let whole = app.api(SOL).gets(&format!("/requests/{}", request.id())).await.json(200);
    whole.assert_has(json!({"summary": "zebra", "thread": "zebra"}));

    let rejecting = |call: &str| json!({"decisions": {call: {"action": "reject"}}});
    for attempt in [rejecting("zebra-id"), rejecting("no-such-id"), json!({"stop": true})] {
        let problem = mia.decides(&request, attempt).await.problem(403);
        assert_eq!(problem["code"], "not_a_viewer");
        problem.to_string().assert_lacks("zebra");
    }
    app.api("lead").cancels(&request).await.problem(403);
    console.acts(&request, "reveal", &[]).await.text.assert_lacks("zebra");
    console.acts(&request, "reveal", &[("position", "1")]).await.text.assert_lacks("zebra");
    mia.approves(&request).await.to_string().assert_lacks("zebra");
    let position = console.gets(&format!("/requests/{}", other.id())).await.field("position");
    assert_eq!(console.acts(&other, "approve", &[("position", &position)]).await.status, 303);

    for request in [&request, &other] {
        assert_eq!(app.statuses(request).await, ["pending", "approved"]);
        app.api(SOL).approves(request).await;
    }
    read_by(&app, MIA, &[&request, &other]).await.assert_lacks("zebra");
    mia.gets("/stats").await.json(200).assert_has(json!({"calls": 2}));
}

async fn a_stop_is_offered_only_to_those_who_may_reject_every_waiting_call(chat: Chat) {
    let app = Sayso::in_chat(&chat, &addresses(FOR_SECURITY)).await;
    let request = app.agent().asks(mixed()).await;
    let path = format!("/requests/{}", request.id());
    let reject = chat.next_card().await.button_beside("giraffe", "Reject");

    for (person, is_offered) in [(MIA, false), (ADA, true)] {
        let form = chat.person(person).opens(&reject).await.page.text;
        assert_eq!(form.contains("Stop the run"), is_offered, "{form}");
        let page = app.console(person).await.reads(&path).await;
        assert_eq!(page.contains("stop the run"), is_offered);
        let shown = app.api(person).gets(&path).await.json(200);
        assert_eq!(shown["calls"][0]["review"]["can_stop"], is_offered);
    }
    let refusal = app.api(MIA).decides(&request, json!({"stop": true})).await.problem(403);
    refusal["detail"].text().assert_contains("calls that you may not see");
}

#[tokio::test]
async fn the_comment_of_a_stop_stays_with_its_calls_audience() {
    let app = Sayso::start_with(&addresses(FOR_SECURITY)).await;
    let request = app.agent().asks(mixed()).await;
    let rejection = json!({"zebra-id": {"action": "reject", "comment": "Not zebra"}});

    app.api(SOL).decides(&request, json!({"decisions": rejection, "stop": true})).await.json(200);

    assert_eq!(app.statuses(&request).await, ["rejected", "rejected"]);
    read_by(&app, MIA, &[&request]).await.assert_lacks("zebra");
}

#[tokio::test]
async fn no_filter_or_cursor_tells_of_a_hidden_call() {
    let app = Sayso::start_with(&addresses(FOR_SECURITY)).await;
    let open = app.agent().asks(batch(&["note"])).await;
    for submission in [mixed(), mixed(), alone(), alone()] {
        app.agent().asks(submission).await;
    }

    for path in [
        "/requests?tool=zebra_move",
        "/requests?thread=zebra",
        "/requests?run=zebra",
        "/audit?tool=zebra_move",
        "/audit?event=requested&when=tool=='zebra_move'",
    ] {
        let page = async |person| app.api(person).gets(&format!("{path}&limit=1")).await.json(200);
        let hidden = page(MIA).await;
        assert_eq!(
            (&hidden["items"], &hidden["next_cursor"]),
            (&json!([]), &Value::Null),
            "{path}"
        );
        assert!(page(SOL).await["next_cursor"].is_string(), "{path}");
    }
    let listed = app.api(MIA).lists("/requests?limit=1").await;
    assert_eq!((listed.len(), listed[2]["id"].text()), (3, open.id()));
    let last = app.api(MIA).gets("/audit?event=requested&limit=3").await.json(200);
    assert_eq!((last["items"].items().len(), &last["next_cursor"]), (3, &Value::Null));
}

#[tokio::test]
async fn an_observer_gets_only_the_open_calls_of_its_channel() {
    let hook = |name| {
        let secret = secret_of("pager");
        format!("channels.{name}.webhook = {{ url = '$RESUME/{name}', secret = '{secret}' }}")
    };
    let channels = format!("{}\n{}\ndefaults.channel = 'desk'", hook("desk"), hook("hr"));
    for keys in ["channel = 'hr'", FOR_SECURITY] {
        let app = Sayso::start_with(&format!("{channels}\n{}", addresses(keys))).await;
        app.agent_named("billing").asks(mixed()).await;

        let mut event = app.resume.next_try().await;
        if event.path == "/hr" {
            event = app.resume.next_try().await;
        }

        event.body.assert_contains("giraffe");
        event.body.assert_lacks("zebra");
    }
}

#[tokio::test]
async fn the_lowest_tier_does_not_read_the_tokens_in_a_configured_row() {
    let app = Sayso::start_with("tokens.zebra = { scopes = ['read'] }").await;

    read_by(&app, VIC, &[]).await.assert_lacks("zebra");
    let rows = app.api(VIC).lists("/audit?event=configured").await;
    assert_eq!(rows[0]["detail"]["policy"]["tokens"], "[hidden]");
    for holder in [MIA, "auditor"] {
        app.api(holder).gets("/audit?format=jsonl").await.text.assert_contains("zebra");
    }
}

#[tokio::test]
async fn a_batch_that_was_stored_with_one_audience_keeps_it() {
    let mut app = Sayso::start_with(&addresses(FOR_SECURITY)).await;
    let request = app.agent().asks(mixed()).await;
    app.kill().await;
    let without_flag = r#"replace(record, '"has_call_audiences":true,', '')"#;
    app.database.execute(&format!("UPDATE requests SET record = {without_flag}")).await.unwrap();

    app.restart_with("rules = []").await;

    app.api(MIA).gets(&format!("/requests/{}", request.id())).await.problem(403);
    app.api(MIA).tries_to_approve(&request).await.problem(403);
    assert_eq!(app.api(SOL).approves(&request).await.statuses(), ["approved", "approved"]);
}
