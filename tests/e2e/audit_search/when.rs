//! The `when` filter.

use super::*;

#[tokio::test]
async fn one_query_finds_each_large_refund_and_marks_the_one_it_cannot_judge() {
    let app = Sayso::start().await;
    refunds(&app).await;

    let page = app.api("auditor").gets(&format!("/audit?{LARGE_REFUNDS}")).await.json(200);

    assert_eq!(amounts(page["items"].items()), json!([15_000, 40_000, "50000"]));
    page.assert_has(json!({
        "items": [{"via": "policy"}, {"actor": MIA}, {"actor": ADA}],
        "when_errors": [{"seq": page["items"][2]["seq"], "error": "a value has the wrong type"}],
        "next_cursor": null,
    }));
    let paged =
        app.api("auditor").lists(&format!("/audit?{LARGE_REFUNDS}&limit=1&order=desc")).await;
    assert_eq!(amounts(&paged), json!(["50000", 40_000, 15_000]));
}

#[tokio::test]
async fn the_command_line_lists_the_same_rows_and_says_which_failed() {
    let app = Sayso::start().await;
    refunds(&app).await;

    let command = ["audit", "list", "--json", "--event=approved", "--when=args.amount > 10000"];
    let output = app.cli("auditor").run(&command).await;

    let rows = output.json();
    assert_eq!(amounts(rows.items()), json!([15_000, 40_000, "50000"]));
    output.stderr.assert_contains(&format!("Row {} is listed because", rows[2]["seq"]));
    assert_eq!(output.stderr.lines().count(), 1);
}

#[tokio::test]
async fn a_page_looks_at_a_bounded_number_of_rows_and_its_cursor_goes_on() {
    let app = Sayso::start().await;
    pad_to(&app, 10_050).await;
    let (auditor, query) = (app.api("auditor"), "/audit?when=seq == 10020");

    let first = auditor.gets(query).await.json(200);

    assert!(first["items"] == json!([]) && first["next_cursor"].is_string(), "{first}");
    json!(auditor.lists(query).await).assert_has(json!([{"seq": 10_020}]));
}

#[tokio::test]
async fn a_search_that_makes_no_sense_is_refused_with_its_cause() {
    let app = Sayso::start().await;

    for (query, cause) in [
        ("when=amount > 1", "when: there is no variable \"amount\""),
        ("when=args.amount >&format=csv", "when: not valid CEL"),
        ("since=1d&until=7d", "is before since"),
        ("format=xlsx", "csv, jsonl"),
        ("format=csv&limit=5", "every match"),
        ("format=csv&cursor=x", "cursor"),
    ] {
        let problem = app.api("auditor").gets(&format!("/audit?{query}")).await.problem(422);
        problem["detail"].text().assert_contains(cause);
    }
}
