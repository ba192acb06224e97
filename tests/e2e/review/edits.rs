//! Edit, then approve.

use super::*;

on_every_platform![
    a_flat_call_is_edited_field_by_field,
    a_nested_call_is_edited_as_json_and_keeps_what_is_hidden,
    a_form_submitted_unchanged_is_a_plain_approval,
    a_refused_edit_returns_in_the_form_with_what_was_typed,
    an_edit_drops_the_votes_and_outdates_every_earlier_button,
    only_someone_who_could_approve_can_edit,
    a_call_that_is_not_editable_offers_no_edit,
    the_edit_form_has_no_button_that_approves_the_unedited_call,
];

const TIERED: &str = r#"
    rules = [
      { name = "refunds", verdict = "ask", tier = "manager" },
      { name = "large", when = "args.amount > 500000", verdict = "ask", tier = "admin" },
      { name = "absurd", when = "args.amount > 9000000", verdict = "deny", reason = "Too much." },
    ]
"#;
const SECRET: &str = "tok-5f1c9a77e2";

fn refund_with_schema() -> Value {
    let mut submission = refund();
    submission["calls"][0]["schema"] = json!({"properties": {"amount": {"minimum": 1}}});
    submission
}

fn edit(arguments: Value) -> Value {
    json!({"action": "edit", "arguments": arguments})
}

async fn a_call_that_is_not_editable_offers_no_edit(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let mut submission = refund();
    submission["calls"][0]["editable"] = false.into();
    app.agent().asks(submission).await;

    let card = chat.next_card().await;

    assert_eq!(card.labels(), ["Approve", "Reject", "Ask back", "Details"]);
    assert!(!chat.person(MIA).opens(&card.button("Details")).await.page.offers("Edit"));
}

async fn the_edit_form_has_no_button_that_approves_the_unedited_call(chat: Chat) {
    let app = Sayso::in_chat(&chat, &asking("grants = ['1h']")).await;
    app.agent().asks(refund()).await;
    let card = chat.next_card().await;

    let form = chat.person(MIA).opens(&card.button("Edit")).await.page;

    assert_eq!(form.submit.as_deref(), Some("Save and approve"));
    assert!(form.buttons.is_empty(), "{:?}", form.labels());
}

async fn a_flat_call_is_edited_field_by_field(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let digits = ["9007199254740993", "18446744073709551617", "1.10"];
    let arguments = r#"{"order":9007199254740993,"ledger":18446744073709551617,"rate":1.10,
                        "amount":40000,"note":"Cracked lid","notify":true}"#;
    let submission = format!(r#"{{"calls":[{{"tool":"issue_refund","arguments":{arguments}}}]}}"#);
    let request = app.agent().asks(&submission).await;
    let card = chat.next_card().await;

    let form = chat.person(MIA).opens(&card.button("Edit")).await;
    assert_eq!([&form.page.values["rate"], &form.page.values["note"]], ["1.10", "Cracked lid"]);
    let form = form.fill("amount", " 25000 ").fill("notify", "False");
    form.fill("Comment", "Shipping is not refunded").submit().await;

    let callback = app.resume.next_try().await;
    callback.request().only_call().assert_has(json!({
        "status": "approved", "by": [MIA], "edited": true, "revision": 2,
        "arguments": {"amount": 25_000, "note": "Cracked lid", "notify": false},
        "comment": "Shipping is not refunded",
    }));
    let shown = card.settled().await.text;
    for words in [&format!("Edited by {MIA}"), "amount: 40000 → 25000"] {
        shown.assert_contains(words);
    }
    let change = json!({"before": {"amount": 40_000}, "after": {"amount": 25_000}});
    app.audited(&request, "edited").await.assert_has(json!([{"actor": MIA, "detail": change}]));
    let audit = app.api("auditor").gets("/audit?event=approved").await.text;
    for text in [&callback.body, &shown, &audit] {
        digits.iter().for_each(|number| text.assert_contains(number));
    }
    let again = app.agent().asks(&submission).await;
    again.only_call().assert_has(json!({"status": "pending", "arguments": {"amount": 40_000}}));
}

