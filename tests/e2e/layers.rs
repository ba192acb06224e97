//! The source keeps to the layers that its folders show.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree};

/// From the top. A layer may import only those after it.
const LAYERS: [&str; 7] = ["cli", "server", "agent", "surfaces", "app", "services", "model"];

/// All that code on an agent's machine may import from other layers.
const FOR_AGENTS: [&str; 6] = [
    "agent",
    "model",
    "services::clock",
    "services::mcp",
    "services::outbound",
    "services::random",
];

/// The folders whose modules must not import each other in a circle.
const WITHOUT_CYCLES: [&str; 2] = ["model", "services::store"];

type ModulePath = Vec<String>;

struct Source {
    module: ModulePath,
    text: String,
    /// Every path into this crate that it names outside its tests, made absolute.
    imports: Vec<ModulePath>,
}

impl Source {
    fn read(file: &Path) -> Self {
        let relative = file.strip_prefix(src()).expect("a source file").with_extension("");
        let mut module = Vec::from_iter(relative.iter().map(|it| it.display().to_string()));
        module.pop_if(|name| name == "mod");
        let text = fs::read_to_string(file).expect("a source file");
        let syntax = syn::parse_file(&text).expect("valid Rust");
        let mut source = Self { module, text, imports: Vec::new() };
        source.visit_file(&syntax);
        source
    }

    fn add_path(&mut self, path: ModulePath) {
        let steps_up = path.iter().take_while(|name| *name == "super").count();
        self.imports.push(match path[0].as_str() {
            "crate" => path[1..].to_vec(),
            "self" => [&self.module, &path[1..]].concat(),
            "super" => [&self.module[..self.module.len() - steps_up], &path[steps_up..]].concat(),
            _ => return,
        });
    }

    fn add_tree(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Name(name) => self.add_path(with(&name.ident)),
            UseTree::Rename(rename) => self.add_path(with(&rename.ident)),
            UseTree::Glob(_) => self.add_path(prefix.to_vec()),
            UseTree::Group(group) => group.items.iter().for_each(|it| self.add_tree(prefix, it)),
        }
    }
}

impl Visit<'_> for Source {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.add_path(path.segments.iter().map(|it| it.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        if item.ident != "tests" {
            visit::visit_item_mod(self, item);
        }
    }
}

fn src() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Leaves out unit tests, which may build their input with any layer.
fn sources(path: &Path) -> Vec<Source> {
    if path.file_stem().is_some_and(|name| name == "tests" || name == "main") {
        return Vec::new();
    }
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().flat_map(|entry| sources(&entry.path())).collect(),
        Err(_) if path.extension().is_some_and(|it| it == "rs") => vec![Source::read(path)],
        Err(_) => Vec::new(),
    }
}

fn is_within(path: &[String], folder: &str) -> bool {
    path.starts_with(&Vec::from_iter(folder.split("::").map(str::to_owned)))
}

#[test]
fn the_top_of_the_source_holds_only_the_layers() {
    let entries = fs::read_dir(src()).expect("the source").flatten();
    let found = BTreeSet::from_iter(entries.map(|entry| entry.file_name().display().to_string()));

    let expected = LAYERS.iter().chain(&["main.rs"]).map(|name| (*name).to_owned());
    assert_eq!(found, expected.collect());
}

#[test]
fn imports_point_down() {
    let rank = |path: &[String]| LAYERS.iter().position(|layer| is_within(path, layer));
    let mut faults = Vec::new();
    for source in sources(&src()) {
        let is_agents = is_within(&source.module, "agent");
        for import in &source.imports {
            let is_for_agents = FOR_AGENTS.iter().any(|folder| is_within(import, folder));
            if rank(import) < rank(&source.module) || (is_agents && !is_for_agents) {
                faults.push(format!("{} imports {}", source.module.join("::"), import.join("::")));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// `App` keeps its store private. This stops a surface from opening or being handed another.
#[test]
fn surfaces_do_not_import_the_store() {
    let mut faults = Vec::new();
    for source in sources(&src().join("surfaces")) {
        for import in source.imports.iter().filter(|import| is_within(import, "services::store")) {
            // The module itself would put `Store` within reach too.
            let is_module = import.len() == 2 || import.last().is_some_and(|name| name == "self");
            if is_module || import.iter().any(|name| name == "Store") {
                faults.push(format!("{} imports {}", source.module.join("::"), import.join("::")));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_model_does_no_io_and_reads_no_clock() {
    let io =
        r"\b(fs|net|env|process|tokio|tracing|sqlx|rusqlite|reqwest|Instant|SystemTime)::|Utc::now";
    let io = Regex::new(io).expect("a pattern");
    for source in sources(&src().join("model")) {
        let code = source.text.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default();
        assert_eq!(io.find(code).map(|used| used.as_str()), None, "{}", source.module.join("::"));
    }
}

#[test]
fn the_model_and_the_store_have_no_cycles() {
    let all = sources(&src());
    // In the model, each folder is one unit. In the store, each file is one.
    let unit = |path: &[String]| -> Option<String> {
        WITHOUT_CYCLES.iter().find(|folder| is_within(path, folder))?;
        let modules = all.iter().map(|source| &source.module);
        let file = modules.filter(|module| path.starts_with(module)).max_by_key(|it| it.len())?;
        let depth = if is_within(file, "model") { file.len().min(2) } else { file.len() };
        Some(file[..depth].join("::"))
    };
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for source in &all {
        let Some(from) = unit(&source.module) else { continue };
        // A folder's own file gathers its modules, so importing those is no dependency.
        let others = source.imports.iter().filter(|import| !import.starts_with(&source.module));
        let units = others.filter_map(|import| unit(import)).filter(|to| *to != from);
        imports.entry(from.clone()).or_default().extend(units);
    }
    assert!(imports["model::lifecycle"].contains("model::domain"));

    // Whatever cannot be removed for lack of imports is in a cycle, or imports one.
    while let Some(leaf) =
        imports.iter().find(|(_, to)| to.iter().all(|unit| !imports.contains_key(unit)))
    {
        let leaf = leaf.0.clone();
        imports.remove(&leaf);
    }
    assert!(imports.is_empty(), "{imports:#?}");
}
