//! What a shell command, a path or an SQL statement would do, as far as its text shows.
//!
//! Every parser here accepts only what it knows. Anything else is "not understood", and what was
//! found up to then may make policy stricter, but never lets it allow.

mod file_pattern;
mod patch;
mod path;
pub mod programs;
mod sentences;
mod shell;
mod sql;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, slice, sync::OnceLock};

use serde::Serialize;

use self::{path::Path, programs::Programs};
use super::domain::{
    folders::Folders,
    json::{Json, RawJson},
};

/// Longer commands and statements are not parsed.
const MAX_TEXT_BYTES: usize = 64 << 10;
/// The most paths that are listed for one call.
const MAX_PATHS: usize = 1000;

/// The arguments of a tool that hold a command, paths or SQL.
#[derive(Debug, Default)]
pub struct ParsedKeys {
    pub shell: Option<String>,
    pub sql: Option<String>,
    pub patch: Option<String>,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    /// Like `reads`, but an absent one means the working folder.
    pub searches: Vec<String>,
}

/// Conditions read the serialised fields. A path in the workspace is relative to it.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Facts {
    pub commands: Vec<Command>,
    pub reads: BTreeSet<String>,
    pub writes: BTreeSet<String>,
    pub deletes: BTreeSet<String>,
    /// Paths that a program is given, and might use in any way.
    pub named: BTreeSet<String>,
    /// Programs whose effects their arguments do not show.
    pub runs: BTreeSet<String>,
    pub network: bool,
    pub installs: bool,
    pub statements: Vec<sql::Statement>,
    /// What was first not understood.
    #[serde(skip)]
    pub doubt: Option<Doubt>,
    /// What it deletes may be folders, or may be only part of what they hold.
    #[serde(skip)]
    deletes_folders: bool,
    #[serde(skip)]
    workspace: Option<Path>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Command {
    /// Its name without a folder, and then its subcommand if it has one, as in `git push`.
    pub program: String,
    pub args: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct Doubt {
    kind: &'static str,
    /// The agent's text that it is about.
    text: String,
}

#[derive(Clone, Copy)]
enum Access {
    Read,
    Write,
    Delete,
    Name,
}

/// A call's folders, and its facts once they are needed. It serves one policy and one revision.
#[derive(Debug, Clone, Default)]
pub struct LazyFacts {
    pub folders: Folders,
    facts: OnceLock<Facts>,
    json: OnceLock<Json>,
}

impl LazyFacts {
    pub fn new(folders: Folders) -> Self {
        Self { folders, ..Self::default() }
    }

    pub fn get(&self, keys: &ParsedKeys, programs: &Programs, arguments: &Json) -> &Facts {
        self.facts.get_or_init(|| Facts::of(keys, programs, arguments, &self.folders))
    }

    pub fn json(&self, keys: &ParsedKeys, programs: &Programs, arguments: &Json) -> &Json {
        self.json.get_or_init(|| self.get(keys, programs, arguments).to_json())
    }
}

impl ParsedKeys {
    pub fn is_empty(&self) -> bool {
        let texts = [&self.shell, &self.sql, &self.patch];
        let paths = [&self.reads, &self.writes, &self.searches];
        texts.iter().all(|key| key.is_none()) && paths.iter().all(|keys| keys.is_empty())
    }
}

impl Facts {
    /// The names that a condition can select from `facts`.
    pub const NAMES: &str = "commands deletes in_workspace installs named network reads runs \
                             statements understood writes";

    pub fn of(keys: &ParsedKeys, programs: &Programs, arguments: &Json, folders: &Folders) -> Self {
        let workspace = folders.workspace.as_deref().and_then(Path::absolute);
        let mut facts = Self { workspace: workspace.filter(|it| !it.is_root()), ..Self::default() };
        let cwd = folders.cwd.as_deref().and_then(Path::absolute).unwrap_or_else(Path::unknown);
        if keys.is_empty() {
            facts.doubt("a tool with no shell, reads, writes or sql key", "");
        }
        if let Some(command) = facts.text_at(&keys.shell, arguments, MAX_TEXT_BYTES) {
            shell::add(&mut facts, programs, command, &cwd);
        }
        if let Some(query) = facts.text_at(&keys.sql, arguments, MAX_TEXT_BYTES) {
            sql::add(&mut facts, query);
        }
        if let Some(patch) = facts.text_at(&keys.patch, arguments, usize::MAX) {
            patch::add(&mut facts, patch, &cwd);
        }
        for (access, keys) in [(Access::Read, &keys.reads), (Access::Write, &keys.writes)] {
            // Hosts name the path of the same tool differently, so one of the keys is enough.
            let has_one = keys.iter().any(|key| arguments.member(key).is_some());
            for key in keys.iter().filter(|key| !has_one || arguments.member(key).is_some()) {
                facts.add_paths(access, key, arguments.member(key), &cwd);
            }
        }
        let here = Json::String(".".to_owned());
        for key in &keys.searches {
            let value = arguments.member(key).unwrap_or(&here);
            facts.add_paths(Access::Read, key, Some(value), &cwd);
            let values =
                if let Json::Array(items) = value { items } else { slice::from_ref(value) };
            let patterns = values.iter().take(MAX_PATHS).filter_map(Json::as_str);
            patterns.for_each(|pattern| facts.check_file_pattern(pattern));
        }
        facts
    }

    pub fn is_understood(&self) -> bool {
        self.doubt.is_none()
    }

    pub fn is_in_workspace(&self) -> bool {
        let lists = [&self.reads, &self.writes, &self.deletes, &self.named];
        lists.into_iter().flatten().all(|path| !path::is_outside(path))
    }

    /// The programs that a grant may cover, which is none if the call does more than run them.
    pub fn grantable_programs(&self) -> impl Iterator<Item = &String> {
        let is_plain = self.is_understood()
            && self.is_in_workspace()
            && self.deletes.is_empty()
            && !self.network
            && !self.installs;
        self.runs.iter().filter(move |_| is_plain)
    }

    fn to_json(&self) -> Json {
        let fields = RawJson::of(self).parse().expect("the facts are shallow JSON");
        let mut members = fields.members().to_vec();
        members.push(("understood".to_owned(), Json::Bool(self.is_understood())));
        members.push(("in_workspace".to_owned(), Json::Bool(self.is_in_workspace())));
        Json::Object(members)
    }

    fn text_at<'a>(
        &mut self,
        key: &Option<String>,
        arguments: &'a Json,
        max_bytes: usize,
    ) -> Option<&'a str> {
        let key = key.as_ref()?;
        match arguments.member(key).and_then(Json::as_str) {
            Some(text) if text.len() <= max_bytes => return Some(text),
            Some(_) => self.doubt("a text of over 64 KiB", key),
            None => self.doubt("an argument that is missing or is no text", key),
        }
        None
    }

    fn add_paths(&mut self, access: Access, key: &str, value: Option<&Json>, cwd: &Path) {
        let values = match value {
            Some(Json::Array(items)) if !items.is_empty() => &items[..],
            Some(value) => slice::from_ref(value),
            None => &[Json::Null][..],
        };
        for value in values {
            match value.as_str() {
                Some(path) => self.add_tool_path(access, path, cwd),
                None => self.doubt("an argument that is missing or is no path", key),
            }
        }
    }

    /// A tool may trim a path, decode it or fill in its variables, which a system call does not.
    fn add_tool_path(&mut self, access: Access, path: &str, cwd: &Path) {
        let is_plain = path == path.trim()
            && !path.is_empty()
            && !path.starts_with(['$', '@', '%'])
            && !path.contains(['\\', '\0'])
            && !path.contains(":/")
            && !["{/", ",/", "{~", ",~", "{..", ",.."].iter().any(|way_out| path.contains(way_out));
        if !is_plain {
            self.doubt("an unusual path", path);
        }
        self.add_path(access, &cwd.join(path));
    }

    fn add_path(&mut self, access: Access, path: &Path) {
        if path.is_unknown() {
            self.doubt("a relative path with no cwd", "");
        }
        let shown = path.shown_from(self.workspace.as_ref());
        let paths = match access {
            Access::Read => &mut self.reads,
            Access::Write => &mut self.writes,
            Access::Delete => &mut self.deletes,
            Access::Name => &mut self.named,
        };
        if paths.len() < MAX_PATHS {
            paths.insert(shown);
        } else {
            self.doubt("over 1,000 paths", "");
        }
    }

    fn check_file_pattern(&mut self, pattern: &str) {
        if self.is_understood() && file_pattern::could_pick_private_files(pattern) {
            self.doubt("a pattern that fits private files", pattern);
        }
    }

    fn doubt(&mut self, kind: &'static str, text: &str) {
        self.doubt.get_or_insert_with(|| Doubt { kind, text: text.to_owned() });
    }
}
