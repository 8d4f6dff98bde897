//! Which source files import which, read from their text.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).unwrap()
}

static NOT_CODE: LazyLock<Regex> = LazyLock::new(|| {
    regex(r###"(?s)//[^\n]*|r##".*?"##|r#".*?"#|\br"[^"]*"|"(?:\\.|[^"\\])*"|'\\?.'|#\[cfg\(test\)\]\s*mod \w+ \{.*"###)
});
static USE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^\s*(pub(?:\([^)]*\))? )?use ([^;]+);"));
static EXPORT_ALL: LazyLock<Regex> = LazyLock::new(|| regex(r"pub use [^;]+::\*;"));
static BRACES: LazyLock<Regex> = LazyLock::new(|| regex(r"([\w:]*)\{([^{}]*)\}"));
static PATH: LazyLock<Regex> = LazyLock::new(|| regex(r"\w+(?:::\w+)+"));
static ITEM: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?m)^pub\S* (?:(?:async|const|static|struct|enum|trait|type|fn) )+(\w+)"));

struct Module {
    file: String,
    /// The path behind each name that a `use` brings in.
    aliases: BTreeMap<String, String>,
    /// The paths that it imports or writes out.
    paths: Vec<String>,
    items: BTreeSet<String>,
    /// It re-exports a child with `*`.
    exports_all: bool,
}

impl Module {
    fn read(file: &str, text: &str) -> Self {
        let code = NOT_CODE.replace_all(text, "");
        let body = USE.replace_all(&code, "");
        let mut paths: Vec<String> = PATH.find_iter(&body).map(|path| path.as_str().into()).collect();
        let mut aliases = BTreeMap::new();
        for statement in USE.captures_iter(&code) {
            let is_export = statement.get(1).is_some();
            for leaf in leaves(&statement[2]) {
                let path = leaf.split(" as ").next().unwrap().trim_end_matches("::self");
                let name = leaf.trim_end_matches("::self").rsplit([' ', ':']).next().unwrap();
                aliases.insert(name.into(), path.into());
                if !is_export {
                    paths.push(path.into());
                }
            }
        }
        let items = ITEM.captures_iter(&body).map(|item| item[1].into()).collect();
        Self { file: file.into(), aliases, paths, items, exports_all: EXPORT_ALL.is_match(&code) }
    }
}

/// `a::{b, c::{d, e}}` as `a::b`, `a::c::d` and `a::c::e`.
fn leaves(tree: &str) -> Vec<String> {
    let split = |list: &str, prefix: &str| -> Vec<String> {
        list.split(',').map(str::trim).filter(|leaf| !leaf.is_empty()).map(|leaf| format!("{prefix}{leaf}")).collect()
    };
    let mut tree = tree.to_owned();
    while let Some(group) = BRACES.captures(&tree) {
        let (range, flat) = (group.get(0).unwrap().range(), split(&group[2], &group[1]).join(","));
        tree.replace_range(range, &flat);
    }
    split(&tree, "")
}

/// Each module by its path, such as `crate::model::job`.
struct Modules(BTreeMap<String, Module>);

impl Modules {
    /// The module that defines the item at `path`, as written in the module `from`. None if the path names a module.
    /// What comes from another crate counts as defined where it was brought in.
    fn definer(&self, from: &str, path: &str) -> Option<String> {
        if path.is_empty() {
            return None;
        }
        let (name, rest) = path.split_once("::").unwrap_or((path, ""));
        let (module, child) = (&self.0[from], format!("{from}::{name}"));
        match name {
            "crate" => return self.definer("crate", rest),
            "self" => return self.definer(from, rest),
            "super" => return self.definer(parent(from), rest),
            "*" => return Some(from.into()),
            _ => {}
        }
        if self.0.contains_key(&child) {
            return self.definer(&child, rest);
        }
        if let Some(target) = module.aliases.get(name)
            && target.split("::").next() != Some(name)
        {
            return self.definer(from, format!("{target}::{rest}").trim_end_matches("::"));
        }
        if module.exports_all && !module.items.contains(name) {
            let mut children = self.0.iter().filter(|(path, _)| parent(path) == from);
            if let Some((path, _)) = children.find(|(_, child)| child.items.contains(name)) {
                return Some(path.clone());
            }
        }
        Some(from.into())
    }
}

fn parent(module: &str) -> &str {
    module.rsplit_once("::").map_or("", |(parent, _)| parent)
}

/// For each file, the others that it imports from.
pub struct Imports(pub BTreeMap<String, BTreeSet<String>>);

impl Imports {
    /// Takes each file's path under `src`, and its text. `mod` lines, re-exports and unit tests import nothing.
    pub fn of<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut modules = Modules(BTreeMap::from([("crate".into(), Module::read("lib.rs", ""))]));
        for (file, text) in files {
            let path = file.trim_end_matches(".rs").trim_end_matches("/mod").replace('/', "::");
            modules.0.insert(format!("crate::{path}"), Module::read(file, text));
        }
        let imports = modules.0.iter().map(|(own, module)| {
            let others = module.paths.iter().filter_map(|path| modules.definer(own, path)).filter(|other| other != own);
            (module.file.clone(), others.map(|other| modules.0[&other].file.clone()).collect())
        });
        Self(imports.collect())
    }

    /// Each set of files that all lead to one another.
    pub fn circles(&self) -> BTreeSet<Vec<&str>> {
        let reach: BTreeMap<&str, BTreeSet<&str>> = self.0.keys().map(|file| (&**file, self.reached(file))).collect();
        let circle = |file: &&str| reach[file].iter().copied().filter(|other| reach[other].contains(file)).collect();
        reach.keys().map(circle).filter(|circle: &Vec<&str>| !circle.is_empty()).collect()
    }

    fn reached<'a>(&'a self, start: &'a str) -> BTreeSet<&'a str> {
        let (mut reached, mut pending) = (BTreeSet::new(), vec![start]);
        while let Some(file) = pending.pop() {
            for next in &self.0[file] {
                if reached.insert(next.as_str()) {
                    pending.push(next);
                }
            }
        }
        reached
    }
}
