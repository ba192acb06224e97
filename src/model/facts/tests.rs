use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;
use crate::model::domain::json::json;

fn facts(keys: ParsedKeys, value: impl Serialize) -> Facts {
    let folders = Folders { cwd: Some("/p".to_owned()), workspace: Some("/p/".to_owned()) };
    Facts::of(&keys, &Programs::default(), &json(&json!({"it": value}).to_string()), &folders)
}

fn shell(command: &str) -> Facts {
    facts(ParsedKeys { shell: Some("it".to_owned()), ..ParsedKeys::default() }, command)
}

fn sql(query: &str) -> Facts {
    facts(ParsedKeys { sql: Some("it".to_owned()), ..ParsedKeys::default() }, query)
}

fn words(facts: &Facts) -> String {
    facts.sentences(true).join(". ")
}

#[test]
fn a_command_is_put_in_words() {
    for (command, expected) in [
        ("rm /tmp/a ../b", "Deletes 2 files outside the project: /b, /tmp/a"),
        ("rm -rf build", "Can delete 1 path in the project: build"),
        ("git reset --hard", "Can delete anywhere in the project"),
        ("cd src && cat ../a 'b c' 2>/dev/null", "Reads 2 paths in the project: a, src/b c"),
        ("cat > f <<'EOF'\n$(rm x)\nEOF", "Writes 1 file in the project: f"),
        ("sed -i '3s/[a-z]/é/g;4a x;w y' f", "Writes 1 file in the project: f"),
        ("cp a b", "Writes 1 path in the project: b. Reads 1 path in the project: a"),
        ("echo x >> ~/.bashrc", "Writes 1 file outside the project: ~/.bashrc"),
        ("cd t && ./run.py -k x", "Runs ./t/run.py"),
        (
            "python3.12 -m pip install x",
            "Can use the network. Can install software. Runs python3.12",
        ),
        ("pytest --out=../x", "Runs pytest. Names 1 path outside the project: /x"),
        (
            "ls --zap",
            "Not understood, so it may do more: an unknown flag (ls --zap). Reads anywhere in the project",
        ),
    ] {
        assert_eq!(words(&shell(command)), expected, "{command}");
    }
    assert_eq!(shell("rm /tmp/a").sentences(false), ["Deletes 1 file outside the project"]);
}

#[test]
fn a_change_of_folder_that_may_fail_leaves_both_folders_possible() {
    for command in
        ["cd a; cat ../x", "cd a || cat ../x", "cd a | cat ../x", "cd a && ls & cat ../x"]
    {
        assert!(!shell(command).is_in_workspace(), "{command}");
    }
    assert!(shell("cd a && cat ../x").is_in_workspace());
    assert!(shell("rg /api src").is_in_workspace());
    for command in ["cat /p-other/x", "git diff 'a b/../../x' y", "rg --files /etc"] {
        assert!(!shell(command).is_in_workspace(), "{command}");
    }
}

#[test]
fn only_a_plain_run_can_be_granted() {
    let granted = |command| Vec::from_iter(shell(command).grantable_programs().cloned());
    assert_eq!(granted("PYTHONPATH=. python x.py > out | head"), ["python"]);
    assert_eq!(granted("cargo test --lib"), ["cargo"]);
    for command in [
        "python x.py && rm y",
        "python /tmp/x.py",
        "python -Im pip install x",
        "python x.py https://example.com",
        "cd .. && python x.py",
        "LD_PRELOAD=x python x.py",
        "PYTHONPATH=/tmp python x.py",
        "../x",
        "bash x.sh",
        "env python x.py",
        "npm install",
        "yarn",
        "npx x",
        "./rm x",
        "unheard-of 5 rm x",
        "yarn run rm -rf src",
        "go run example.com/x@latest",
        "go test -exec x ./...",
        "tool '--out=/etc/a b'",
    ] {
        assert!(granted(command).is_empty(), "{command}");
    }
}

