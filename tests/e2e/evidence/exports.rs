//! `sayso audit verify FILE`, with no server and no token.

use super::{approved_refund, take_checkpoint, verify};
use crate::harness::*;

/// Seven rows: the policy, then three refunds requested and approved. An export adds an eighth.
async fn three_refunds() -> Sayso {
    let app = Sayso::start().await;
    for amount in [json!(30_000), json!(900_000), json!("950000")] {
        approved_refund(&app, amount).await;
    }
    app
}

async fn export(app: &Sayso, options: &[&str]) -> String {
    let output = app.cli("auditor").run(&[&["audit", "export"], options].concat()).await;
    output.success();
    output.stdout
}

async fn lines(app: &Sayso) -> Vec<String> {
    export(app, &["--format", "jsonl"]).await.lines().map(str::to_owned).collect()
}

async fn offline(text: &str, options: &[&str]) -> Output {
    let cli = Cli::in_new_folder();
    cli.write("audit.jsonl", text);
    verify(&cli, &[&["audit.jsonl"], options].concat()).await
}

#[tokio::test]
async fn an_export_verifies_however_it_was_saved() {
    let app = three_refunds().await;
    let lines = lines(&app).await;
    let whole = format!("whole: 8 rows, head {}", app.verify_audit().await["head"].text());

    for text in [
        lines.join("\n"),
        format!("\u{FEFF}{}\r\n", lines.join("\r\n")),
        format!("\n  {}\n\n", lines.join(" \n\t\n")),
    ] {
        offline(&text, &[]).await.success().assert_contains(&whole);
    }
}

#[tokio::test]
async fn the_first_row_changed_removed_or_moved_is_named() {
    let lines = lines(&three_refunds().await).await;
    let arranged = |rows: &[usize]| rows.iter().map(|row| lines[row - 1].clone() + "\n").collect();
    let whole = lines.join("\n");

    for (text, verdict) in [
        (whole.replace("900000", "9000"), "row 4: it was changed (line 4)"),
        (whole.replace(MIA, ADA), "row 1: it was changed"),
        (whole.replace("{\"seq\":4,", "{\"seq\":9,"), "row 4: it was changed"),
        (whole.replace("{\"seq\":4,", "{\"by\":1,\"seq\":4,"), "row 4: line 4 is not a row"),
        (whole[..whole.len() - 9].to_owned(), "row 8: line 8 is not a row (it is cut short)"),
        (arranged(&[1, 2, 4, 5]), "row 3: it is missing"),
        (arranged(&[1, 2, 4, 5, 3]), "row 3: it was moved from line 3 to line 5"),
        (arranged(&[1, 2, 2, 3]), "row 3: line 3 holds row 2 a second time"),
        (arranged(&[3, 2, 1]), "newest first"),
    ] {
        offline(&text, &[]).await.failure().assert_contains(verdict);
    }
    let other = self::lines(&three_refunds().await).await;
    let spliced = [&lines[..3], &other[3..]].concat().join("\n");
    offline(&spliced, &[]).await.failure().assert_contains("row 4: it does not follow");
}

#[tokio::test]
async fn a_file_of_another_kind_is_told_why_it_cannot_be_verified() {
    let app = three_refunds().await;
    let list = app.cli("auditor").run(&["audit", "list", "--json"]).await.stdout;

    for (text, cause) in [
        (export(&app, &["--format", "csv"]).await, "it is CSV"),
        (export(&app, &["--format", "jsonl", "--event", "approved"]).await, "was filtered"),
        (list, "a JSON document"),
        ("\n".to_owned(), "no rows"),
        ("{\0\"\0".to_owned(), "save it as UTF-8"),
    ] {
        offline(&text, &[]).await.failure().assert_contains(cause);
    }
}

#[tokio::test]
async fn a_range_is_checked_against_a_checkpoint_and_says_what_is_not_shown() {
    let mut app = three_refunds().await;
    let checkpoint = take_checkpoint(&mut app).await.to_string();
    approved_refund(&app, json!(30_000)).await;
    let (lines, cli) = (lines(&app).await, Cli::in_new_folder());
    let keys = app.get_without_credentials("/.well-known/jwks.json").await.json(200);
    cli.write("jwks.json", &keys.to_string());
    cli.write("saved", &app.api("ops").gets("/audit/checkpoints").await.json(200).to_string());
    cli.write("range", &lines[3..].join("\n"));
    app.kill().await;

    let printed = verify(&cli, &["range", "--checkpoint", &checkpoint]).await.success();
    for part in
        ["from row 4 to 10", "Rows before 4 are not", "signature was not checked", "after 7"]
    {
        printed.assert_contains(part);
    }
    let signed = verify(&cli, &["range", "--checkpoint", "saved", "--jwks", "jwks.json"]).await;
    signed.success().assert_contains("signature is good");

    let other = self::lines(&three_refunds().await).await;
    for (rows, verdict) in
        [(&lines[..6], "ends at row 6"), (&lines[7..], "Give a later"), (&other[..], "rewritten")]
    {
        let output = offline(&rows.join("\n"), &["--checkpoint", &checkpoint]).await;
        output.failure().assert_contains(verdict);
    }
}

#[tokio::test]
async fn matches_are_printed_only_from_a_sound_chain() {
    let app = three_refunds().await;
    let lines = lines(&app).await;
    let when = ["--when", "event == 'approved' && args.amount > 100000"];

    for output in [offline(&lines.join("\n"), &when).await, verify(&app.cli("ops"), &when).await] {
        output.success().assert_contains("Rows that match: 1.");
        // An amount sent as text must not hide its row.
        output.stderr.assert_contains("cannot judge them: 1 (row 7");
        let rows = output.stdout.lines().map(|line| line.parse::<Value>().expect("JSON"));
        Value::from_iter(rows).assert_has(json!([{"seq": 5, "actor": MIA}, {"seq": 7}]));
    }
    let broken = offline(&lines.join("\n").replace("950000", "95"), &when).await;
    broken.failure().assert_contains("row 6");
    assert_eq!(broken.stdout, "");
    offline(&lines[0], &["--when", "amount >"]).await.failure().assert_contains("--when");
}
