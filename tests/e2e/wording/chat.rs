//! Cards, dialogs, replies and commands, as the Slack and Teams stand-ins read them.

use std::time::Duration;

use super::*;

/// Makes a test and a snapshot of each scenario, for Slack and for Teams.
macro_rules! snapshots {
    ($($scenario:ident),+) => {
        snapshots!(slack, Slack: $($scenario),+);
        snapshots!(teams, Teams: $($scenario),+);
    };
    ($platform:ident, $stand_in:ident: $($scenario:ident),+) => {
        mod $platform {
            $(
                #[tokio::test]
                async fn $scenario() {
                    let chat = crate::stand_in::$platform::$stand_in::start().await.chat();
                    let name = concat!(stringify!($platform), "_", stringify!($scenario));
                    super::play(&chat, super::$scenario).await.assert_matches(name);
                }
            )+
        }
    };
}

snapshots!(approvals, asking_back, refusals, two_voters, private_and_cut, commands);

async fn play(chat: &Chat, scenario: impl AsyncFn(&Sayso, &Chat, &mut Transcript)) -> Transcript {
    let app = Sayso::in_chat(chat, POLICY).await;
    let mut seen = Transcript::default();
    // The steps shorten the pauses between posts to one channel.
    app.fast_forward(Duration::from_millis(200), scenario(&app, chat, &mut seen)).await;
    seen
}

impl Transcript {
    fn page(&mut self, heading: &str, page: &Page) {
        let mut lines = vec![page.text.trim_end().to_owned()];
        lines.extend(page.values.iter().map(|(label, value)| format!("(field) {label}: {value}")));
        let labels = page.labels().into_iter().chain(page.submit.as_deref());
        let buttons: Vec<_> = labels.map(|label| format!("[{label}]")).collect();
        if !buttons.is_empty() {
            lines.push(buttons.join(" "));
        }
        self.add(heading, &lines.join("\n"));
    }
}

async fn approvals(app: &Sayso, chat: &Chat, seen: &mut Transcript) {
    let mia = chat.person(MIA);
    let request = app.agent().asks(damaged_order_refund()).await;
    let card = chat.next_card().await;
    seen.add("Notification", &card.posted.notification);
    seen.page("Waiting", &card);
    seen.page("Details dialog", &mia.opens(&card.button("Details")).await.page);
    let form = mia.opens(&card.button("Edit")).await;
    seen.page("Edit dialog", &form.page);
    form.fill("amount", "25000").fill("Comment", "Shipping is not refunded.").submit().await;
    seen.page("Edited and approved", &card.settled().await);
    seen.page("To the requester", &chat.person(OTTO).direct_message(0).await);

    app.agent().claims(&request, "0", "worker-1").await.json(200);
    let outcome = json!({"call": "0", "status": "failed", "detail": "The card has expired."});
    assert_eq!(app.agent().reports(&request, outcome).await.status, 204);
    seen.page("Reply: the call failed", &chat.next_message().await.page);

    app.agent().asks(damaged_order_refund()).await;
    let card = chat.next_card().await;
    let confirmation = mia.opens(&card.button("Approve this exact call for 1h")).await;
    seen.page("Grant dialog", &confirmation.page);
    confirmation.submit().await;
    seen.page("Granted", &card.settled().await);
}

async fn asking_back(app: &Sayso, chat: &Chat, seen: &mut Transcript) {
    let mia = chat.person(MIA);
    let mut refund = damaged_order_refund().with(json!({"run": "ticket-8841"}));
    refund["calls"][0]["effect"] = "destructive".into();
    app.agent().asks(&refund).await;
    let card = chat.next_card().await;
    let form = mia.opens(&card.button("Ask back")).await;
    seen.page("Ask back dialog", &form.page);
    form.fill("Question", "Why the full amount?").submit().await;
    seen.page("Asked back", &card.settled().await);
    seen.page("To the requester", &chat.person(OTTO).direct_message(0).await);

    refund["calls"][0]["reason"] = "The tank cannot be replaced on its own.".into();
    app.agent().asks(&refund).await;
    let card = chat.next_card().await;
    seen.page("Asked again", &card);
    seen.page("Details dialog", &mia.opens(&card.button("Details")).await.page);
    seen.page("Destructive dialog", &mia.opens(&card.button("Approve")).await.page);
}

