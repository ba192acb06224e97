//! A seeded property: a secret in any form and any field reaches the agent, and nobody else.

use rand::distr::{Alphanumeric, SampleString};
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::harness::*;
use crate::stand_in::{slack::Slack, teams::Teams};

/// `§` stands for the secret.
const FORMS: [&str; 18] = [
    "AWS_SECRET_ACCESS_KEY=§ aws s3 ls",
    "cat > .env <<EOF\nCHAT_APP_TOKEN=§\nEOF",
    "curl -H \"Authorization: Bearer §\" a.example",
    "tool --password=§",
    "curl -u user:§ a.example",
    "https://a.example/?access_token=§&page=2",
    "ALTER ROLE app PASSWORD '§'",
    "postgres://app:Zk3/§@db.example.com/shop",
    "https://§@git.example.com",
    r#"{"user":"app","password":"§"}"#,
    "db:\n  password: §",
    r#"{"name":"DB_PASSWORD","value":"§"}"#,
    "-----BEGIN PRIVATE KEY-----\nMIIE§\n-----END PRIVATE KEY-----",
    "eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0.§",
    "ghp_§",
    "sk_live_§",
    "mysql -p§ shop",
    "The password is §",
];
const KEYS: [&str; 6] = ["pwd", "private_key_pem", "card_number", "cvv", "X-API-Key", "token"];
const FORMS_IN_A_FIELD: usize = FORMS.len() / KEYS.len();

/// Every secret is new, so none is hidden only because it repeats another.
struct Planter {
    random: StdRng,
    secrets: Vec<String>,
}

impl Planter {
    fn secret(&mut self) -> String {
        let letters = Alphanumeric.sample_string(&mut self.random, 20);
        let secret = format!("{letters}{}", self.random.random_range(0..10));
        self.secrets.push(secret.clone());
        secret
    }

    /// One field's text for each request. Together they hold every form.
    fn texts(&mut self) -> Vec<String> {
        let mut forms = FORMS.map(|form| form.replace('§', &self.secret()));
        forms.shuffle(&mut self.random);
        forms.chunks(FORMS_IN_A_FIELD).map(|forms| forms.join("\n")).collect()
    }
}

#[tokio::test]
async fn a_planted_secret_reaches_the_agent_and_nobody_else() {
    let chats = [Slack::start().await.chat(), Teams::start().await.chat()];
    let webhook = format!(r#"{{ url = "$RESUME/pager", secret = "{}" }}"#, secret_of("pager"));
    let app = Sayso::in_chats(&chats, &format!("channels.approvals.webhook = {webhook}")).await;
    let console = app.console(ADA).await;
    let mut planter = Planter { random: StdRng::seed_from_u64(12), secrets: Vec::new() };
    let [command, listed, annotation, reason, summary, comment, outcome] =
        std::array::from_fn(|_| planter.texts());
    let mut seen = Vec::new();

    for (at, key) in KEYS.into_iter().enumerate() {
        let pair = json!({"name": "DB_PASSWORD", "value": planter.secret()});
        let arguments =
            json!({"command": command[at], "more": [listed[at], pair], key: planter.secret()});
        let call = json!({
            "tool": "shell",
            "arguments": arguments,
            "annotations": {"note": annotation[at]},
            "reason": reason[at],
        });
        let submission = json!({"calls": [call], "summary": summary[at]});
        let request = app.agent().asks(&submission).await;
        for chat in &chats {
            let asks = async || {
                let mut cards = chat.messages().into_iter();
                cards.find(|card| {
                    card.page.offers("Reject") && card.page.text.contains(request.id())
                })
            };
            let card = eventually("the card", asks).await;
            seen.push(format!("{card:?}"));
        }
        let path = format!("/requests/{}", request.id());
        seen.push(console.gets(&path).await.text);
        seen.push(console.gets("/").await.text);

        let approval = json!({"rest": {"action": "approve", "comment": comment[at]}});
        seen.push(app.api(OTTO).decides(&request, approval).await.json(200).to_string());
        app.agent().awaits(&request, "delivery", "delivered").await.assert_has(submission.clone());
        let callback = app.resume.tries().into_iter().rfind(|it| it.path == "/support");
        callback.unwrap().request().assert_has(submission);
        let report = json!({"call": "0", "status": "failed", "detail": outcome[at]});
        assert_eq!(app.agent().reports(&request, report).await.status, 204);
        seen.push(console.gets(&path).await.text);
        seen.push(app.api("auditor").gets(&path).await.text);
    }

    for chat in &chats {
        let with_outcomes =
            async || Some(chat.messages()).filter(|all| all.len() == 2 * KEYS.len());
        seen.push(format!("{:?}", eventually("each card and outcome", with_outcomes).await));
    }
    let events = async || {
        let events = app.resume.tries().into_iter().filter(|it| it.path == "/pager");
        Some(Vec::from_iter(events)).filter(|events| events.len() == 2 * KEYS.len())
    };
    seen.extend(eventually("each event", events).await.into_iter().map(|event| event.body));
    for path in ["/requests", "/audit", "/audit?format=csv", "/audit?format=jsonl"] {
        seen.push(app.api("auditor").gets(path).await.text);
    }
    for path in ["/audit/export/csv", "/audit/export/jsonl"] {
        seen.push(console.gets(path).await.text);
    }
    // Check that a mask is there, since an error page would also hold no secret.
    seen.iter().for_each(|text| text.assert_contains("[hidden]"));
    for path in ["/requests", "/audit", "/deliveries", "/insights"] {
        seen.push(console.reads(path).await);
    }
    seen.push(app.log());

    for text in &seen {
        planter.secrets.iter().for_each(|secret| text.assert_lacks(secret));
    }
}