#[test]
fn an_operator_can_describe_a_program() {
    let table = toml::from_str("jq = { flags = '-r', operands = ['text', 'read'] }").unwrap();
    let keys = ParsedKeys { shell: Some("it".to_owned()), ..ParsedKeys::default() };
    let folders = Folders { cwd: Some("/p".to_owned()), workspace: Some("/p".to_owned()) };
    let facts = Facts::of(&keys, &Programs::new(&table), &json(r#"{"it":"jq -r .a b"}"#), &folders);
    assert_eq!(words(&facts), "Reads 1 path in the project: b");
}

#[test]
fn a_patch_and_a_path_are_read() {
    let keys = ParsedKeys { patch: Some("it".to_owned()), ..ParsedKeys::default() };
    let patch = "*** Begin Patch\n*** Update File: a\n*** Move to: ../b\n*** End Patch";
    let moved = facts(keys, patch);
    assert_eq!(json!([moved.deletes, moved.writes]), json!([["a"], ["/b", "a"]]));

    let read =
        |path| facts(ParsedKeys { reads: vec!["it".to_owned()], ..Default::default() }, path);
    assert_eq!(json!(read(json!("/p/app/[...slug]/../x")).reads), json!(["app/x"]));
    for path in [json!(7), json!(" /etc/x"), json!("file:///etc/x"), json!([]), json!("$HOME/x")] {
        assert!(!read(path.clone()).is_understood(), "{path}");
    }
}

#[test]
fn statements_are_found_wherever_they_are() {
    for (query, expected) in [
        ("delete from \"Users\"", "DELETE with no WHERE on users"),
        ("UPDATE a SET b = 1 WHERE 1 = 1", "UPDATE with no WHERE on a"),
        ("DELETE FROM a -- WHERE b = 1", "DELETE with no WHERE on a"),
        ("SELECT * FROM a JOIN s.b ON a.x = b.x; DROP TABLE c", "DROP on c. SELECT on a, s.b"),
        ("WITH g AS (DELETE FROM a WHERE b RETURNING *) SELECT 1", "DELETE on a. SELECT"),
        ("EXPLAIN ANALYZE DELETE FROM a", "DELETE with no WHERE on a. EXPLAIN"),
        ("SELECT 1 INTO b", "CREATE"),
    ] {
        assert_eq!(words(&sql(query)), expected, "{query}");
    }
    let functions = &sql("SELECT count(*), x FROM wipe()").statements[0].functions;
    assert_eq!(json!(functions), json!(["count", "wipe"]));
    for query in [
        "",
        "SELEC 1",
        "select 1 delete from orders",
        "select 1--1 into outfile 'x'",
        "SELECT 'a\\'; DROP TABLE b; --'",
        "SELECT 1 /*! INTO OUTFILE 'x' */",
    ] {
        assert!(!sql(query).is_understood(), "{query}");
    }
}

#[test]
fn what_is_too_long_or_too_deep_is_not_understood() {
    for piece in ["(", "$(", "a && ", "<<a ", "sh -c ", "python -m ", "cd a; ", "\"`", "{ ", "x\n"]
    {
        assert!(!shell(&(piece.repeat(20_000 / piece.len()) + "ls")).is_understood(), "{piece}");
    }
    for piece in ["(", "NOT ", "CASE WHEN ", "1 + ", "f(", "(SELECT "] {
        assert!(!sql(&format!("SELECT {}1", piece.repeat(3000))).is_understood(), "{piece}");
    }
    assert!(sql(&format!("SELECT {}1", "1 + ".repeat(2490))).is_understood());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500, rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn no_text_hides_a_deletion_on_the_next_line(noise in "(ls|cat|sed|<<|EOF|[ \n\t'\"\\\\$`(){}<>|&;#=é\u{10FFFF}1-]){0,12}") {
        let facts = shell(&format!("ls {noise}\nrm x"));
        // Only a backslash can join the two lines without leaving something open.
        prop_assert!(!facts.is_understood() || facts.deletes.contains("x") || noise.ends_with('\\'));
    }
}
