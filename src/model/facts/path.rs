//! Paths, normalised by their text alone.

/// Stands for a working folder that the agent did not name.
const UNKNOWN: &str = "~?";

/// An absolute path, or one below a home folder such as `~`. It has no `.`, `..` or empty part,
/// except for the `..` that lead out of a folder whose place is not known.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path(String);

impl Path {
    pub fn absolute(text: &str) -> Option<Self> {
        text.starts_with('/').then(|| Self::unknown().join(text))
    }

    pub fn unknown() -> Self {
        Self(UNKNOWN.to_owned())
    }

    pub fn is_unknown(&self) -> bool {
        self.0.starts_with(UNKNOWN)
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn join(&self, text: &str) -> Self {
        let (mut path, rest) = match text.split_once('/').unwrap_or((text, "")) {
            (home, rest) if home.starts_with('~') => (home.to_owned(), rest),
            _ if text.starts_with('/') => (String::new(), text),
            _ => (self.0.clone(), text),
        };
        for part in rest.split('/').filter(|part| !["", "."].contains(part)) {
            match path.rfind('/') {
                Some(last) if part == ".." && !path.ends_with("/..") => path.truncate(last),
                None if part == ".." && path.is_empty() => {}
                _ => path.extend(["/", part]),
            }
        }
        Self(path)
    }

    /// Relative to the workspace if it is inside, and whole if it is not.
    pub fn shown_from(&self, workspace: Option<&Self>) -> String {
        let inside = workspace.and_then(|workspace| self.0.strip_prefix(&workspace.0));
        match inside.map(|rest| (rest, rest.strip_prefix('/'))) {
            Some(("", _)) => ".".to_owned(),
            Some((_, Some(rest))) if rest.starts_with('~') => format!("./{rest}"),
            Some((_, Some(rest))) => rest.to_owned(),
            _ if self.is_root() => "/".to_owned(),
            _ => self.0.clone(),
        }
    }
}

/// Takes a path as [`Path::shown_from`] gives it.
pub fn is_outside(shown: &str) -> bool {
    shown.starts_with(['/', '~'])
}

/// A path below an unknown folder is shown as the agent wrote it.
pub fn for_people(shown: &str) -> &str {
    shown.strip_prefix(UNKNOWN).map_or(shown, |rest| rest.strip_prefix('/').unwrap_or("."))
}

pub fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}
