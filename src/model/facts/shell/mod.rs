//! Follows a shell command from left to right, with the folders that it could be in.

mod arguments;
mod scripts;
mod tokens;
mod word;

use std::collections::BTreeSet;

use self::{arguments::Run, tokens::Token, word::Word};
use super::{Access, Facts, path::Path, programs::Programs};

/// How deep `sh -c` and wrappers are followed, to find what makes policy stricter.
const MAX_DEPTH: usize = 4;
const MAX_FOLDERS: usize = 8;
const MAX_FOLDER_BYTES: usize = 4096;
/// Variables that may be set for a program that runs code anyway. Their values count as paths.
const HARMLESS_VARIABLES: &str = "CI DEBUG DJANGO_SETTINGS_MODULE FORCE_COLOR LANG LC_ALL NODE_ENV \
    NO_COLOR OMP_NUM_THREADS PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONIOENCODING PYTHONPATH \
    PYTHONUNBUFFERED PYTHONWARNINGS RAILS_ENV RUST_BACKTRACE RUST_LOG TZ";

type Folders = BTreeSet<Path>;

struct Shell<'a> {
    facts: &'a mut Facts,
    programs: &'a Programs,
    depth: usize,
    /// How much more text may be parsed, so that nested shells do not multiply the work.
    bytes_left: usize,
}

pub fn add(facts: &mut Facts, programs: &Programs, text: &str, cwd: &Path) {
    Shell { facts, programs, depth: 0, bytes_left: 2 * text.len() }.script(text, cwd);
}

impl Shell<'_> {
    fn script(&mut self, text: &str, cwd: &Path) {
        let Some(bytes_left) = self.bytes_left.checked_sub(text.len()) else { return };
        self.bytes_left = bytes_left;
        let tokens = tokens::of(text, self.facts);
        // Where the shell could be if the commands so far succeeded, and if they failed.
        let (mut passed, mut failed) = (Folders::from([cwd.clone()]), Folders::new());
        let (mut seen, mut before) = (Folders::new(), ";");
        for command in tokens.split_inclusive(|token| matches!(token, Token::Operator(_))) {
            let after = if let Some(Token::Operator(it)) = command.last() { it } else { ";" };
            if matches!(command, [Token::Operator(";")]) {
                continue;
            }
            let here = match before {
                "&&" => std::mem::take(&mut passed),
                "||" => std::mem::take(&mut failed),
                _ => &std::mem::take(&mut passed) | &std::mem::take(&mut failed),
            };
            if here.len() > MAX_FOLDERS || here.iter().any(|it| it.len() > MAX_FOLDER_BYTES) {
                return self.facts.doubt("too many changes of folder", "");
            }
            let moved = self.command(command, &here);
            passed.extend(moved.unwrap_or_else(|| here.clone()));
            failed.extend(here.iter().cloned());
            seen.extend(here);
            // A `cd` in a pipeline or in the background may or may not move this shell.
            if [before, after].contains(&"|") || after == "&" {
                passed.extend(seen.iter().cloned());
            }
            before = after;
        }
    }

    /// Returns where a `cd` leads.
    fn command(&mut self, tokens: &[Token], here: &Folders) -> Option<Folders> {
        let (mut words, mut tokens) = (Vec::new(), tokens.iter());
        while let Some(token) = tokens.next() {
            match token {
                Token::Word(word) => words.push(word.clone()),
                Token::Redirect(operator) => match tokens.next() {
                    Some(Token::Word(target)) => self.redirect(operator, target, here),
                    _ => self.facts.doubt("a redirection", operator),
                },
                Token::Operator(_) => {}
            }
        }
        let (variables, words) = words.split_at(words.iter().take_while(|it| it.assigns).count());
        let mut moved = None;
        let mut runs_code = false;
        match words {
            [] => {}
            [cd, target] if cd.text == "cd" && !target.text.starts_with(['-', '+']) => {
                let folders = moved.insert(here.iter().map(|it| it.join(&target.text)).collect());
                self.name_all(folders);
            }
            [program, arguments @ ..] => runs_code = Run::start(self, program, arguments, here),
        }
        for variable in variables {
            let (name, value) = variable.text.split_once('=').unwrap_or_default();
            if !runs_code || !HARMLESS_VARIABLES.split(' ').any(|known| known == name) {
                self.facts.doubt("a variable that is set", name);
            }
            value.split(':').for_each(|path| self.path(Access::Name, path, here));
        }
        moved
    }

    fn redirect(&mut self, operator: &str, target: &Word, here: &Folders) {
        let target = target.text.as_str();
        match operator {
            "<<<" => {}
            ">&" if ["1", "2"].contains(&target) => {}
            "<" => self.path(Access::Read, target, here),
            ">" | ">>" | ">|" | "&>" | "&>>" => self.path(Access::Write, target, here),
            _ => self.facts.doubt("a redirection", operator),
        }
    }

    fn path(&mut self, access: Access, text: &str, here: &Folders) {
        let is_stream = ["/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr"].contains(&text);
        if !is_stream || matches!(access, Access::Delete) {
            here.iter().for_each(|folder| self.facts.add_path(access, &folder.join(text)));
        }
        self.facts.network |= text.starts_with("/dev/tcp/") || text.starts_with("/dev/udp/");
    }

    fn name_all(&mut self, folders: &Folders) {
        folders.iter().for_each(|folder| self.facts.add_path(Access::Name, folder));
    }

    /// Looks for the command that a wrapper would run. The call is not understood either way.
    fn wrapped(&mut self, words: &[Word], here: &Folders) {
        if self.depth == MAX_DEPTH {
            return;
        }
        self.depth += 1;
        for (position, word) in words.iter().enumerate() {
            if word.text.contains(char::is_whitespace) {
                here.first().iter().for_each(|cwd| self.script(&word.text, cwd));
            } else if self.programs.get(super::path::file_name(&word.text)).is_some() {
                Run::start(self, word, &words[position + 1..], here);
                break;
            } else if !word.text.starts_with('-') {
                self.path(Access::Name, &word.text, here);
            }
        }
        self.depth -= 1;
    }
}
