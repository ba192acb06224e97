//! `sayso demo`, with its answers piped in.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::harness::*;

/// Runs the demo, and returns what it prints.
async fn demo(answers: &'static str) -> String {
    let cli = Cli::in_new_folder().typing(answers);
    let printed = cli.run(&["demo"]).await.success();
    let left_behind: Vec<_> = cli.path("").read_dir().expect("the folder").collect();
    assert!(left_behind.is_empty(), "{left_behind:?}");
    printed
}

/// How many of the printed audit rows record this event by this means.
fn rows(printed: &str, event: &str, via: &str) -> usize {
    let cells = |line: &str| {
        line.split(|c: char| !c.is_alphanumeric())
            .filter(|cell| !cell.is_empty())
            .map(str::to_owned)
            .collect()
    };
    let is_row = |cells: &Vec<String>| cells.first().is_some_and(|seq| seq.parse::<u32>().is_ok());
    printed
        .lines()
        .map(cells)
        .filter(is_row)
        .filter(|cells| [event, via].iter().all(|word| cells.iter().any(|cell| cell == word)))
        .count()
}

#[tokio::test]
async fn one_call_is_allowed_one_denied_and_one_approved_by_you() {
    let printed = demo("a\n").await;

    printed.assert_says("verified");
    for (event, via) in [("approved", "policy"), ("rejected", "policy"), ("approved", "person")] {
        assert_eq!(rows(&printed, event, via), 1, "{event} via {via} in:\n{printed}");
    }
}

#[tokio::test]
async fn a_mistyped_key_is_asked_again_and_r_rejects() {
    let printed = demo("x\nr\n").await;

    assert_eq!(
        (rows(&printed, "rejected", "person"), rows(&printed, "approved", "person")),
        (1, 0),
        "{printed}"
    );
}

#[tokio::test]
async fn without_an_answer_it_ends_and_approves_nothing() {
    let output = Cli::in_new_folder().run(&["demo"]).await;

    output.stdout.assert_says("approve");
    assert_eq!(rows(&output.stdout, "approved", "person"), 0, "{}", output.stdout);
}

#[tokio::test]
async fn its_link_opens_a_console_in_which_you_can_decide() {
    let cli = Cli::in_new_folder();
    let mut demo =
        cli.command(&["demo"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(demo.stdout.take().unwrap()).lines();
    let mut line_with = async |part: &str| loop {
        let line = lines.next_line().await.unwrap().expect("more output");
        if let Some(start) = line.find(part) {
            return line[start..].to_owned();
        }
    };
    let url = line_with("http://").await.split("/ ").next().unwrap().to_owned();
    let you = Browser::signed_out(&url).follows_link(&line_with("/login/").await).await;
    let inbox = you.reads("/").await;
    let mut ids = Vec::from_iter(inbox.match_indices("req_").map(|(at, _)| &inbox[at..][..36]));
    ids.sort_unstable();
    ids.dedup();
    let request = |id: &str| Request(json!({"id": id}));
    let mut pages = Vec::new();
    for id in ids {
        pages.push((id, you.reads(&format!("/requests/{id}")).await));
    }
    let with = |part: &str| pages.iter().find(|(_, page)| page.contains(part)).expect(part).0;
    for part in ["Kind regards,", "-- WHERE created_at", "refundable_amount", "890.00 EUR"] {
        assert_ne!(with(part), with("The parcel arrived broken."));
    }

    // The callback of another request must not pass for the refund's.
    you.acts(&request(with("Kind regards,")), "reject", &[("position", "0")]).await;
    you.acts(&request(with("The parcel arrived broken.")), "approve", &[("position", "2")]).await;

    line_with("The tool issue_refund may run").await;
    // Stdin stays open, so that only the console can have ended the question.
    let _keyboard = demo.stdin.take();
    assert!(demo.wait().await.unwrap().success());
}
