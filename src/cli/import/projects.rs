//! Keeps Healthchecks projects apart. There a slug belongs to a ping key, and here a name belongs to the whole server.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::healthchecks::Check;
use super::importer::{Importer, Location};
use super::{inputs, names};

const NAME_CHARS: usize = 30;

/// One answer of the API, whose keys each read one project.
pub struct Project {
    pub path: Option<PathBuf>,
    pub checks: Vec<(Location, Check)>,
}

/// How one project's checks are named.
pub struct Scope {
    /// Goes after `--prefix`. Empty unless the project shares a slug with another.
    pub prefix: String,
    /// Those that it has more than once.
    pub ambiguous_slugs: HashSet<String>,
}

/// One for each project. Says which prefix each ping key needs.
pub fn scopes(projects: &[Project], importer: &mut Importer) -> Vec<Scope> {
    let mut holders: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut uuids = HashSet::new();
    for (index, project) in projects.iter().enumerate() {
        for (_, check) in &project.checks {
            // A check that is listed twice is not its own rival.
            let is_new = check.uuid().is_none_or(|uuid| uuids.insert(uuid));
            if let (Some(slug), true) = (check.slug(), is_new) {
                holders.entry(slug).or_default().push(index);
            }
        }
    }
    let mut ambiguous = vec![HashSet::new(); projects.len()];
    let mut sharing = HashSet::new();
    for (slug, holders) in holders {
        for pair in holders.windows(2) {
            if pair[0] == pair[1] {
                ambiguous[pair[0]].insert(slug.to_owned());
            } else {
                sharing.extend(pair.iter().copied());
            }
        }
    }

    let mut scopes = Vec::new();
    for (index, (name, ambiguous_slugs)) in project_names(projects).into_iter().zip(ambiguous).enumerate() {
        let prefix = if sharing.contains(&index) { format!("{name}.") } else { String::new() };
        let whole = format!("{}{prefix}", importer.prefix);
        let fix =
            format!("give its ping key `prefix: {whole:?}` under `tokens`, or its slug URLs will miss these jobs");
        let note = if !prefix.is_empty() {
            Some(format!("this project shares a slug with another, so its names begin with `{whole}`: {fix}"))
        } else if !whole.is_empty() {
            Some(format!("this project's names begin with `{whole}`: {fix}"))
        } else if projects.len() > 1 {
            Some(
                "this is one of several projects: if it comes to share a slug with another, each needs a --prefix"
                    .into(),
            )
        } else {
            None
        };
        if let (Some(note), Some((place, _))) = (note, projects[index].checks.first()) {
            importer.note(place, note);
        }
        scopes.push(Scope { prefix, ambiguous_slugs });
    }
    scopes
}

/// Their files' names, else their folders', else their numbers: the first that tells them all apart.
fn project_names(projects: &[Project]) -> Vec<String> {
    let file: fn(&Path) -> &str = |path| inputs::file_name(path).trim_end_matches(".json");
    let distinct = |name_of: fn(&Path) -> &str| {
        let named = projects.iter().map(|project| names::slug(name_of(project.path.as_ref()?), NAME_CHARS));
        let names: Vec<String> = named.collect::<Option<_>>()?;
        (names.iter().collect::<HashSet<_>>().len() == names.len()).then_some(names)
    };
    let numbered = || (1..=projects.len()).map(|number| format!("project{number}")).collect();
    distinct(file).or_else(|| distinct(inputs::folder_name)).unwrap_or_else(numbered)
}
