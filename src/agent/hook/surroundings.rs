//! What a hook can learn beside its input: the project, and what the developer asked for.

use std::{
    fs::File,
    io::{Read, Seek, SeekFrom},
    path::Path,
};

use serde_json::Value;

use crate::model::domain::mask::Masker;
use crate::model::domain::text::opening_words;

/// How much of a transcript's end is searched, since this runs before every call.
const TAIL_BYTES: u64 = 1 << 20;
const PROMPT_BYTES: usize = 400;

/// An agent that was started in a home folder, or above one, has no project.
pub fn workspace(project: Option<String>) -> Option<String> {
    project.filter(|project| {
        let (path, home) = (Path::new(project), std::env::home_dir().unwrap_or_default());
        let real = |path: &Path| path.canonicalize().unwrap_or(path.to_owned());
        let is_any_home = ["/home", "/Users", "/root"].map(Path::new).iter().any(|homes| {
            homes.starts_with(path) || (path.parent() == Some(homes) && !homes.ends_with("root"))
        });
        path.is_absolute() && !is_any_home && !real(&home).starts_with(real(path))
    })
}

/// `prompt_in` takes one line of a transcript. A transcript that cannot be read gives no prompt.
pub fn last_prompt(
    transcript: Option<String>,
    prompt_in: fn(&Value) -> Option<&str>,
) -> Option<String> {
    let mut file = File::open(transcript.filter(|path| Path::new(path).is_file())?).ok()?;
    file.seek(SeekFrom::Start(file.metadata().ok()?.len().saturating_sub(TAIL_BYTES))).ok()?;
    let mut tail = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut tail).ok()?;
    let mut lines = tail.rsplit(|byte| *byte == b'\n');
    lines.find_map(|line| prompt_in(&serde_json::from_slice(line).ok()?).map(str::to_owned))
}

pub fn summary(host: &str, cwd: Option<&str>, prompt: Option<String>) -> Option<String> {
    let Some(prompt) = prompt else { return Some(format!("{host} in {}", cwd?)) };
    // A secret that is cut in two would no longer be recognised by the server.
    let masked = (prompt.len() > PROMPT_BYTES).then(|| Masker::default().text(&prompt));
    let prompt = masked.as_ref().map_or(prompt.as_str(), |masked| masked.as_str());
    Some(format!("{host} was asked: {}", opening_words(prompt, PROMPT_BYTES)))
}
