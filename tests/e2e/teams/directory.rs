//! Roles that come from a member's email address and from Entra groups.

use super::{start, start_on};
use crate::harness::*;
use crate::stand_in::teams::{APP, Fault, OTHER_TENANT, Operation, TENANT, Teams};

const GROUP: &str = "9b2e0000-0000-4000-8000-000000000001";

async fn start_with_group(members: &[&str]) -> (Teams, Chat, Sayso) {
    let teams = Teams::start().await;
    teams.set_group(GROUP, members);
    start_on(teams, &format!("groups.finance = {{ tier = 'manager', entra = {GROUP:?} }}")).await
}

#[tokio::test]
async fn nothing_is_looked_up_when_everyone_has_an_id() {
    let (teams, chat, app) = start().await;
    app.agent().asks(refund()).await;
    let approve = chat.next_card().await.button("Approve");

    chat.person(STRANGER).is_refused(&approve).await.assert_says("no role");
    chat.person(MIA).presses(&approve).await;

    assert_eq!(app.resume.hears().await.statuses(), ["approved"]);
    assert!(
        [Operation::Member, Operation::CheckGroups].iter().all(|it| teams.answers(*it).is_empty())
    );
}

#[tokio::test]
async fn a_person_without_an_id_is_matched_by_email_in_any_letter_case() {
    let (teams, chat, app) = start_on(Teams::start().await.without_ids(), "").await;
    teams.set_profile(MIA, json!({"email": "Mia@Example.COM"}));
    app.agent().asks(refund()).await;
    let approve = chat.next_card().await.button("Approve");

    chat.person(STRANGER).is_refused(&approve).await.assert_says("no role");
    chat.person(OTTO).is_refused(&approve).await.assert_contains("manager");
    chat.person(MIA).presses(&approve).await;

    assert_eq!(app.resume.hears().await.only_call()["by"], json!([MIA]));
}

#[tokio::test]
async fn a_guest_holds_nothing_whatever_their_email() {
    let (teams, chat, app) = start_on(Teams::start().await.without_ids(), "").await;
    let request = app.agent().asks(refund()).await;
    let approve = chat.next_card().await.button("Approve");

    for (guest, mark) in [
        ("gus@example.com", json!({"userRole": "guest"})),
        ("ann@example.com", json!({"userRole": "anonymous"})),
        ("eve@example.com", json!({"userPrincipalName": "eve_a.example#EXT#@example.com"})),
        ("ted@example.com", json!({"tenantId": OTHER_TENANT})),
    ] {
        teams.set_profile(guest, mark.with(json!({"email": ADA})));
        chat.person(guest).is_refused(&approve).await.assert_says("no role");
    }

    assert_eq!(app.statuses(&request).await, ["pending"]);
}

#[tokio::test]
async fn an_id_in_the_configuration_is_not_overridden_by_a_matching_email() {
    let (teams, chat, app) = start_with_group(&[]).await;
    teams.set_profile(STRANGER, json!({"email": ADA}));
    let request = app.agent().asks(refund()).await;

    chat.person(STRANGER).is_refused(&chat.next_card().await.button("Approve")).await;

    assert_eq!(app.statuses(&request).await, ["pending"]);
}

#[tokio::test]
async fn an_entra_group_gives_its_tier_to_listed_and_unlisted_members() {
    let guest = "gus@example.com";
    let (teams, chat, app) = start_with_group(&[VIC, STRANGER, guest]).await;
    teams.set_profile(guest, json!({"userRole": "guest"}));

    for member in [VIC, STRANGER] {
        app.agent().asks(refund().with(json!({"summary": member}))).await;
        let approve = chat.next_card().await.button("Approve");
        chat.person(OTTO).is_refused(&approve).await.assert_contains("manager");
        chat.person(guest).is_refused(&approve).await.assert_says("no role");
        chat.person(member).presses(&approve).await;
        assert_eq!(app.resume.hears().await.only_call()["by"], json!([member]));
    }
}

#[tokio::test]
async fn a_group_member_cannot_approve_their_own_request() {
    let (_teams, chat, app) = start_with_group(&[STRANGER]).await;
    app.agent().asks(refund().with(json!({"requested_by": STRANGER}))).await;

    let approve = chat.next_card().await.button("Approve");

    chat.person(STRANGER).is_refused(&approve).await.assert_says("someone else");
}

#[tokio::test]
async fn a_look_up_that_fails_or_hangs_refuses_in_time_and_is_not_remembered() {
    for operation in [Operation::Member, Operation::CheckGroups] {
        for fault in [Fault::Error(503, "ServiceError"), Fault::Error(403, "Denied"), Fault::Hang] {
            let (teams, chat, app) = start_with_group(&[STRANGER]).await;
            let request = app.agent().asks(refund()).await;
            let approve = chat.next_card().await.button("Approve");
            teams.fails_next(operation, fault);

            chat.person(STRANGER).is_refused(&approve).await.assert_says("looked up");

            assert_eq!(app.statuses(&request).await, ["pending"]);
            // A look-up that hangs goes on, and the next click waits for the same one.
            if !matches!(fault, Fault::Hang) {
                chat.person(STRANGER).presses(&approve).await;
                assert_eq!(app.statuses(&request).await, ["approved"]);
            }
        }
    }
}

#[tokio::test]
async fn an_email_where_an_object_id_belongs_is_a_configuration_error() {
    let cli = Cli::in_new_folder();
    let config = format!(
        "teams = {{ app_id = {APP:?}, tenant_id = {TENANT:?}, client_secret = 'secret' }}
         people = [{{ email = {MIA:?}, tier = 'manager', teams = {MIA:?} }}]"
    );
    cli.write("sayso.toml", &config);

    cli.run(&["check"]).await.failure().assert_says("object id");
}

#[tokio::test]
async fn someone_whose_sign_in_name_differs_is_found_in_the_roster() {
    let teams = Teams::start().await.without_ids();
    teams.set_group(GROUP, &[VIC]);
    teams.set_profile(VIC, json!({"userPrincipalName": "v1042@corp.example.com"}));
    teams.set_profile(OTTO, json!({"hasLeft": true}));
    let changes = format!(
        "groups.finance = {{ tier = 'manager', entra = {GROUP:?} }}
         defaults.notify = [{VIC:?}, {OTTO:?}]"
    );
    let (_teams, chat, app) = start_on(teams, &changes).await;
    let request = app.agent().asks(refund()).await;

    let card = chat.next_card().await;
    app.api(VIC).approves(&request).await;

    assert_eq!(card.mentions, [VIC]);
    card.text.assert_contains(&format!("Could not be notified here: {OTTO}"));
}
