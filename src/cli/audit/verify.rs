//! `sayso audit verify`.

use crate::{
    cli::{Exit, exit, output::say},
    client::AdminClient,
    domain::text::excerpt,
    wire::Verification,
};

pub async fn verify(client: &AdminClient) -> Exit {
    let Verification { ok, rows, head, first_bad_seq } = client.get(&["audit", "verify"]).await?;
    match first_bad_seq {
        None => say!("The audit chain is whole: {rows} rows, head {}.", excerpt(&head, 64))?,
        Some(seq) => {
            say!("The audit chain is broken at row {seq}: it was changed, removed or moved.")?
        }
    }
    exit(ok)
}
