//! Roles from Slack's directory: people matched by email, and user groups.

use crate::harness::*;
use crate::stand_in::slack::{Account, Fault, Slack};

const SRE: &str = "groups.sre = { tier = 'manager', slack = 'S0SRE' }";
const LOOK_UPS: [&str; 4] = ["auth.test", "users.info", "users.lookupByEmail", "usergroups.list"];
const NOT_FULL_MEMBERS: [(&str, Account); 5] = [
    ("guest@example.com", Account::Guest),
    ("single@example.com", Account::SingleChannelGuest),
    ("outsider@example.com", Account::Outsider),
    ("robot@example.com", Account::Bot),
    ("deleted@example.com", Account::Deleted),
];

/// A refund that waits for a manager.
struct Waiting {
    chat: Chat,
    app: Sayso,
    request: Request,
    card: Page,
}

impl Waiting {
    async fn on(slack: &Slack, changes: &str) -> Self {
        let chat = slack.chat();
        let app = Sayso::in_chat(&chat, changes).await;
        let request = app.agent().asks(refund()).await;
        let card = chat.next_card().await.posted.page;
        Self { chat, app, request, card }
    }

    /// What the person is told.
    async fn refuses(&self, person: &'static str) -> String {
        let words = self.chat.person(person).is_refused(&self.card.button("Approve")).await;
        assert_eq!(self.app.statuses(&self.request).await, ["pending"], "{person}");
        words
    }

    /// Approves it, under the person's email.
    async fn yields_to(&self, person: &'static str) {
        self.chat.person(person).presses(&self.card.button("Approve")).await;
        self.app.audited(&self.request, "approved").await.assert_has(json!([{"actor": person}]));
    }
}

/// A configuration in which each of `NOT_FULL_MEMBERS` is a manager.
fn enrol_the_others(slack: &Slack) -> String {
    let entries = NOT_FULL_MEMBERS.map(|(person, account)| {
        slack.set_account(person, account);
        format!("{{ email = '{person}', tier = 'manager' }}")
    });
    format!("people = [{}, {{ email = '{MIA}', tier = 'manager' }}]", entries.join(", "))
}

#[tokio::test]
async fn an_entry_without_an_id_is_matched_by_a_full_members_email() {
    let slack = Slack::start().await;
    slack.leave_out_id_of(MIA);
    slack.leave_out_id_of(OTTO);
    slack.set_email(MIA, "Mia@Example.com");
    let refund = Waiting::on(&slack, "").await;

    refund.refuses(STRANGER).await;
    refund.refuses(OTTO).await.assert_contains("manager");
    refund.yields_to(MIA).await;
}

#[tokio::test]
async fn notify_mentions_a_person_who_is_listed_without_an_id() {
    let slack = Slack::start().await;
    slack.leave_out_id_of(MIA);
    let rules = format!("rules = [{{ name = 'loud', verdict = 'ask', notify = ['{MIA}'] }}]");

    assert_eq!(Waiting::on(&slack, &rules).await.card.mentions, [MIA]);
}

#[tokio::test]
async fn an_entry_with_an_id_is_never_matched_by_email() {
    let slack = Slack::start().await;
    // Without an id for one person, sayso has to look people up.
    slack.leave_out_id_of(VIC);
    slack.set_email(STRANGER, MIA);
    let refund = Waiting::on(&slack, "").await;

    refund.refuses(STRANGER).await;
    refund.yields_to(MIA).await;
}

#[tokio::test]
async fn only_full_members_hold_anything_by_email_or_by_group() {
    let slack = Slack::start().await;
    let people = enrol_the_others(&slack);
    let others = NOT_FULL_MEMBERS.map(|(person, _)| person);
    others.iter().for_each(|person| slack.leave_out_id_of(person));
    slack.set_user_group("S0SRE", &others);
    let refund = Waiting::on(&slack, &format!("{people}\n{SRE}")).await;

    for person in others {
        refund.refuses(person).await.to_lowercase().assert_lacks("try again");
    }
    refund.yields_to(MIA).await;
}

#[tokio::test]
async fn a_guest_or_an_outsider_who_is_listed_by_id_holds_their_tier() {
    for person in ["guest@example.com", "outsider@example.com"] {
        let slack = Slack::start().await;
        let people = enrol_the_others(&slack);
        slack.leave_out_id_of(MIA);
        slack.set_user_group("S0SRE", &[]);

        Waiting::on(&slack, &format!("{people}\n{SRE}")).await.yields_to(person).await;
    }
}

#[tokio::test]
async fn a_user_group_gives_its_tier_to_someone_who_is_not_listed() {
    let slack = Slack::start().await;
    slack.set_user_group("S0SRE", &[STRANGER]);
    let refund = Waiting::on(&slack, SRE).await;

    refund.refuses(OTTO).await.assert_contains("manager");
    refund.yields_to(STRANGER).await;
}

