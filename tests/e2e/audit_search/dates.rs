//! `since` and `until`, in the console, the admin API and the command line.

use super::*;

#[tokio::test]
async fn the_same_date_twice_is_that_whole_day_and_another_until_stays_exclusive() {
    let app = Sayso::start().await;
    let request = app.agent().asks(refund()).await;
    let day = app.audited(&request, "requested").await[0]["at"].time().date_naive();
    let (before, after) = (day.pred_opt().unwrap(), day.succ_opt().unwrap());
    let mia = app.console(MIA).await;

    for (since, until, count) in
        [(day, day, 1), (before, before, 0), (after, after, 0), (before, day, 0)]
    {
        let period = format!("since={since}&until={until}");
        let search = format!("/audit?event=requested&{period}");
        assert_eq!(app.api("auditor").lists(&search).await.len(), count, "{period}");
        assert_eq!(mia.reads(&search).await.matches("<details>").count(), count, "{period}");
        let stats = app.api("auditor").gets(&format!("/stats?{period}")).await.json(200);
        assert_eq!(stats["calls"], count, "{period}");
    }
    let page = mia.reads(&format!("/audit?since={day}&until={day}")).await;
    page.assert_contains(&format!("From {day} 00:00 UTC and before {after} 00:00 UTC."));
    let day = day.to_string();
    let listed = app.cli("auditor").run(&["audit", "list", "--since", &day, "--until", &day]).await;
    listed.success().assert_contains(request.id());
}

#[tokio::test]
async fn a_time_that_cannot_be_read_one_way_is_refused_everywhere_with_its_cause() {
    let app = Sayso::start().await;
    let (mia, cli) = (app.console(MIA).await, app.cli("auditor"));

    for (since, cause) in [
        ("3M", "M could mean minutes or months"),
        ("2026-02-30", "expected a date"),
        ("01-12-26", "expected a date"),
    ] {
        for page in ["/audit", "/audit/export/csv", "/insights"] {
            let reply = mia.gets(&format!("{page}?since={since}&agent=support")).await;
            assert_eq!(reply.status, 422);
            reply.text.assert_contains(&format!("since: {cause}"));
            assert_eq!([reply.field("since"), reply.field("agent")], [since, "support"]);
        }
        for route in ["/audit", "/stats"] {
            let reply = app.api("auditor").gets(&format!("{route}?since={since}")).await;
            reply.problem(422)["detail"].text().assert_contains(cause);
        }
        for command in [["audit", "list"], ["policy", "replay"]] {
            let output = cli.run(&[&command[..], &["--since", since]].concat()).await;
            output.failure().assert_contains(cause);
        }
    }
    let ask = cli.run(&["ask", "deploy", "--expires-in", "15M"]).await;
    ask.stderr.assert_contains("minutes or months");
}