async fn a_nested_call_is_edited_as_json_and_keeps_what_is_hidden(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let arguments = json!({"auth": {"token": SECRET}, "hosts": ["web-1", "web-2"]});
    let request = app.agent().asks(call("restart", arguments)).await;
    let (card, otto) = (chat.next_card().await, chat.person(OTTO));

    let form = otto.opens(&card.button("Edit")).await;
    let shown = form.page.values["Arguments"].clone();
    shown.assert_lacks(SECRET);
    let moved = form.fill("Arguments", &shown.replace("web-2", "[hidden]"));
    moved.submit_refused().await.assert_contains("hosts.1 holds [hidden]");
    for (typed, fault) in [("[1]", "object"), ("{\"a\":", "JSON"), (r#"{"a":1,"a":2}"#, "twice")] {
        let form = otto.opens(&card.button("Edit")).await.fill("Arguments", typed);
        form.submit_refused().await.split_once("Not saved").expect("why").1.assert_contains(fault);
    }
    let form = otto.opens(&card.button("Edit")).await;
    form.fill("Arguments", &shown.replace("web-2", "web-3").replace('\n', "\r\n")).submit().await;

    let edited = json!({"auth": {"token": SECRET}, "hosts": ["web-1", "web-3"]});
    assert_eq!(app.resume.hears().await.only_call()["arguments"], edited);
    card.settled().await.text.assert_lacks(SECRET);
    app.audited(&request, "edited").await.to_string().assert_lacks(SECRET);
}

async fn a_form_submitted_unchanged_is_a_plain_approval(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let flat = json!({"cc": null, "bcc": "", "n": "5", "body": "Hi,\nbye", "password": SECRET});

    for arguments in [flat, json!({"cc": null, "body": " padded\u{200B} "}), json!({})] {
        let request = app.agent().asks(call("send_email", arguments.clone())).await;
        let card = chat.next_card().await;
        chat.person(OTTO).opens(&card.button("Edit")).await.submit().await;

        let heard = app.resume.hears().await;
        heard.only_call().assert_has(json!({"status": "approved", "edited": false, "revision": 1}));
        assert_eq!(heard.only_call()["arguments"], arguments);
        assert_eq!(app.audited(&request, "edited").await, json!([]));
    }
}

async fn a_refused_edit_returns_in_the_form_with_what_was_typed(chat: Chat) {
    let app = Sayso::in_chat(&chat, TIERED).await;
    let request = app.agent().asks(refund_with_schema()).await;
    let (card, mia) = (chat.next_card().await, chat.person(MIA));

    for (typed, fault) in [
        ("12,50", "amount: expected a number"),
        ("0", "schema"),
        ("600000", "needs the admin tier"),
        ("9999999", "Too much."),
    ] {
        let form = mia.opens(&card.button("Edit")).await.fill("amount", typed);
        form.submit_refused().await.assert_contains(fault);
        let kept = chat.platform().open_form(MIA).expect("the form").values;
        assert_eq!([&kept["amount"], &kept["order"]], [typed, "4192"]);
    }
    let untouched = json!({"status": "pending", "revision": 1, "arguments": {"amount": 40_000}});
    app.agent().reads(&request).await.only_call().assert_has(untouched);

    let corrected = Entries { typed: [("amount".into(), "30000".into())].into(), ticked: vec![] };
    chat.platform().submit(MIA, &corrected).await;
    assert_eq!(app.resume.hears().await.only_call()["arguments"]["amount"], 30_000);
}

async fn an_edit_drops_the_votes_and_outdates_every_earlier_button(chat: Chat) {
    let app = Sayso::in_chat(&chat, &asking("quorum = 2")).await;
    let calls = json!({"calls": [refund()["calls"][0], {"tool": "send_email"}]});
    let request = app.agent().asks(calls).await;
    let card = chat.next_card().await;
    let of_refund = |page: &Page, label| page.button_beside("issue_refund", label);
    chat.person(OTTO).presses(&of_refund(&card, "Approve")).await;
    let open_form = chat.person(SOL).opens(&of_refund(&card, "Edit")).await;

    chat.person(MIA).opens(&of_refund(&card, "Edit")).await.fill("amount", "90000").submit().await;

    let edited = card.once("shows the edit", |page| page.text.contains("90000")).await;
    edited.text.assert_contains(&format!("Approved so far: {MIA}"));
    edited.text.assert_lacks(OTTO);
    for stale in [card.button("Approve all"), of_refund(&card, "Approve")] {
        chat.person(ADA).is_refused(&stale).await.assert_says("edited after you saw it");
    }
    open_form.fill("amount", "1").submit_refused().await.assert_says("edited after you saw it");
    assert_eq!(app.statuses(&request).await, ["pending", "pending"]);

    chat.person(ADA).presses(&edited.button("Approve all")).await;
    app.agent().reads(&request).await["calls"].assert_has(json!([
        {"status": "approved", "by": [MIA, ADA], "arguments": {"amount": 90_000}},
        {"status": "pending"},
    ]));
}

async fn only_someone_who_could_approve_can_edit(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let request = app.agent().asks(refund().with(json!({"requested_by": ADA}))).await;
    let button = chat.next_card().await.button("Edit");

    for (person, why) in [(ADA, "someone else"), (OTTO, "manager"), (STRANGER, "no role")] {
        chat.person(person).is_refused(&button).await.assert_says(why);
    }

    let attempt = json!({"detail": {"attempt": "edit"}});
    app.audited(&request, "refused").await.assert_has(json!([attempt, attempt, attempt]));
}

#[tokio::test]
async fn the_api_refuses_a_bad_edit_and_changes_nothing() {
    let app = Sayso::start_with(TIERED).await;
    let request = app.agent().asks(refund_with_schema().with(json!({"requested_by": ADA}))).await;

    for (editor, decision, status, code) in [
        (MIA, json!({"action": "edit"}), 422, "invalid"),
        (MIA, edit(json!([1])), 422, "invalid"),
        (MIA, edit(json!({"amount": 0})), 422, "invalid"),
        (MIA, edit(json!({"amount": 1, "note": "[hidden]"})), 422, "invalid"),
        (MIA, edit(json!({"amount": 600_000})), 403, "tier_too_low"),
        (MIA, edit(json!({"amount": 9_999_999})), 403, "edit_denied"),
        (MIA, edit(json!({"amount": 1})).with(json!({"revision": 2})), 409, "stale_revision"),
        (ADA, edit(json!({"amount": 1})), 403, "own_request"),
    ] {
        assert_eq!(refusal(&app.api(editor), &request, decision, status).await, code);
    }

    assert_eq!(app.agent().reads(&request).await["calls"], request["calls"]);
}

#[tokio::test]
async fn an_edit_cannot_bring_a_call_down_to_its_editors_tier() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;

    let small = edit(json!({"amount": 100}));
    assert_eq!(refusal(&app.api(OTTO), &request, small.clone(), 403).await, "tier_too_low");
    let edited = app.api(MIA).decides(&request, only(small)).await.json(200);

    edited["calls"][0].assert_has(json!({"via": "person", "original_arguments": {"order": 4192}}));
    let claimed = app.agent().claims(&request, "0", "worker-1").await.json(200);
    assert_eq!(claimed["arguments"], json!({"amount": 100}));
}

