//! Several servers on one database: replicas on PostgreSQL, and a mistake on SQLite.

use futures_util::future::join_all;

use crate::harness::*;

#[tokio::test]
async fn servers_on_one_database_act_as_one_or_the_second_is_refused() {
    let mut first = Sayso::start().await;
    if first.database.url.starts_with("sqlite") {
        return first.cli(ADA).run(&["serve"]).await.failure().assert_contains("need PostgreSQL");
    }
    first.kill().await;
    first.database.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public").await.unwrap();
    let shared = format!(
        "database = '{}'\nagents.support.resume_url = '{}/support'",
        first.database.url, first.resume.url
    );

    // All at once, on a database that has yet to be migrated.
    let replicas = join_all([(); 3].map(|()| Sayso::start_with(&shared))).await;

    let request = replicas[0].agent().asks(refund()).await;
    let browser = replicas[0].console(MIA).await.moved_to(replicas[2].url());
    let agent = replicas[1].agent();
    let approve = async {
        a_quiet_moment().await;
        browser.acts(&request, "approve", &[]).await
    };
    // The wait is longer than the client's timeout, so only a wake-up can end it in time.
    let (woken, _) = tokio::join!(agent.gets(request.id(), "?wait=60"), approve);
    assert_eq!(woken.json(200)["status"], "decided");

    let agents = replicas.iter().map(Sayso::agent).collect::<Vec<_>>();
    let claimants = ["a", "b", "c"].into_iter().zip(&agents);
    let claims = join_all(claimants.map(|(name, agent)| agent.claims(&request, "0", name))).await;
    assert_eq!(claims.iter().filter(|reply| reply.status == 200).count(), 1);

    let asked = join_all(agents.iter().cycle().take(30).map(|agent| agent.asks(lookup()))).await;
    for request in asked.iter().chain([&request]) {
        agent.awaits(request, "delivery", "delivered").await;
    }
    assert_eq!(first.resume.tries().len(), 31);
    assert_eq!(replicas[2].verify_audit().await["ok"], true);
}
