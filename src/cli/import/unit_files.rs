//! Finds timer units and their drop-ins, on disk or in the output of `systemctl cat`, and reads their settings.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::importer::{Importer, Location};
use super::inputs::{self, Input, Subfolders, file_name, folder_name};

#[derive(Clone)]
pub struct Setting {
    pub place: Location,
    pub section: String,
    pub key: String,
    pub value: String,
}

pub struct TimerUnit {
    /// Without `.timer`. Unknown for a bare unit on standard input.
    pub name: Option<String>,
    pub place: Location,
    /// Its own, then those of its drop-ins.
    pub settings: Vec<Setting>,
}

/// One file's worth of settings.
struct Fragment {
    path: PathBuf,
    place: Location,
    settings: Vec<Setting>,
}

/// As in systemd's search path, a file hides those of the same name that come after it.
pub fn read(paths: &[PathBuf], importer: &mut Importer) -> Vec<TimerUnit> {
    let mut files = inputs::files(paths, Subfolders::Ignore, |name| name.ends_with(".timer"), importer);
    files.extend(drop_in_files(paths, importer));
    let (mut units, mut names) = (Vec::new(), HashSet::new());
    let mut drop_ins: HashMap<String, BTreeMap<String, Vec<Setting>>> = HashMap::new();
    // An empty file is how a unit is masked.
    let read = |path: &PathBuf| match path == Path::new(inputs::STDIN) {
        true => Input::read_filled(path, paths, importer),
        false => Input::read(path, importer),
    };
    for input in files.iter().filter_map(read).collect::<Vec<_>>() {
        for Fragment { path, place, settings } in fragments(&input, importer) {
            let (file, folder) = (file_name(&path), folder_name(&path));
            if file.to_lowercase().ends_with(".timer") && !file.ends_with(".timer") {
                importer.skip(&place, "systemd ignores a file whose ending is not in lower case: rename it");
                continue;
            }
            let name = file.strip_suffix(".timer");
            let is_new_timer = match name {
                Some(name) => names.insert(name.to_owned()),
                None => settings.iter().any(|setting| setting.section == "Timer"),
            };
            if file.ends_with(".conf") && folder.ends_with(".d") {
                drop_ins.entry(folder.into()).or_default().entry(file.into()).or_insert(settings);
            } else if is_new_timer {
                units.push(TimerUnit { name: name.map(str::to_owned), place, settings });
            }
        }
    }
    for unit in &mut units {
        let folders = drop_in_folders(unit.name.as_deref().unwrap_or_default());
        // Collecting keeps the last of a name, which is the one from the most specific folder.
        let applying: BTreeMap<_, _> = folders.iter().filter_map(|folder| drop_ins.get(folder)).flatten().collect();
        unit.settings.extend(applying.into_values().flatten().cloned());
    }
    units
}

/// Every timer drop-in in the folders given, and beside the files given.
fn drop_in_files(paths: &[PathBuf], importer: &mut Importer) -> Vec<PathBuf> {
    let home_of = |path: &PathBuf| {
        let path = std::path::absolute(path).ok()?;
        if !path.is_dir() && !path.is_file() {
            return None;
        }
        let folder = if path.is_dir() { &path } else { path.parent()? };
        Some(if file_name(folder).ends_with(".wants") { folder.parent()? } else { folder }.to_owned())
    };
    let mut seen = HashSet::new();
    let homes = paths.iter().filter_map(home_of).filter(|home| seen.insert(home.clone()));
    let mut folders: Vec<PathBuf> = homes.flat_map(|home| inputs::entries(&home, importer)).collect();
    folders.retain(|folder| file_name(folder).ends_with("timer.d") && folder.is_dir());
    inputs::files(&folders, Subfolders::Ignore, |name| name.ends_with(".conf"), importer)
}

/// For `db-dump@main`: every timer's, then those of `db-`, `db-dump@` and the unit itself.
fn drop_in_folders(name: &str) -> Vec<String> {
    let prefixes = name.match_indices(['-', '@']).map(|(at, _)| &name[..=at]).chain([name]);
    ["timer.d".to_owned()].into_iter().chain(prefixes.map(|prefix| format!("{prefix}.timer.d"))).collect()
}

fn fragments(input: &Input, importer: &mut Importer) -> Vec<Fragment> {
    let path = input.path.clone().unwrap_or_default();
    let is_unit_file = [".timer", ".conf"].iter().any(|ending| file_name(&path).ends_with(ending));
    let (mut done, mut current) = (Vec::new(), Fragment { path, place: input.at(1), settings: Vec::new() });
    let (mut section, mut may_be_header) = (String::new(), !is_unit_file);
    let mut lines = input.lines().map(|(place, line)| (place, line.trim()));
    while let Some((place, line)) = lines.next() {
        if let Some(path) = cat_header(line).filter(|path| may_be_header && *path != current.path) {
            done.push(std::mem::replace(&mut current, Fragment { path: path.into(), place, settings: Vec::new() }));
            section.clear();
        } else if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            section = name.to_owned();
        } else if !is_comment(line)
            && let Some((key, value)) = line.split_once('=')
        {
            let mut value = value.to_owned();
            while value.ends_with('\\') {
                value.pop();
                value.push(' ');
                value.push_str(lines.find(|(_, line)| !is_comment(line)).map_or("", |(_, line)| line));
            }
            let (section, key) = (section.clone(), key.trim_end().to_owned());
            current.settings.push(Setting { place, section, key, value: value.trim().to_owned() });
        } else if !line.is_empty() && !is_comment(line) && section == "Timer" {
            importer.note(&place, "systemd ignores this line: write Key=value");
        }
        may_be_header = line.is_empty() && !is_unit_file;
    }
    done.push(current);
    done
}

fn is_comment(line: &str) -> bool {
    line.starts_with(['#', ';'])
}

/// `systemctl cat` puts each file's path above it.
fn cat_header(line: &str) -> Option<&Path> {
    let path = line.strip_prefix("# ").filter(|path| path.starts_with('/'))?;
    let path = path.split(" -> ").next()?;
    [".timer", ".service", ".conf"].iter().any(|ending| path.ends_with(ending)).then(|| Path::new(path))
}