#[tokio::test]
async fn the_highest_tier_that_a_person_holds_wins() {
    let groups = format!("{SRE}\ngroups.all = {{ tier = 'viewer', slack = 'S0ALL' }}");
    for person in [VIC, MIA] {
        let slack = Slack::start().await;
        slack.set_user_group("S0SRE", &[VIC]);
        slack.set_user_group("S0ALL", &[VIC, MIA, OTTO]);
        let refund = Waiting::on(&slack, &groups).await;

        refund.refuses(OTTO).await;
        refund.yields_to(person).await;
    }
}

#[tokio::test]
async fn notify_mentions_a_user_group() {
    let slack = Slack::start().await;
    slack.set_user_group("S0SRE", &[OTTO]);
    let changes =
        format!("{SRE}\nrules = [{{ name = 'loud', verdict = 'ask', notify = ['sre'] }}]");

    assert_eq!(Waiting::on(&slack, &changes).await.card.mentions, ["@S0SRE"]);
}

/// The stand-in fails any click that is not acknowledged within three seconds.
#[tokio::test]
async fn a_look_up_that_fails_or_hangs_refuses_in_time() {
    for method in ["users.info", "usergroups.list"] {
        for fault in [Fault::Status(503), Fault::Error("missing_scope"), Fault::Hang] {
            let slack = Slack::start().await;
            slack.set_user_group("S0SRE", &[STRANGER]);
            slack.fails_next(method, fault);
            let refund = Waiting::on(&slack, SRE).await;

            refund.refuses(STRANGER).await.assert_says("try again");

            if !matches!(fault, Fault::Hang) {
                refund.yields_to(STRANGER).await;
            }
        }
    }
}

#[tokio::test]
async fn nobody_is_looked_up_when_the_configuration_says_it_all() {
    let slack = Slack::start().await;
    let rules = format!("rules = [{{ name = 'loud', verdict = 'ask', notify = ['{MIA}'] }}]");
    let refund = Waiting::on(&slack, &rules).await;

    refund.refuses(STRANGER).await;
    refund.yields_to(MIA).await;

    for method in LOOK_UPS {
        assert!(slack.calls(method).is_empty(), "{method}");
    }
}

#[tokio::test]
async fn whatever_costs_someone_their_role_is_named_to_them_and_in_the_log() {
    let slack = Slack::start().await;
    slack.leave_out_id_of(MIA);
    slack.set_account(MIA, Account::Unconfirmed);
    let refund = Waiting::on(&slack, "").await;

    refund.refuses(MIA).await;

    let whoami = refund.chat.person(MIA).asks("whoami").await.text;
    let doctor = refund.app.cli("ops").run(&["doctor"]).await.failure();
    for told in [whoami, refund.app.log(), doctor] {
        told.assert_contains("is_email_confirmed");
        told.assert_contains("[[people]]");
    }
}

#[tokio::test]
async fn a_group_that_cannot_be_read_costs_only_its_own_roles() {
    let groups = format!("{SRE}\ngroups.gone = {{ tier = 'admin', slack = 'S0GONE' }}");
    let slack = Slack::start().await;
    slack.set_user_group("S0SRE", &[STRANGER]);
    let refund = Waiting::on(&slack, &groups).await;
    refund.yields_to(STRANGER).await;
    refund.app.log().assert_contains("groups.gone");
    assert_eq!(slack.calls("usergroups.list").len(), 1);

    let slack = Slack::start().await;
    slack.fails_next("usergroups.list", Fault::Error("plan_upgrade_required"));
    let refund = Waiting::on(&slack, &groups).await;
    refund.yields_to(MIA).await;
    refund.app.log().assert_contains("plan_upgrade_required");
}

#[tokio::test]
async fn a_mention_outlasts_a_slow_look_up_and_follows_a_failed_one() {
    let notify = format!("defaults.notify = ['{MIA}']");
    assert_eq!(Waiting::on(&Slack::start_cold().await, &notify).await.card.mentions, [MIA]);

    let slack = Slack::start().await;
    slack.leave_out_id_of(MIA);
    slack.fails_next("users.lookupByEmail", Fault::Status(503));
    let refund = Waiting::on(&slack, &notify).await;

    refund.card.text.assert_lacks("Notified:");
    assert_eq!(refund.chat.next_message().await.page.mentions, [MIA]);
}

#[tokio::test]
async fn a_command_and_a_form_are_answered_even_if_slack_must_be_acknowledged_first() {
    let slack = Slack::start().await;
    slack.leave_out_id_of(MIA);
    let refund = Waiting::on(&slack, "").await;
    slack.fails_next("users.info", Fault::Hang);
    let (mia, reject) = (refund.chat.person(MIA), refund.card.button("Reject"));

    let (answer, refusal) = tokio::join!(mia.asks("pending"), mia.is_refused(&reject));

    answer.text.assert_says("try again");
    refusal.assert_says("try again");
    slack.calls("views.open")[0].arguments.to_string().assert_contains("One moment");
}
