//! Reads one program's arguments by its entry in the table.

use std::{collections::BTreeMap, sync::LazyLock};

use super::{Folders, MAX_DEPTH, Shell, scripts, word::Word};
use crate::model::facts::{
    Access, Command,
    path::{self, Path},
    programs::{Names, Program, Role},
};

/// A program in one of these is taken to be the one that the table means.
const SYSTEM_FOLDERS: &[&str] =
    &["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"];

static UNKNOWN: LazyLock<Program> =
    LazyLock::new(|| Program { runs: true, any_flags: true, ..Program::default() });

pub struct Run<'a, 'shell> {
    shell: &'a mut Shell<'shell>,
    program: &'shell Program,
    /// With its subcommand.
    name: String,
    here: Folders,
    rest: &'a [Word],
    operands: Vec<&'a str>,
    /// A flag gave the pattern or script, so the first operand does not.
    has_pattern: bool,
    turned_to: Option<Role>,
    /// It has sed's `-n`.
    is_quiet: bool,
}

impl<'a, 'shell> Run<'a, 'shell> {
    /// Returns whether the program runs code.
    pub fn start(
        shell: &'a mut Shell<'shell>,
        word: &Word,
        arguments: &'a [Word],
        here: &Folders,
    ) -> bool {
        let (text, name) = (word.text.as_str(), path::file_name(&word.text));
        let program = shell.programs.get(name).unwrap_or(&UNKNOWN);
        let folder = text.rsplit_once('/').map(|(folder, _)| folder);
        let is_elsewhere = folder.is_some_and(|folder| !SYSTEM_FOLDERS.contains(&folder));
        let is_plain = !name.starts_with('-')
            && !name.is_empty()
            && text.chars().all(|it| it.is_alphanumeric() || "._-+/@".contains(it));
        if !is_plain {
            shell.facts.doubt("a program with an unusual name", text);
        }
        let mut run = Self {
            shell,
            program,
            name: name.to_lowercase(),
            here: here.clone(),
            rest: arguments,
            operands: Vec::new(),
            has_pattern: false,
            turned_to: None,
            is_quiet: false,
        };
        run.read_arguments();
        let runs_code = run.program.runs || is_elsewhere || name != name.to_lowercase();
        run.use_operands();
        let (shell, program) = (run.shell, run.name);
        if is_elsewhere && is_plain {
            shell.path(Access::Name, text, here);
            for folder in here {
                let shown = folder.join(text).shown_from(shell.facts.workspace.as_ref());
                let lead = if path::is_outside(&shown) { "" } else { "./" };
                shell.facts.runs.insert(format!("{lead}{shown}"));
            }
        } else if runs_code && is_plain {
            shell.facts.runs.insert(name.to_owned());
        }
        if runs_code {
            shell.name_all(&run.here);
        }
        let args = arguments.iter().map(|word| word.text.clone()).collect();
        shell.facts.commands.push(Command { program, args });
        runs_code
    }

