//! The test clock itself.

use crate::harness::*;

#[tokio::test]
async fn the_test_clock_is_logged_and_is_off_unless_it_is_asked_for() {
    let mut app = Sayso::start().await;
    app.advance(hours(5)).await;
    app.log().assert_contains("the test clock is on");
    let logged = app.log().len();
    let request = app.agent().asks(lookup()).await;

    app.restart_in_environment("SAYSO_TEST_CLOCK", "").await;

    app.log()[logged..].assert_lacks("test clock");
    app.agent().gets(request.id(), "").await.problem(401);
    app.agent().with_clock_off_by(-5 * 3600).reads(&request).await;
}

#[tokio::test]
async fn a_step_does_not_repeat_a_job_that_is_under_way() {
    let app = Sayso::start().await;
    app.resume.answers_next([Answer::Slow(seconds(60))]);
    app.agent().asks(batch(&["drop_table"])).await;
    app.resume.next_try().await;

    app.advance(hours(1)).await;

    a_quiet_moment().await;
    assert_eq!(app.resume.tries().len(), 1);
}

#[tokio::test]
async fn a_step_ends_a_long_poll() {
    let app = Sayso::start().await;
    let agent = app.agent();
    let request = agent.asks(refund()).await;

    // The client gives up before 60 real seconds have passed.
    let reply = app.fast_forward(seconds(5), agent.gets(request.id(), "?wait=60")).await;

    assert_eq!(reply.json(200)["status"], "pending");
}
