//! `sayso doctor --live`.

use crate::harness::*;
use crate::stand_in::{slack::SIGNING_SECRET, teams::CLIENT_SECRET};

on_every_platform![live_says_who_clicked_and_decides_nothing];

async fn live_says_who_clicked_and_decides_nothing(chat: Chat) {
    let app = Sayso::in_chat(&chat, "").await;
    let (cli, before) = (app.cli("ops"), app.verify_audit().await);
    let clicking = async {
        let card = chat.next_card().await;
        let told = chat.person(MIA).is_refused(&card.button("Test my click")).await;
        let own = chat.person(ADA).direct_message(0).await;
        chat.person(STRANGER).is_refused(&own.button("Test my click")).await;
        (card, told)
    };

    let (doctor, (card, told)) =
        tokio::join!(cli.run(&["doctor", "--live", "--to", ADA]), clicking);

    let (printed, verdict) = (doctor.failure(), format!("for {MIA}, with the tier manager"));
    for text in [&printed, &told, &card.now().text] {
        text.assert_contains(&verdict);
    }
    printed.assert_contains("with no tier");
    printed.assert_contains("1 to fix");
    for secret in ["xoxb-", "xapp-", SIGNING_SECRET, CLIENT_SECRET, "access-token"] {
        printed.assert_lacks(secret);
    }
    card.text.assert_contains("rm -rf /srv/*/cache/* && echo &quot;");
    assert!(card.mentions.is_empty() && card.links.is_empty() && card.now().buttons.is_empty());
    assert_eq!(app.verify_audit().await, before);

    a_quiet_moment().await;
    cli.run(&["doctor", "--live", "--wait", "1s"]).await.failure().assert_contains("none arrived");
}