    fn next(&mut self) -> Option<&'a str> {
        let (word, rest) = self.rest.split_first()?;
        self.rest = rest;
        Some(&word.text)
    }

    fn read_arguments(&mut self) {
        let mut has_flags = true;
        loop {
            if self.program.wraps {
                self.shell.facts.doubt("a program that can run or change anything", &self.name);
                return self.shell.wrapped(std::mem::take(&mut self.rest), &self.here);
            }
            let Some(word) = self.next() else { break };
            if has_flags && word == "--" {
                has_flags = false;
            } else if has_flags && word.len() > 1 && word.starts_with('-') {
                self.flag(word);
            } else if ["(", ")", "!"].contains(&word) && self.program.flags.has(word) {
                continue;
            } else if !self.program.subcommands.is_empty() {
                self.subcommand(word);
            } else if self.program.operands.get(self.operands.len()) == Some(&Role::Rest) {
                self.apply(Role::Rest, word);
            } else if self.program.runs && self.is_grave_program(word) {
                self.shell.facts.doubt("a program that may run a command", word);
                self.operands.push(word);
            } else {
                self.operands.push(word);
            }
        }
    }

    /// A program that is given the name of one of these may be a wrapper that the table lacks.
    fn is_grave_program(&self, name: &str) -> bool {
        let deletes = |role: &Role| [Role::Delete, Role::DeleteAll, Role::Move].contains(role);
        let is_grave = |it: &Program| it.network || it.operands.iter().any(deletes);
        ["sh", "bash", "git"].contains(&name) || self.shell.programs.get(name).is_some_and(is_grave)
    }

    fn subcommand(&mut self, word: &str) {
        match self.program.subcommand(word) {
            Some(program) => {
                self.program = program;
                self.name = format!("{} {word}", self.name);
            }
            None => {
                self.shell.facts.doubt("an unknown subcommand", &format!("{} {word}", self.name))
            }
        }
    }

    fn flag(&mut self, word: &'a str) {
        let program = self.program;
        let is_count = word[1..].bytes().all(|it| it.is_ascii_digit());
        if self.whole_flag(word) || (is_count && program.flags.has("-NUM")) {
            return;
        }
        if let Some((name, value)) = word.split_once('=').filter(|_| word.starts_with("--")) {
            match role_in(&program.values, name) {
                Some(role) => return self.apply(role, value),
                None if program.flags.has(&format!("{name}=")) => return,
                None => {}
            }
        } else if !word.starts_with("--") && self.short_flags(word) {
            return;
        }
        if program.any_flags {
            // A flag may hold a path, as in `-o/etc/x` or `--out=../x`.
            let attached = word.get(2..).filter(|_| !word.starts_with("--"));
            self.name_argument(attached.unwrap_or(word));
        } else {
            self.shell.facts.doubt("an unknown flag", &format!("{} {word}", self.name));
        }
    }

    /// Returns whether the word is a flag that the table lists.
    fn whole_flag(&mut self, word: &str) -> bool {
        if let Some(role) = role_in(&self.program.values, word) {
            let value = if role == Role::Command { Some("") } else { self.next() };
            // If the table were wrong about this flag, it would hide the next one.
            let is_flag = |it: &&str| it.starts_with("--") && role == Role::Text;
            value.filter(is_flag).into_iter().for_each(|flag| self.apply(Role::Unknown, flag));
            value.into_iter().for_each(|value| self.apply(role, value));
            return true;
        }
        self.is_quiet |= ["-n", "--quiet", "--silent"].contains(&word);
        let turn = role_in(&self.program.turns, word);
        match turn {
            Some(Role::Pattern) => self.has_pattern = true,
            _ => self.turned_to = turn.or(self.turned_to),
        }
        turn.is_some() || self.program.flags.has(word)
    }

    /// Reads flags that share a dash, as in `-rn` or `-A3`.
    fn short_flags(&mut self, word: &'a str) -> bool {
        for (at, letter) in word.char_indices().skip(1) {
            let (flag, attached) = (format!("-{letter}"), &word[at + letter.len_utf8()..]);
            if let Some(role) =
                role_in(&self.program.values, &flag).filter(|_| !attached.is_empty())
            {
                self.apply(role, attached);
                return !self.program.values_apart;
            }
            if self.program.flags.has(&format!("{flag}=")) && !attached.is_empty() {
                return true;
            }
            // What follows sed's `-i` names a backup file, and is not more flags.
            let names_file = role_in(&self.program.turns, &flag) == Some(Role::Write);
            if !self.whole_flag(&flag) || (names_file && !attached.is_empty()) {
                return false;
            }
        }
        true
    }

    fn use_operands(&mut self) {
        let program = self.program;
        let mut operands = std::mem::take(&mut self.operands);
        // macOS needs `sed -i ''`. Elsewhere that is an empty script, and the next operand a file,
        // which it leaves the same or, with `-n`, empties.
        if self.turned_to == Some(Role::Write) && operands.first() == Some(&"") && !self.is_quiet {
            operands.remove(0);
            operands.iter().take(1).for_each(|file| self.path(Access::Name, file));
        }
        let roles = program.operands.get(usize::from(self.has_pattern)..).unwrap_or_default();
        let last = roles.last().copied().unwrap_or(Role::Name);
        let target = if [Role::Copy, Role::Move].contains(&last) { operands.pop() } else { None };
        let mut has_path = false;
        for (position, operand) in operands.into_iter().enumerate() {
            let role = roles.get(position).copied().unwrap_or(last);
            has_path |= role == last;
            self.apply(self.turned(role), operand);
            if let Some(target) = target {
                self.apply(Role::Write, target);
                self.apply(Role::Write, &format!("{target}/{}", path::file_name(operand)));
            }
        }
        if let Some(role) = program.here.filter(|_| !has_path) {
            self.apply(self.turned(role), ".");
        }
        if let Some(role) = program.project {
            let workspace = self.shell.facts.workspace.clone();
            let is_outside = |it: &&Path| path::is_outside(&it.shown_from(workspace.as_ref()));
            let outside = Folders::from_iter(self.here.iter().filter(is_outside).cloned());
            let is_inside = outside.len() < self.here.len();
            let projects = outside.into_iter().chain(workspace.clone().filter(|_| is_inside));
            let here = std::mem::replace(&mut self.here, projects.collect());
            self.apply(self.turned(role), ".");
            self.here = here;
        }
        self.shell.facts.network |= program.network;
        self.shell.facts.installs |= program.installs;
    }

    fn turned(&self, role: Role) -> Role {
        self.turned_to.filter(|_| [Role::Read, Role::Delete].contains(&role)).unwrap_or(role)
    }

    fn apply(&mut self, role: Role, value: &str) {
        self.has_pattern |= [Role::Pattern, Role::PatternFile, Role::Sed].contains(&role);
        self.shell.facts.deletes_folders |= [Role::DeleteAll, Role::Move].contains(&role);
        match role {
            Role::Text | Role::Pattern => {}
            Role::Read | Role::PatternFile | Role::Copy if value == "-" => {}
            Role::Read | Role::PatternFile | Role::Copy => self.path(Access::Read, value),
            Role::Write => self.path(Access::Write, value),
            Role::Delete | Role::DeleteAll | Role::Move => self.path(Access::Delete, value),
            Role::Name => {
                self.name_argument(value);
                if !self.program.runs {
                    self.shell.facts.check_file_pattern(value);
                }
            }
            Role::Folder => {
                self.path(Access::Name, value);
                self.here = self.here.iter().map(|folder| folder.join(value)).collect();
            }
            Role::Sed => self.script(scripts::is_plain_sed(value), "a sed script", value),
            Role::Awk => self.script(scripts::is_plain_awk(value), "an awk script", value),
            Role::Printf => self.script(scripts::is_plain_format(value), "a format", value),
            Role::Unknown => self.script(false, "an operand", value),
            Role::Module => self.module(value),
            Role::Command => {
                self.shell.facts.doubt("a program that runs a command", &self.name);
                self.shell.wrapped(std::mem::take(&mut self.rest), &self.here);
            }
            Role::Rest => {
                self.name_argument(value);
                while let Some(argument) = self.next() {
                    self.name_argument(argument);
                }
            }
        }
    }

    fn path(&mut self, access: Access, text: &str) {
        self.shell.path(access, text, &self.here);
    }

    fn script(&mut self, is_plain: bool, kind: &'static str, script: &str) {
        if !is_plain {
            self.shell.facts.doubt(kind, script);
        }
    }

    /// A module is followed only if the table says that it does more than run code.
    fn module(&mut self, module: &str) {
        let name = module.split('.').next().unwrap_or_default();
        let is_more = |it: &Program| it.network || it.installs || !it.subcommands.is_empty();
        if !self.shell.programs.get(name).is_some_and(is_more) {
            return self.apply(Role::Rest, module);
        }
        if self.shell.depth == MAX_DEPTH {
            return self.shell.facts.doubt("a command that is too long or too tangled", "");
        }
        self.shell.depth += 1;
        let word = Word { text: name.to_owned(), assigns: false };
        Run::start(self.shell, &word, std::mem::take(&mut self.rest), &self.here);
        self.shell.depth -= 1;
    }

    /// An argument of unknown meaning may be an address or a path, by itself or after a `=`.
    fn name_argument(&mut self, argument: &str) {
        let is_code = self.program.runs
            && argument.contains(['\n', '('])
            && !argument.starts_with(['/', '.', '~'])
            && !argument.contains("/../");
        let is_remote = ["://", "@latest", "@v0.", "@v1."].iter().any(|it| argument.contains(it));
        self.shell.facts.network |= is_remote && !is_code;
        let value = argument.split_once('=').map(|(_, value)| value);
        let short =
            argument.strip_prefix('-').and_then(|it| it.get(1..)).filter(|it| it.contains('/'));
        let whole = Some(argument).filter(|it| !it.starts_with('-'));
        for text in [whole, value, short].into_iter().flatten().filter(|_| !is_code) {
            self.path(Access::Name, text.trim_start_matches('@'));
        }
    }
}

fn role_in(flags: &BTreeMap<Role, Names>, flag: &str) -> Option<Role> {
    flags.iter().find(|(_, names)| names.has(flag)).map(|(role, _)| *role)
}
