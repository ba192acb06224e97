//! Where a call runs.

use serde::{Deserialize, Serialize};

use super::mask::Masker;

const MAX_PATH_BYTES: usize = 4096;

/// Absolute paths on the agent's machine.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Folders {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
}

impl Folders {
    /// The error begins with the name of the field.
    pub fn new(cwd: Option<String>, workspace: Option<String>) -> Result<Self, String> {
        for (field, path) in [("cwd", &cwd), ("workspace", &workspace)] {
            if path.as_ref().is_some_and(|it| !is_absolute(it) || it.len() > MAX_PATH_BYTES) {
                return Err(format!(
                    "{field}: expected an absolute path of at most {MAX_PATH_BYTES} bytes"
                ));
            }
        }
        Ok(Self { cwd, workspace })
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn masked(&self, masker: &Masker) -> Self {
        let mask = |path: &String| masker.text(path).as_str().to_owned();
        Self { cwd: self.cwd.as_ref().map(mask), workspace: self.workspace.as_ref().map(mask) }
    }

    /// Completes "in …".
    pub fn describe(&self) -> Option<String> {
        match (&self.cwd, &self.workspace) {
            (Some(cwd), Some(workspace)) if cwd != workspace => {
                Some(format!("{cwd}, for the project {workspace}"))
            }
            (Some(cwd), _) => Some(cwd.clone()),
            (None, workspace) => workspace.as_ref().map(|it| format!("the project {it}")),
        }
    }
}

/// A Windows path is accepted so that it can be shown, though no facts are found from it.
fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || path.get(1..3).is_some_and(|it| it == ":\\" || it == ":/")
}
