//! What is for one person: commands, Slack's Home tab, and the requester's direct message.

mod asking;
mod console_links;
mod requester;
mod slack;
mod teams;

use crate::harness::*;

const RULES: &str = r#"
    [[rules]]
    name = "refunds"
    tools = ["issue_refund"]
    verdict = "ask"
    tier = "manager"
    grants = ["1h"]

    [[rules]]
    name = "payroll"
    tools = ["set_salary"]
    verdict = "ask"
    private = true
    grants = ["1h"]

    [[rules]]
    name = "cases"
    tools = ["close_case"]
    verdict = "ask"
    viewers = ["mia@example.com"]
    grants = ["1h"]
"#;

const GRANT: &str = "Approve this exact call for 1h";

/// Mia approves the call from Details, with a grant.
async fn grant(chat: &Chat, app: &Sayso, submission: Value) {
    app.agent().asks(submission).await;
    let details = chat.person(MIA).opens(&chat.next_card().await.button("Details")).await;
    chat.person(MIA).opens(&details.page.button(GRANT)).await.submit().await;
    assert_eq!(app.resume.hears().await.statuses(), ["approved"]);
}
