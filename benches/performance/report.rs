//! The table, and the notes under it.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::thread::available_parallelism;

use anyhow::Result;
use comfy_table::{Table, presets};

use crate::process;

#[derive(Default)]
pub struct Row {
    measure: String,
    figure: String,
    reference: String,
    target: String,
    result: String,
}

impl Row {
    pub fn new(measure: impl Display, figure: impl Display) -> Self {
        Self { measure: measure.to_string(), figure: figure.to_string(), ..Self::default() }
    }

    pub fn beside(self, reference: impl Display) -> Self {
        Self { reference: reference.to_string(), ..self }
    }

    pub fn target(self, target: impl Display, is_met: bool) -> Self {
        let result = if is_met { "met" } else { "MISSED" };
        Self { target: target.to_string(), result: result.to_owned(), ..self }
    }

    pub fn at_least(self, times: f64, ratio: f64) -> Self {
        self.target(format!("at least {times}×"), ratio >= times).with_ratio(ratio)
    }

    pub fn at_most(self, times: f64, ratio: f64) -> Self {
        self.target(format!("at most {times}×"), ratio <= times).with_ratio(ratio)
    }

    fn with_ratio(self, ratio: f64) -> Self {
        Self { result: format!("{}: {}×", self.result, rounded(ratio)), ..self }
    }
}

#[derive(Default)]
pub struct Report {
    rows: RefCell<Vec<[String; 5]>>,
    notes: RefCell<Vec<String>>,
    has_failure: Cell<bool>,
}

impl Report {
    pub fn add(&self, Row { measure, figure, reference, target, result }: Row) {
        let cells = [measure, figure, reference, target, result];
        eprintln!("  {}", cells.join(" | ").trim_end_matches([' ', '|']));
        self.rows.borrow_mut().push(cells);
    }

    pub fn note(&self, note: impl Display) {
        let (note, mut notes) = (note.to_string(), self.notes.borrow_mut());
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub fn warn(&self, warning: impl Display) {
        eprintln!("  WARNING: {warning}");
        self.note(format!("WARNING: {warning}"));
    }

    pub fn fail(&self, section: &str, error: &anyhow::Error) {
        self.has_failure.set(true);
        self.add(Row::new(section, "FAILED"));
        self.warn(format!("{section} failed: {error:#}"));
    }

    pub fn has_failure(&self) -> bool {
        self.has_failure.get()
    }

    pub fn print(&self) -> Result<()> {
        let mut table = Table::new();
        table.load_style(presets::ASCII_MARKDOWN);
        table.set_header(["Measure", "sayso", "Reference", "Target", "Result"]);
        table.add_rows(self.rows.take());
        println!("{}\n\n{table}\n", hardware()?);
        for note in self.notes.take() {
            println!("- {note}");
        }
        Ok(())
    }
}

fn hardware() -> Result<String> {
    // ARM processors give no model name.
    let model = process::field("/proc/cpuinfo", "model name");
    let model = model.unwrap_or_else(|_| std::env::consts::ARCH.to_owned());
    let gib = process::mib("/proc/meminfo", "MemTotal")? / 1024.0;
    Ok(format!("{model}, {} cores, {gib:.1} GiB of memory", available_parallelism()?))
}

pub fn time(seconds: f64) -> String {
    match seconds {
        ..0.001 => format!("{:.0} µs", seconds * 1e6),
        ..1.0 => format!("{} ms", rounded(seconds * 1e3)),
        _ => format!("{} s", rounded(seconds)),
    }
}

/// With commas between the thousands.
pub fn count(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

pub fn memory(mib: f64) -> String {
    format!("{} MiB", rounded(mib))
}

pub fn rate(per_second: f64) -> String {
    format!("{}/s", count(per_second.round() as u64))
}

fn rounded(number: f64) -> String {
    match number {
        ..0.1 => format!("{number:.3}"),
        ..10.0 => format!("{number:.2}"),
        ..100.0 => format!("{number:.1}"),
        _ => format!("{number:.0}"),
    }
}
