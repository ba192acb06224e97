//! `sayso completions`.

use std::io::Write;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Command, Exit, exit};

#[derive(Args)]
pub struct Completions {
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Exit {
        // Generate into a buffer, because the generator would panic on a closed pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Command::command(), "sayso", &mut script);
        std::io::stdout().write_all(&script)?;
        exit(true)
    }
}
