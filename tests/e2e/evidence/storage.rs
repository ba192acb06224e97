//! Arguments are stored once, and pages of them are bounded.

use super::*;

#[tokio::test]
async fn arguments_are_in_one_table_and_are_shown_and_found_everywhere() {
    let app = Sayso::start().await;
    let content = format!("{}say(\"Zebra-Crossing\")\nGRÜSSE", "a line of text\n".repeat(500));
    let arguments = json!({"content": content, "password": "madeup7", "Mode": "Append", "n": 7});
    // Python's encoder puts spaces between the members.
    let request = app.agent().asks(format!("{:#}", call("write_file", arguments.clone()))).await;
    app.api(OTTO).approves(&request).await;

    assert_eq!(app.resume.hears().await.only_call()["arguments"], arguments);
    app.agent().awaits(&request, "delivery", "delivered").await;
    assert_eq!(app.database.tables_holding("Zebra-Crossing").await, ["arguments"]);
    assert_eq!(app.agent().claims(&request, "0", "w").await.json(200)["arguments"], arguments);
    for event in ["requested", "approved"] {
        assert_eq!(
            app.audited(&request, event).await[0]["detail"]["arguments"]["content"],
            content
        );
    }
    for (phrase, count) in
        [("say(%22zebra", 1), ("grüße", 1), ("mode:+append", 1), ("n:+7", 1), ("madeup7", 0)]
    {
        assert_eq!(
            app.api("auditor").lists(&format!("/requests?q={phrase}")).await.len(),
            count,
            "{phrase}"
        );
    }
    assert!(verifies(&export(&app, &[]).await).await);

    app.database
        .execute("UPDATE arguments SET text = replace(text, 'Zebra', 'Horse')")
        .await
        .unwrap();
    app.verify_audit()
        .await
        .assert_has(json!({"ok": false, "first_bad_seq": 2, "flaw": "changed"}));
}

#[tokio::test]
async fn a_page_of_large_calls_ends_early_and_the_next_goes_on() {
    let app = Sayso::start().await;
    let mut ids = Vec::new();
    for _ in 0..7 {
        let large = call("write_file", json!({"content": "x".repeat(700_000)}));
        ids.push(app.agent().asks(large).await.id().to_owned());
    }

    for list in ["/requests", "/audit?event=requested"] {
        assert_eq!(app.api(MIA).gets(list).await.json(200)["items"].items().len(), 3, "{list}");
        assert_eq!(app.api(MIA).lists(list).await.len(), 7, "{list}");
    }
    let inbox = app.console(MIA).await.reads("/").await;
    assert_eq!(ids.iter().filter(|id| inbox.contains(*id)).count(), 3);
    inbox.assert_contains("cursor=");
    app.verify_audit().await.assert_has(json!({"ok": true, "rows": 9}));
}
