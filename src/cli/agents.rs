//! `sayso agents`.

use clap::Args;

use super::{Exit, exit};

#[derive(Args)]
pub struct Agents {}

impl Agents {
    pub async fn run(self) -> Exit {
        exit(false)
    }
}
