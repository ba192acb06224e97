//! `sayso doctor` says what to change.

use crate::harness::*;
use crate::stand_in::slack::{self, Slack};
use crate::stand_in::teams::{self, Operation, Teams};

const GROUP: &str = "9b2e0000-0000-4000-8000-000000000001";

#[tokio::test]
async fn slack_faults_come_with_their_fixes() {
    let slack = Slack::start_with_socket().await;
    let chat = slack.chat();
    let app = Sayso::in_chat(&chat, "groups.sre.slack = 'S0SRE'").await;
    let doctor = async || app.cli("ops").run(&["doctor"]).await;

    slack.set_bot_in_channel("approvals", false);
    let printed = doctor().await.failure();
    printed.assert_contains("invite @sayso to #approvals");
    printed.assert_contains("set groups.sre.slack");
    printed.assert_contains("2 to fix");

    slack.set_bot_in_channel("approvals", true);
    slack.set_user_group("S0SRE", &[OTTO]);
    let printed = doctor().await.success();
    for subject in ["database", "app token", "bot token", "channel approvals", "group sre", ADA] {
        printed.assert_contains(subject);
    }

    slack.fails_next("auth.test", slack::Fault::Error("invalid_auth"));
    let printed = doctor().await.failure();
    printed.assert_contains("set slack.bot_token");
    printed.assert_lacks("xoxb-");
    assert!(chat.messages().is_empty());
}

#[tokio::test]
async fn teams_faults_come_with_their_fixes() {
    let teams = Teams::start().await;
    teams.set_group(GROUP, &[OTTO]);
    let app = Sayso::in_chat(&teams.chat(), &format!("groups.sre.entra = '{GROUP}'")).await;
    let doctor = async || app.cli("ops").run(&["doctor"]).await;
    doctor().await.success().assert_contains("Entra group sre");

    for (operation, status, code, fix) in [
        (Operation::Roster, 403, "BotNotInConversationRoster", "add the sayso app to the team"),
        (Operation::Roster, 404, "ConversationNotFound", "mention it in the channel"),
        (Operation::GroupMembers, 403, "Authorization_RequestDenied", "GroupMember.Read.All"),
        (Operation::CheckGroups, 403, "Authorization_RequestDenied", "User.ReadBasic.All"),
        (Operation::GroupMembers, 404, "Request_ResourceNotFound", "set groups.sre.entra"),
    ] {
        teams.fails_next(operation, teams::Fault::Error(status, code));
        doctor().await.failure().assert_contains(fix);
    }

    let cli = app.cli("ops");
    cli.write("sayso.toml", &cli.read("sayso.toml").replace(teams::CLIENT_SECRET, "outdated"));
    let printed = doctor().await.failure();
    printed.assert_contains("set teams.client_secret");
    printed.assert_lacks("outdated");
}

#[tokio::test]
async fn what_would_fail_or_leak_later_does_not_pass() {
    let (slack, teams) = (Slack::start().await, Teams::start().await.without_ids());
    slack.share_outside("approvals");
    teams.set_profile(MIA, json!({"userRole": "guest"}));
    teams.set_profile(ADA, json!({"tenantId": teams::OTHER_TENANT}));
    let app = Sayso::in_chats(&[slack.chat(), teams.chat()], "").await;
    let cli = app.cli("ops");
    let file = cli.read("sayso.toml");

    let printed = cli.run(&["doctor"]).await.failure();
    printed.assert_contains("#approvals is shared outside");
    printed.assert_contains("Teams channel approvals: it is shared outside");
    printed.assert_contains(&format!("FAILED  Teams member {MIA}: the account is a guest"));

    cli.write("sayso.toml", &file.replace("slack = \"C0APPROVALS\"", ""));
    cli.run(&["doctor"]).await.failure().assert_contains("[slack]: no card would go there");

    let address = app.url().trim_start_matches("http://");
    for (path, words) in [("", "ok      http://"), ("/wrong", "check public_url")] {
        let file = file.replace("127.0.0.1:0", address);
        cli.write("sayso.toml", &format!("public_url = '{}{path}'\n{file}", app.url()));
        let printed = cli.run(&["doctor"]).await.failure();
        assert_eq!(printed.matches(words).count(), 2, "{printed}");
    }
}

#[tokio::test]
async fn check_says_that_google_cannot_give_a_fresh_sign_in() {
    let cli = Cli::in_new_folder();
    let oidc =
        "oidc = { issuer = 'https://accounts.google.com', client_id = 'c', client_secret = 's' }";
    cli.write(
        "sayso.toml",
        &format!("{oidc}\ndefaults.surfaces = ['sso']\nagents.a.secret = '{}'", secret_of("a")),
    );

    cli.run(&["check"]).await.success().assert_contains("Google cannot be made to ask");
}

#[tokio::test]
async fn a_database_that_cannot_be_used_is_named_and_none_is_created() {
    let cli = Cli::in_new_folder();
    let agent = format!("agents.a.secret = '{}'", secret_of("a"));
    cli.write("sayso.toml", &agent);
    cli.run(&["doctor"]).await.success();
    assert!(!cli.path("sayso.db").exists());

    cli.write("sayso.db", &"not a database ".repeat(100));
    for command in ["doctor", "serve"] {
        let printed = cli.run(&[command]).await.failure();
        assert_eq!(printed.matches("not a database").count(), 1, "{printed}");
    }
    cli.write("sayso.toml", &format!("database = 'sqlite:missing/sayso.db'\n{agent}"));
    cli.run(&["doctor"]).await.failure().assert_contains("cannot write to its folder");
}