#[tokio::test]
async fn an_edit_into_a_stricter_rule_waits_for_that_rules_votes() {
    let large = "[[rules]]\nname = 'large'\nwhen = 'args.amount > 500000'\nverdict = 'ask'";
    let app = Sayso::start_with(&asking(&format!("{large}\nquorum = 2"))).await;
    let request = app.agent().asks(refund()).await;

    app.api(MIA).decides(&request, only(edit(json!({"amount": 600_000})))).await.json(200);

    assert_eq!(app.api(ADA).tries_to_approve(&request).await.problem(409)["pending"], json!(["0"]));
    app.api(ADA).decides(&request, only(json!({"action": "approve", "revision": 2}))).await;
    assert_eq!(app.resume.hears().await.only_call()["by"], json!([MIA, ADA]));
}

#[tokio::test]
async fn an_edit_must_pass_the_operators_schema() {
    let mut app = Sayso::start().await;
    app.cli("ops").write("refund.json", r#"{"required": ["order"]}"#);
    app.reload_with("tools.issue_refund.schema = 'refund.json'").await;
    let request = app.agent().asks(refund()).await;

    let reply = app.api(MIA).decides(&request, only(edit(json!({"amount": 30_000})))).await;

    reply.problem(422)["detail"].text().assert_contains("order");
}
