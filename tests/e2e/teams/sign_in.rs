//! Signing in to Microsoft without a password: a managed identity for Teams, and OAuth for mail.

use super::{notice_error, start};
use crate::harness::*;
use crate::stand_in::smtp::MailServer;
use crate::stand_in::teams::{
    APP, CLIENT_SECRET, Fault, IDENTITY_HEADER, Operation, TENANT, Teams,
};

#[tokio::test]
async fn a_managed_identity_posts_cards_from_a_machine_or_from_app_service() {
    let teams = Teams::start().await;
    let chat = teams.chat();
    let mut app = Sayso::in_chat(&chat, "").await;
    // The variable comes first, so that no test ever asks the real metadata address.
    app.restart_in_environment("AZURE_POD_IDENTITY_AUTHORITY_HOST", teams.url()).await;
    app.restart_with("teams.managed_identity = true").await;
    app.agent().asks(refund()).await;
    chat.next_card().await;

    app.restart_in_environment("IDENTITY_HEADER", IDENTITY_HEADER).await;
    app.restart_in_environment("IDENTITY_ENDPOINT", &format!("{}/app-service/token", teams.url()))
        .await;
    for _ in 0..2 {
        app.agent().asks(refund()).await;
        chat.next_card().await;
    }

    assert_eq!(teams.answers(Operation::Token), [200, 200]);
    app.log().assert_lacks(IDENTITY_HEADER);
}

#[tokio::test]
async fn a_refusal_is_given_in_microsofts_words_with_its_fix_and_without_the_secret() {
    let no_principal = "AADSTS7000229: The client is missing service principal. Trace ID: 1";
    let quoting = "AADSTS7000215: Invalid client secret stand-in~client&secret=1 provided.";
    for (operation, fault, words) in [
        (
            Operation::Token,
            Fault::Explained(401, "invalid_client", no_principal),
            ["missing service principal", "az ad sp create"],
        ),
        (
            Operation::Token,
            Fault::Explained(401, "invalid_client", quoting),
            ["secret [hidden] provided", "teams.client_secret"],
        ),
        (
            Operation::Post,
            Fault::Explained(403, "BotDisabledByAdmin", "The admin said no"),
            ["The admin said no", "admin center"],
        ),
    ] {
        let (teams, _chat, app) = start().await;
        (0..5).for_each(|_| teams.fails_next(operation, fault));

        let error = notice_error(&app, &app.agent().asks(refund()).await).await;

        for told in [error, app.log(), app.cli("ops").run(&["requests"]).await.success()] {
            words.iter().for_each(|words| told.assert_contains(words));
            told.assert_lacks(CLIENT_SECRET);
        }
    }
}

#[tokio::test]
async fn microsoft_365_takes_mail_by_oauth_once_it_has_refused_a_password() {
    let (entra, server) = (Teams::start().await, MailServer::start().await);
    let address = &server.address;
    let mut app = Sayso::start_with(&format!(
        "smtp = {{ url = 'smtp://sayso:made-up@{address}', from = 'sayso@example.com' }}
         channels.approvals.email = true"
    ))
    .await;
    let error = notice_error(&app, &app.agent().asks(refund()).await).await;
    error.assert_contains("Basic authentication is not supported");
    error.assert_contains("[smtp.oauth]");

    let login = format!("{}/login", entra.url());
    app.reload_with(&format!(
        "smtp.url = 'smtp://{address}'
         smtp.oauth = {{ app_id = '{APP}', tenant_id = '{TENANT}', client_secret = '{CLIENT_SECRET}', login_url = '{login}' }}"
    ))
    .await;

    for person in [MIA, ADA] {
        let mail = app.fast_forward(seconds(5), server.first_mail_to(person)).await;
        mail.assert_contains("issue_refund");
    }
    assert_eq!(entra.answers(Operation::Token), [200]);
}
