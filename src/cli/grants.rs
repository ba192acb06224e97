//! `sayso grants`.

use clap::Args;

use super::{Exit, exit};

#[derive(Args)]
pub struct Grants {}

impl Grants {
    pub async fn run(self) -> Exit {
        exit(false)
    }
}
