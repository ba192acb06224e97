//! The files of a patch in the format of Codex's `apply_patch`.

use super::{Access, Facts, path::Path};

pub fn add(facts: &mut Facts, patch: &str, cwd: &Path) {
    let mut last = None;
    // Codex trims some lines, so an indented marker counts too.
    for marker in patch.lines().filter_map(|line| line.trim().strip_prefix("*** ")) {
        let (action, path) = marker.split_once(": ").unwrap_or((marker, ""));
        match action {
            "Begin Patch" | "End Patch" | "End of File" => continue,
            "Add File" | "Update File" => facts.add_tool_path(Access::Write, path, cwd),
            "Delete File" => facts.add_tool_path(Access::Delete, path, cwd),
            "Move to" => {
                facts.add_tool_path(Access::Delete, last.unwrap_or_default(), cwd);
                facts.add_tool_path(Access::Write, path, cwd);
            }
            _ => facts.doubt("a line of the patch", marker),
        }
        last = Some(path);
    }
    if last.is_none() {
        facts.doubt("a patch that names no file", "");
    }
}
