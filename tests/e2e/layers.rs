//! The source keeps to the table of layers in `docs/architecture.md`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each module's layer, by its place from the top and its name.
fn layers() -> BTreeMap<String, (usize, String)> {
    let page = fs::read_to_string(format!("{ROOT}/docs/architecture.md")).expect("the page");
    let rows = page.lines().skip_while(|line| !line.starts_with("| Layer |")).skip(2);
    let (mut layers, mut layer) = (BTreeMap::new(), (0, String::new()));
    for row in rows.take_while(|line| line.starts_with('|')) {
        let cells = Vec::from_iter(row.split('|').map(str::trim));
        if !cells[1].is_empty() {
            layer = (layer.0 + 1, cells[1].to_owned());
        }
        for module in cells[2].split('`').skip(1).step_by(2) {
            layers.insert(module_of(module).to_owned(), layer.clone());
        }
    }
    layers
}

fn module_of(path: &str) -> &str {
    path.split(['/', '.']).next().unwrap_or_default()
}

/// Less the files of unit tests, which may build their input with any layer.
fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        _ if path.file_stem().is_some_and(|name| name == "tests" || name == "main") => Vec::new(),
        Ok(entries) => entries.flatten().flat_map(|entry| sources(entry.path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|it| it == "rs").then_some(path)),
    }
}

/// The first name of each path that starts with `crate::`.
fn imports(source: &str) -> Vec<String> {
    let mut names = Vec::new();
    for path in source.split("crate::").skip(1) {
        let (mut depth, mut is_first) = (0, true);
        for token in path.split_inclusive(['{', '}', ',']) {
            let name = token.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next();
            names.extend(name.filter(|name| is_first && !name.is_empty()).map(str::to_owned));
            depth += i32::from(token.ends_with('{')) - i32::from(token.ends_with('}'));
            if depth == 0 || !path.starts_with('{') {
                break;
            }
            is_first = depth == 1 && !token.ends_with('}');
        }
    }
    names
}

#[test]
fn imports_point_down_and_pure_modules_do_no_io() {
    let (layers, src) = (layers(), Path::new(ROOT).join("src"));
    let io = Regex::new(
        r"\b(fs|net|env|process|tokio|tracing|sqlx|reqwest|Instant|SystemTime)::|Utc::now",
    );
    let (io, mut faults) = (io.expect("a pattern"), Vec::new());
    for path in sources(src.clone()) {
        let file = path.strip_prefix(&src).expect("a source file").display().to_string();
        let source = fs::read_to_string(&path).expect("a source file");
        let layer_of = |module: &str| layers.get(module).expect("every module is in the table");
        let (place, layer) = layer_of(module_of(&file));
        for module in imports(&source) {
            let (other_place, other) = layer_of(&module);
            let is_servers = !["Client", "Basics", "Pure"].contains(&other.as_str());
            if other_place < place || (layer == "Client" && is_servers) {
                faults.push(format!("{file} ({layer}) imports {module} ({other})"));
            }
        }
        let used = io.find(&source).filter(|_| layer == "Pure");
        faults.extend(used.map(|used| format!("{file} is pure, and uses {}", used.as_str())));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
