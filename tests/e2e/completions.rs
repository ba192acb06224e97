//! `sayso completions`.

use tokio::process::Command;

use crate::harness::*;

#[tokio::test]
async fn bash_completes_commands_and_flags_and_other_shells_get_a_script() {
    let cli = Cli::in_new_folder();
    for shell in ["bash", "zsh", "fish", "elvish", "PowerShell"] {
        let script = cli.run(&["completions", shell]).await.success();
        script.assert_contains("copy-database");
        cli.write(shell, &script);
    }

    for (typed, offered) in [("back", "backup"), ("requests --ten", "--tenant")] {
        let press_tab = format!(
            r#"source "$0"; COMP_WORDS=(sayso {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
               _sayso sayso "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"
               echo "${{COMPREPLY[@]}}""#
        );
        let bash = Command::new("bash").args(["-c", &press_tab]).arg(cli.path("bash")).output();
        assert_eq!(String::from_utf8_lossy(&bash.await.expect("bash").stdout).trim(), offered);
    }
}
