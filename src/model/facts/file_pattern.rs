//! File patterns that a search tool expands by itself, as in `rg -g '*.py'`.

use globset::GlobBuilder;

/// Search tools skip hidden and ignored files such as these, unless a pattern picks them.
const PRIVATE_NAMES: &str = ".env .env.local .env.development .env.production .env.staging .envrc \
    .aws .azure .git-credentials .gnupg .kube .netrc .pgpass .pypirc .sayso .ssh id_ecdsa \
    id_ed25519 id_rsa";
/// Compiling a longer pattern would cost more than the rest of the call.
const MAX_BYTES: usize = 256;

/// A rule compares names, so it cannot tell that `.en?` means `.env`.
pub fn could_pick_private_files(pattern: &str) -> bool {
    let is_pattern = |text: &str| text.contains(['*', '?', '[', '{', '\\']);
    if !is_pattern(pattern) {
        return false;
    }
    // A pathspec of git may start with a word such as `:(icase)`.
    let mut parts = pattern.trim_end_matches('/').rsplit(['/', ':', ')', ' ']);
    let file = parts.next();
    let folders = parts.filter(|folder| !["*", "**"].contains(folder));
    pattern.len() > MAX_BYTES || folders.chain(file).filter(|it| is_pattern(it)).any(fits_one)
}

fn fits_one(part: &str) -> bool {
    if part.starts_with('.') || part.contains("{.") || part.contains(",.") {
        return true;
    }
    let Ok(glob) = GlobBuilder::new(part).case_insensitive(true).build() else { return true };
    let matcher = glob.compile_matcher();
    PRIVATE_NAMES.split(' ').any(|name| matcher.is_match(name))
}
