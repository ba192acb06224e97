//! `sayso policy`.

use clap::Args;

use super::{Exit, exit};

#[derive(Args)]
pub struct Policy {}

impl Policy {
    pub async fn run(self) -> Exit {
        exit(false)
    }
}
