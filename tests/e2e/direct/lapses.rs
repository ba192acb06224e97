//! An approval that lapses before the framework has it.

use super::*;

const DENY_ALL: &str = "rules = [{ name = 'no-more', verdict = 'deny' }]";

#[tokio::test]
async fn a_deny_rule_loaded_while_the_endpoint_is_down_runs_nothing() {
    against(&ALL, async |kind| {
        let mut scene = Scene::with_endpoint_down(kind, &[], "").await;
        let request = scene.approved("p-1").await;

        scene.app.reload_with(DENY_ALL).await;
        // A try that began before the reload could otherwise still get through.
        let is_withdrawn = async || scene.app.history(&request).await.contains(&"withdrawn".into());
        eventually("the withdrawal", async || is_withdrawn().await.then_some(())).await;
        scene.endpoint.listen();

        scene.endpoint.try_number(0).await;
        scene.ends_as(&request, "delivered").await;
        scene.assert_counts(1, 0);
        assert_eq!(scene.app.statuses(&request).await, ["withdrawn"]);
    })
    .await;
}

#[tokio::test]
async fn an_approval_in_doubt_is_not_sent_again_after_a_deny_rule_a_cancel_or_a_stop() {
    for cause in ["denies", "cancelled", "stopped"] {
        let mut scene = Scene::start(Laravel).await;
        scene.endpoint.suffers(Fault::Refuses(502));
        let request = scene.pauses_with("p-1", json!({"run": "r"})).await;
        scene.app.api(OTTO).approves(&request).await;
        scene.ends_as(&request, "unknown").await;
        match cause {
            "denies" => scene.app.reload_with(DENY_ALL).await,
            "cancelled" => drop(scene.app.api("ops").cancels(&request).await.json(200)),
            _ => {
                let next = scene.pauses_with("p-2", json!({"run": "r"})).await;
                scene.app.api(OTTO).decides(&next, json!({"stop": true})).await.json(200);
            }
        }

        let reply = scene.retries(&request, json!({"force": true})).await;

        reply.problem(409)["detail"].text().assert_contains(cause);
        assert_eq!(scene.app.statuses(&request).await, ["approved"]);
        assert_eq!(scene.endpoint.executions(), 0);
    }
}
