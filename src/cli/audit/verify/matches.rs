//! `--when`. Matches are kept in a temporary file until the chain is verified, so that none is
//! printed from a broken chain.

use std::{
    fs::File,
    io::{self, BufWriter, Seek, Write},
};

use anyhow::anyhow;

use crate::model::{
    domain::{
        audit::AuditRow,
        text::{excerpt, visible_json},
    },
    policy::row_condition::RowCondition,
};

pub struct Matches {
    condition: RowCondition,
    held: BufWriter<File>,
    count: u64,
    /// The number of rows on which the condition failed, and the first failure's cause.
    doubtful: u64,
    first_doubt: Option<String>,
}

impl Matches {
    pub fn new(when: &str) -> anyhow::Result<Self> {
        let condition = RowCondition::new(when).map_err(|fault| anyhow!("--when: {fault}"))?;
        let held = BufWriter::new(tempfile::tempfile()?);
        Ok(Self { condition, held, count: 0, doubtful: 0, first_doubt: None })
    }

    pub fn consider(&mut self, row: &AuditRow) -> anyhow::Result<()> {
        match self.condition.holds(row) {
            Ok(false) => return Ok(()),
            Ok(true) => self.count += 1,
            Err(fault) => {
                self.doubtful += 1;
                self.first_doubt.get_or_insert(format!(
                    "row {}: {}",
                    row.seq,
                    excerpt(&fault, 300)
                ));
            }
        }
        Ok(writeln!(self.held, "{}", visible_json(&serde_json::to_string(row)?))?)
    }

    pub fn print(self) -> anyhow::Result<()> {
        eprintln!("Rows that match: {}.", self.count);
        if let Some(doubt) = self.first_doubt {
            eprintln!("Also printed, as --when cannot judge them: {} ({doubt}).", self.doubtful);
        }
        let mut held = self.held.into_inner()?;
        held.rewind()?;
        io::copy(&mut held, &mut io::stdout())?;
        Ok(())
    }
}
