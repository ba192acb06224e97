//! `sayso audit verify`.

mod anchor;
mod database;
mod export;
mod matches;

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Context;
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use self::{anchor::Anchor, matches::Matches};
use crate::{
    agent::client::AdminClient,
    cli::{Exit, exit, options::Remote, output::say, receipt},
    model::domain::{audit::Flaw, text::excerpt},
};

#[derive(Args)]
pub struct Verify {
    /// A JSON Lines export, or - for standard input, to check offline. Without it, the server's log
    file: Option<PathBuf>,
    /// Require the chain to match this: a checkpoint, a file of them, or a SEQ:HASH noted earlier
    #[arg(long, value_name = "C")]
    checkpoint: Vec<String>,
    /// Check the checkpoints' signatures with a saved jwks.json [default without FILE: the server's]
    #[arg(long, value_name = "JWKS", requires = "checkpoint")]
    jwks: Option<PathBuf>,
    /// If all is well, print the rows that meet this CEL condition, as JSON Lines
    #[arg(long, value_name = "EXPR")]
    when: Option<String>,
}

/// The result of verifying the chain from its first row.
struct Walk {
    first: i64,
    /// The number and hash of the last valid row.
    last: i64,
    head: String,
    /// The rows before `first` were deleted by retention.
    is_pruned: bool,
    /// The newest `erased` row on which what remains of other rows rests.
    erased_by: Option<i64>,
    /// Why the next row is invalid.
    fault: Option<Fault>,
}

enum Fault {
    Broken(String),
    /// A file lacks the row. That may be true of the file alone, and not of the log.
    Gap(String),
}

/// The rows that checkpoints name, each with its hash once verification has reached it.
type KnownHashes = BTreeMap<i64, Option<String>>;

impl Verify {
    pub async fn run(self, remote: &Remote) -> Exit {
        let mut anchors = Vec::new();
        for given in &self.checkpoint {
            anchors.extend(anchor::read(given).context("--checkpoint")?);
        }
        let mut matches = self.when.as_deref().map(Matches::new).transpose()?;
        if (self.jwks.is_some() || self.file.is_none()) && anchors.iter().any(Anchor::is_signed) {
            let keys = receipt::keys(self.jwks.as_deref(), remote).await?;
            anchors.iter_mut().try_for_each(|anchor| anchor.check_signature(&keys))?;
        }

        let mut known_hashes = anchors.iter().map(|anchor| (anchor.seq, None)).collect();
        let walk = match &self.file {
            Some(path) => export::walk(path, &mut known_hashes, matches.as_mut())
                .with_context(|| format!("cannot verify {}", path.display()))?,
            None => {
                let client = remote.as_operator()?;
                let walk = database::walk(&client, &mut known_hashes).await?;
                if let (Some(when), Some(matches), None) = (&self.when, &mut matches, &walk.fault) {
                    database::search(&client, when, walk.last, matches).await?;
                }
                walk
            }
        };

        let (is_sound, report) = walk.judge(&anchors, &known_hashes);
        match matches {
            None => say!("{report}")?,
            // Print the verdict first and to stderr, so that it does not depend on the pipe that
            // takes the matches.
            Some(matches) => {
                eprintln!("{report}");
                if is_sound {
                    matches.print()?;
                }
            }
        }
        exit(is_sound)
    }
}

/// Checks the server's log, and says so in one line.
pub async fn verify(client: &AdminClient) -> Exit {
    let walk = database::walk(client, &mut KnownHashes::new()).await?;
    say!("{}", walk.headline())?;
    exit(walk.fault.is_none())
}

impl Walk {
    fn headline(&self) -> String {
        let Self { first, last, .. } = self;
        let head = excerpt(&self.head, 64);
        match &self.fault {
            Some(Fault::Gap(found)) => format!(
                "This file is partial. It has a gap at row {}: it is missing, and {found}.\n\
                 The export was filtered, or made by someone who may not see every row, or else the \
                 row was removed. The file cannot show which, and its later rows were not checked.\n\
                 To verify the chain, export with a token that has no person, agents or tenants, \
                 and with no filter but --since and --until.",
                last.saturating_add(1)
            ),
            Some(Fault::Broken(fault)) => {
                format!("The audit chain is broken at row {}: {fault}.", last.saturating_add(1))
            }
            None if *first == 1 => format!("The audit chain is whole: {last} rows, head {head}."),
            None => format!("The audit chain is whole from row {first} to {last}, head {head}."),
        }
    }

    /// Returns whether the log is intact, and a report of what that does and does not prove.
    fn judge(&self, anchors: &[Anchor], known_hashes: &KnownHashes) -> (bool, String) {
        if self.fault.is_some() {
            return (false, self.headline());
        }
        let Self { first, last, .. } = *self;
        let mut lines = Vec::new();
        let mut faults = Vec::new();
        let mut covered = None;
        for anchor in anchors {
            match &known_hashes[&anchor.seq] {
                _ if anchor.seq > last => faults.push(format!(
                    "The audit chain ends at row {last}, short of {anchor}. Rows were cut from \
                     its end, or this copy was taken too early or with --until."
                )),
                None => {
                    lines.push(format!("These rows start after {anchor}, so it shows nothing."))
                }
                Some(hash) if *hash == anchor.hash => {
                    covered = covered.max(Some(anchor.seq));
                    lines.push(format!("It matches {anchor}. {}", anchor.trust()));
                }
                Some(_) => faults.push(format!(
                    "The audit chain does not match {anchor}. It was rewritten at or before that \
                     row, or the checkpoint is another server's."
                )),
            }
        }
        if faults.is_empty() && !anchors.is_empty() && covered.is_none() {
            faults.push(format!(
                "These rows start at row {first}, after every checkpoint given. Give a later one."
            ));
        }
        if !faults.is_empty() {
            return (false, faults.join("\n"));
        }
        lines.insert(0, self.headline());
        if first > 1 && self.is_pruned {
            lines.push(format!("The log records that retention deleted the rows before {first}."));
        } else if first > 1 {
            lines.push(format!(
                "Rows before {first} are not here, so nothing is shown about them, nor that the \
                 range was meant to start here."
            ));
        }
        match covered {
            None => {
                lines.push("Without --checkpoint, a cut tail or a rewrite can go unseen.".into())
            }
            Some(seq) if seq < last => lines.push(format!(
                "No checkpoint covers the rows after {seq}: a cut or a rewrite there can go unseen."
            )),
            Some(_) => {}
        }
        if let Some((by, _)) = self.erased_by.zip(covered).filter(|(by, covered)| by > covered) {
            lines.push(format!(
                "What remains of erased rows rests on row {by}, which no checkpoint given covers."
            ));
        }
        (true, lines.join("\n"))
    }
}

fn explain(flaw: Flaw) -> &'static str {
    match flaw {
        Flaw::Changed => "it was changed",
        Flaw::Removed => "it was removed",
        Flaw::Reordered => "another row stands in its place",
        Flaw::Unlinked => "it does not follow the row before, so one of the two was rewritten",
        Flaw::Unattested => "it is marked as erased, and no erased row attests what it now holds",
        Flaw::Unsigned => "it was deleted, and no signing_key of the server signed the new start",
    }
}

/// Drawn only when standard error is a terminal.
fn progress_bar(counter: &str) -> ProgressBar {
    let template = format!("Verifying {{wide_bar}} {counter}, {{eta}} left");
    let style = ProgressStyle::with_template(&template).expect("a valid template");
    ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear)
}
