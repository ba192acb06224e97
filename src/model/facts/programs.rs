//! The table of what programs do with their arguments.

use std::{collections::BTreeMap, sync::LazyLock};

use serde::{Deserialize, Serialize};

static BUILT_IN: LazyLock<Programs> = LazyLock::new(|| {
    let table = toml::from_str(include_str!("programs.toml")).expect("a test reads this file");
    Programs::new(&table)
});

/// What a program does with an operand, or with the value of a flag.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Text,
    Read,
    Write,
    Delete,
    /// Deletes a folder, or things within it.
    DeleteAll,
    /// Uses the path in some way, if it is one.
    Name,
    /// Works in this folder.
    Folder,
    /// Text that is the first operand unless a flag gives it, as grep's is.
    Pattern,
    /// A file that holds such a pattern.
    PatternFile,
    Sed,
    Awk,
    Printf,
    /// Copies to the last operand.
    Copy,
    Move,
    /// Runs this other program with the arguments that follow, as `python -m` does.
    Module,
    /// Runs a command that is somewhere in the arguments from here on.
    Command,
    /// Makes the program do something that this table does not describe.
    Unknown,
    /// This and all later arguments are for the code that it runs.
    Rest,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Program {
    /// Its other names.
    pub also: Names,
    /// Flags with no value. One that ends in `=` takes a value only within its own word.
    pub flags: Names,
    /// Flags that must have a value, by the value's role.
    pub values: BTreeMap<Role, Names>,
    /// Flags that give another role to the operands that would be read or deleted.
    pub turns: BTreeMap<Role, Names>,
    /// The role of each operand. The last repeats.
    pub operands: Vec<Role>,
    /// What it does to the working folder when no operand is a path.
    pub here: Option<Role>,
    /// What it does to the whole project.
    pub project: Option<Role>,
    /// Its flags need not be listed, since none makes it do more than is said here.
    pub any_flags: bool,
    /// A value is always the next word, even where other flags share the dash.
    pub values_apart: bool,
    pub runs: bool,
    pub network: bool,
    pub installs: bool,
    /// It runs other commands or changes the shell, so it is never understood.
    pub wraps: bool,
    pub subcommands: BTreeMap<String, Program>,
}

/// Names with spaces between them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Names(String);

/// By name, with each of a program's other names as an entry of its own.
#[derive(Debug, Default)]
pub struct Programs(BTreeMap<String, Program>);

impl Names {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_ascii_whitespace()
    }

    pub fn has(&self, name: &str) -> bool {
        self.iter().any(|known| known == name)
    }
}

impl Program {
    /// Takes the subcommand by any of its names.
    pub fn subcommand(&self, name: &str) -> Option<&Self> {
        self.subcommands
            .get(name)
            .or_else(|| self.subcommands.values().find(|it| it.also.has(name)))
    }
}

impl Programs {
    pub fn new(table: &BTreeMap<String, Program>) -> Self {
        let others = table.values().flat_map(|it| it.also.iter().map(move |name| (name, it)));
        let named = others.chain(table.iter().map(|(name, it)| (name.as_str(), it)));
        let entry = |it: &Program| Program { also: Names::default(), ..it.clone() };
        Self(named.map(|(name, it)| (name.to_lowercase(), entry(it))).collect())
    }

    /// An operator's entry replaces the built-in one. Some file systems ignore letter case.
    pub fn get(&self, name: &str) -> Option<&Program> {
        let name = name.to_lowercase();
        let find = |name: &str| self.0.get(name).or_else(|| BUILT_IN.0.get(name));
        // A version, as in `python3.12`, must not turn an unknown program into a harmless one.
        let without_version = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
        let is_grave =
            |it: &&Program| it.runs || it.wraps || it.network || !it.subcommands.is_empty();
        find(&name).or_else(|| find(without_version).filter(is_grave))
    }
}
