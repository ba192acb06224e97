//! The audit stream, and `sayso audit export --follow`.

use super::*;

#[tokio::test]
async fn the_collector_gets_every_row_in_order_through_an_outage_and_a_restart() {
    let mut app = Sayso::start().await;
    app.agent_named("billing").asks(lookup()).await;
    app.resume.answers_from_now_on(Answer::Status(503));
    let stream = "audit.stream = { url = '$RESUME/logs?key=madeup7', headers.Authorization = 'Bearer madeup7' }";
    app.restart_with(stream).await;
    let refused = app.resume.next_try().await;
    app.advance(minutes(2)).await;
    let doctor = app.cli("ops").run(&["doctor"]).await;
    doctor.failure().assert_contains("audit stream: the collector has yet to accept");
    app.resume.answers_from_now_on(Answer::Status(204));
    app.restart().await;

    let last = app.agent_named("billing").asks(refund()).await;
    let has_last = async || app.resume.tries().into_iter().find(|it| it.body.contains(last.id()));
    app.fast_forward(seconds(1), eventually("the last row", has_last)).await;

    assert_eq!(refused.headers["authorization"], "Bearer madeup7");
    let (tries, log) = (app.resume.tries(), export(&app, &[]).await);
    let mut seen = std::collections::HashSet::new();
    let streamed = tries.iter().flat_map(|it| it.body.lines()).filter(|line| seen.insert(*line));
    assert_eq!(Vec::from_iter(streamed), Vec::from_iter(log.lines().take(5)));
    let is_well = async || {
        let printed = app.cli("ops").run(&["doctor"]).await.stdout;
        printed.contains("ok      audit stream").then_some(())
    };
    eventually("a stream with no backlog", is_well).await;
    (log + &app.log()).assert_lacks("madeup7");
}

#[tokio::test]
async fn following_goes_on_after_the_last_whole_line_of_its_file() {
    let app = Sayso::start().await;
    let cli = app.cli("auditor");
    let first = export(&app, &[]).await;
    cli.write("log.jsonl", &format!("{first}{{\"seq\":3,\"at\":\"20"));
    app.agent_named("billing").asks(lookup()).await;
    let follow = ["audit", "export", "--follow", "--output", "log.jsonl"];
    let mut following = cli.command(&follow).spawn().unwrap();
    let holds = async |text: &str| cli.read("log.jsonl").contains(text).then_some(());
    eventually("the old rows", async || holds("approved").await).await;

    let last = app.agent().asks(refund()).await;

    eventually("the new row", async || holds(last.id()).await).await;
    following.kill().await.unwrap();
    assert!(verifies(&cli.read("log.jsonl")).await);
    cli.write("log.jsonl", "my notes");
    cli.run(&follow).await.failure().assert_contains("not an export");
    assert_eq!(cli.read("log.jsonl"), "my notes");
}
