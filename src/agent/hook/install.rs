//! Puts the hook into a host's settings, so that any failure blocks the call.

use std::{
    env, fs,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, bail, ensure};
use serde_json::json;
use tempfile::NamedTempFile;

use super::Host;
use crate::model::domain::json::{Json, RawJson};

/// Most hosts run a call when they time out, so the hook must give up first, after nine minutes.
const TIMEOUT_SECONDS: u64 = 600;
/// Every host blocks on exit code 2 with a reason. This covers a binary that is missing or killed.
const OR_BLOCK: &str = "|| { echo 'sayso gave no approval' >&2; exit 2; }";

impl Host {
    /// The user's own settings, which hold for every project.
    pub fn settings_path(self) -> anyhow::Result<PathBuf> {
        let (variable, folder, file) = match self {
            Self::Claude => ("CLAUDE_CONFIG_DIR", ".claude", "settings.json"),
            Self::Codex => ("CODEX_HOME", ".codex", "hooks.json"),
            Self::Gemini => ("GEMINI_CLI_HOME", "", ".gemini/settings.json"),
            Self::Copilot => ("COPILOT_HOME", ".copilot", "hooks/sayso.json"),
        };
        let chosen = env::var_os(variable).filter(|it| !it.is_empty()).map(PathBuf::from);
        let folder = chosen.or_else(|| Some(env::home_dir()?.join(folder)));
        Ok(folder.context("set HOME")?.join(file))
    }

    /// The event, and its entry. With no matcher, each tool is gated under its own name.
    fn entry(self, command: &str) -> (&'static str, serde_json::Value) {
        let hook = |timeout| json!({"type": "command", "command": command, "timeout": timeout});
        match self {
            Self::Claude | Self::Codex => {
                let mut hook = hook(TIMEOUT_SECONDS);
                hook["onFailure"] = json!("block");
                ("PreToolUse", json!({"hooks": [hook]}))
            }
            Self::Gemini => ("BeforeTool", json!({"hooks": [hook(TIMEOUT_SECONDS * 1000)]})),
            Self::Copilot => (
                "preToolUse",
                json!({"type": "command", "bash": command, "timeoutSec": TIMEOUT_SECONDS}),
            ),
        }
    }
}

/// Returns the path of the settings. Nothing is written unless the command blocks as it must.
pub fn install(host: Host, key_file: &Path) -> anyhow::Result<PathBuf> {
    let (binary, key_file) = (quoted(&env::current_exe()?)?, quoted(key_file)?);
    let command = format!("{binary} hook {host} --key-file {key_file} {OR_BLOCK}");
    let tried = Command::new("sh").args(["-c", &command]).stdin(Stdio::null()).output()?;
    let said = String::from_utf8_lossy(&tried.stderr);
    let blocks = tried.status.code() == Some(2) && said.contains("cannot use its input");
    ensure!(blocks, "the hook does not start as it should: {said}");

    let path = host.settings_path()?;
    let changed = read(&path).and_then(|settings| with_hook(settings, host, &command));
    let changed = changed.with_context(|| format!("{} is left as it is", path.display()))?;
    write(&path, &changed).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

fn quoted(path: &Path) -> anyhow::Result<String> {
    let text = path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?;
    Ok(format!("'{}'", text.replace('\'', r"'\''")))
}

fn read(path: &Path) -> anyhow::Result<Json> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        text => text?,
    };
    let text = text.trim_start_matches('\u{FEFF}').trim();
    Ok(RawJson::new(if text.is_empty() { "{}" } else { text })?.object()?)
}

fn with_hook(mut settings: Json, host: Host, command: &str) -> anyhow::Result<Json> {
    let gemini_switch = settings.member("hooksConfig").and_then(|it| it.member("enabled"));
    let is_off = settings.member("disableAllHooks") == Some(&Json::Bool(true))
        || gemini_switch == Some(&Json::Bool(false));
    ensure!(!is_off, "it turns all hooks off; remove that setting first");
    if host == Host::Copilot {
        member(&mut settings, "version", Json::Number("1".to_owned()))?;
    }
    let (event, entry) = host.entry(command);
    let hooks = member(&mut settings, "hooks", Json::Object(Vec::new()))?;
    let Json::Array(entries) = member(hooks, event, Json::Array(Vec::new()))? else {
        bail!("hooks.{event} is not a list");
    };
    entries.retain_mut(|entry| !is_only_ours(entry, host));
    entries.push(RawJson::of(&entry).parse()?);
    Ok(settings)
}

/// Takes an earlier sayso hook out of the entry, and returns whether that was all of it.
fn is_only_ours(entry: &mut Json, host: Host) -> bool {
    let command = entry.member("command").or(entry.member("bash")).and_then(Json::as_str);
    if let Some(command) = command {
        return command.contains("sayso") && command.contains(&format!(" hook {host}"));
    }
    let Json::Object(members) = entry else { return false };
    let Some((_, Json::Array(hooks))) = members.iter_mut().find(|(key, _)| key == "hooks") else {
        return false;
    };
    let had_some = !hooks.is_empty();
    hooks.retain_mut(|hook| !is_only_ours(hook, host));
    had_some && hooks.is_empty()
}

fn member<'a>(object: &'a mut Json, key: &str, default: Json) -> anyhow::Result<&'a mut Json> {
    let Json::Object(members) = object else { bail!("what holds {key} is not an object") };
    let position = members.iter().position(|(name, _)| name == key).unwrap_or_else(|| {
        members.push((key.to_owned(), default));
        members.len() - 1
    });
    Ok(&mut members[position].1)
}

/// Replaces the file whole or not at all, and follows a link into a folder of dotfiles.
fn write(path: &Path, settings: &Json) -> anyhow::Result<()> {
    let path = path.canonicalize().unwrap_or(path.to_owned());
    let folder = path.parent().context("it has no folder")?;
    fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    writeln!(file, "{}", serde_json::to_string_pretty(settings)?)?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.persist(&path)?;
    Ok(())
}
