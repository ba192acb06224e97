//! The facts in words, the gravest first.

use std::collections::BTreeSet;

use super::{Facts, path, sql::Statement};
use crate::model::domain::{presentation::counted, text::joined};

const MAX_NAMES: usize = 3;
const MAX_STATEMENTS: usize = 5;

impl Facts {
    /// Without `quotes`, no path, program or table is named, since it could be part of a secret.
    pub fn sentences(&self, quotes: bool) -> Vec<String> {
        let mut sentences = Vec::new();
        if let Some(doubt) = &self.doubt {
            let text = Some(&doubt.text).filter(|text| quotes && !text.is_empty());
            let text = text.map(|text| format!(" ({text})")).unwrap_or_default();
            sentences.push(format!("Not understood, so it may do more: {}{text}", doubt.kind));
        }
        let deleting = match self.deletes_folders {
            true => ("Can delete", "path"),
            false => ("Deletes", "file"),
        };
        sentences.extend(paths(deleting, &self.deletes, quotes));
        sentences.extend(self.network.then(|| "Can use the network".to_owned()));
        sentences.extend(self.installs.then(|| "Can install software".to_owned()));
        if !self.runs.is_empty() {
            let runs = Vec::from_iter(self.runs.iter().map(String::as_str));
            let what = if quotes { names(&runs) } else { counted(runs.len(), "program") };
            sentences.push(format!("Runs {what}"));
        }
        sentences.extend(paths(("Writes", "file"), &self.writes, quotes));
        sentences.extend(paths(("Reads", "path"), &self.reads, quotes));
        let named = self.named.iter().filter(|it| path::is_outside(it)).cloned().collect();
        sentences.extend(paths(("Names", "path"), &named, quotes));

        let mut statements = Vec::from_iter(&self.statements);
        statements.sort_by_key(|it| (!it.missing_where, it.kind == "select"));
        sentences.extend(statements.iter().take(MAX_STATEMENTS).map(|it| statement(it, quotes)));
        let more = statements.len().saturating_sub(MAX_STATEMENTS);
        sentences.extend((more > 0).then(|| counted(more, "more statement")));
        sentences
    }
}

fn paths((verb, noun): (&str, &str), all: &BTreeSet<String>, quotes: bool) -> Vec<String> {
    // A copy lists its target both as a file and as a folder, since the text cannot tell.
    let is_within = |it: &&String| it.rsplit_once('/').is_some_and(|(up, _)| all.contains(up));
    let noun = if all.iter().any(|it| is_within(&it)) { "path" } else { noun };
    let paths = all.iter().filter(|it| !is_within(it)).map(String::as_str);
    let (outside, inside): (Vec<&str>, _) = paths.partition(|it| path::is_outside(it));
    let places = [(outside, "outside the project"), (inside, "in the project")];
    let sentences =
        places.into_iter().filter(|(paths, _)| !paths.is_empty()).map(|(paths, place)| {
            if paths == ["."] {
                return format!("{verb} anywhere in the project");
            }
            let names = if quotes { format!(": {}", names(&paths)) } else { String::new() };
            format!("{verb} {} {place}{names}", counted(paths.len(), noun))
        });
    sentences.collect()
}

fn statement(statement: &Statement, quotes: bool) -> String {
    let mut words = statement.kind.to_uppercase();
    if statement.missing_where {
        words += " with no WHERE";
    }
    if quotes && !statement.tables.is_empty() {
        let tables = Vec::from_iter(statement.tables.iter().map(String::as_str));
        words += &format!(" on {}", names(&tables));
    }
    words
}

fn names(all: &[&str]) -> String {
    let first = joined(all.iter().take(MAX_NAMES).map(|it| path::for_people(it)), ", ");
    match all.len().saturating_sub(MAX_NAMES) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
