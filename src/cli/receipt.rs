//! `sayso receipt`.

use clap::Args;

use super::{Exit, exit};

#[derive(Args)]
pub struct Receipt {}

impl Receipt {
    pub async fn run(self) -> Exit {
        exit(false)
    }
}