async fn refusals(app: &Sayso, chat: &Chat, seen: &mut Transcript) {
    let mia = chat.person(MIA);
    app.agent().asks(damaged_order_refund()).await;
    let card = chat.next_card().await;
    let approve = card.button("Approve");
    seen.add("A viewer presses Approve", &chat.person(VIC).is_refused(&approve).await);
    seen.add("A stranger presses Approve", &chat.person(STRANGER).is_refused(&approve).await);
    let form = mia.opens(&card.button("Reject")).await;
    seen.page("Reject dialog", &form.page);
    form.fill("Comment", "Offer a replacement first.").submit().await;
    seen.page("Rejected", &card.settled().await);
    seen.add("Approve is pressed too late", &chat.person(ADA).is_refused(&approve).await);
    seen.page("To the requester", &chat.person(OTTO).direct_message(0).await);

    app.agent().asks(closing_batch()).await;
    let card = chat.next_card().await;
    seen.page("A batch", &card);
    let form = mia.opens(&card.button_beside("close_ticket", "Reject")).await;
    form.tick("Stop the run").submit().await;
    seen.page("Stopped", &card.settled().await);

    let request = app.agent_named("billing").asks(call("void_invoice", json!({"id": 77}))).await;
    let card = chat.next_card().await;
    mia.presses(&card.button("Approve")).await;
    card.settled().await;
    app.api("ops").cancels(&request).await.json(200);
    let is_withdrawn = |page: &Page| page.text.to_lowercase().contains("withdrawn");
    seen.page("Withdrawn", &card.once("says withdrawn", is_withdrawn).await);
}

async fn two_voters(app: &Sayso, chat: &Chat, seen: &mut Transcript) {
    let mia = chat.person(MIA);
    app.agent().asks(deploy()).await;
    let card = chat.next_card().await;
    mia.presses(&card.button("Approve")).await;
    seen.page("One vote of two", &card.once("has a vote", |page| page.text.contains(MIA)).await);
    seen.add("The same person votes again", &mia.is_refused(&card.button("Approve")).await);

    app.advance(hours(1)).await;
    seen.page("Reply: a reminder", &chat.next_message().await.page);

    app.advance(hours(3)).await;
    let mut news = [chat.next_message().await, chat.next_message().await];
    news.sort_by_key(|message| message.channel.clone());
    seen.page("Reply: an escalation", &news[0].page);
    seen.page("Escalated", &news[1].page);

    app.advance(hours(20)).await;
    seen.page("Expired", &card.settled().await);
}

async fn private_and_cut(app: &Sayso, chat: &Chat, seen: &mut Transcript) {
    app.agent().asks(call("set_salary", json!({"employee": "E-1027", "yearly": 68_000}))).await;
    let card = chat.next_card().await;
    seen.add("Notification", &card.posted.notification);
    seen.page("Private", &card);

    let rows: Vec<_> = (1..=150).map(|row| format!("SKU-{row:04} is out of stock")).collect();
    let report = json!({"path": "reports/stock.txt", "content": rows.join("\n")});
    app.agent().asks(call("write_file", report)).await;
    seen.page("Cut", &chat.next_card().await.posted.page);
}

async fn commands(app: &Sayso, chat: &Chat, seen: &mut Transcript) {
    let mia = chat.person(MIA);
    for command in ["help", "whoami", "pending", "grants"] {
        seen.page(command, &mia.asks(command).await);
    }
    let request = app.agent().asks(damaged_order_refund()).await;
    // The list links to the card only once that is posted.
    app.agent().awaits(&request, "notice", "posted").await;
    seen.page("pending, with a request", &mia.asks("pending").await);
    let grant = json!({"decisions": {"0": {"action": "approve", "grant": "1h"}}});
    app.api(MIA).decides(&request, grant).await.json(200);
    seen.page("grants, with a grant", &mia.asks("grants").await);
    seen.page("whoami, from a stranger", &chat.person(STRANGER).asks("whoami").await);
}
