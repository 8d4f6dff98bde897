//! `include`: further files of jobs, such as those that `tickwatch import` prints.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::disk::{glob_in, read_text};
use super::file::File;
use super::yaml::{self, KeyPath, Problem};
use crate::model::JobSettings;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Included {
    #[expect(clippy::vec_box, reason = "as in the main file")]
    jobs: Vec<Box<JobSettings>>,
}

/// A file that was read, kept so that a problem can be given its line.
pub struct Part {
    pub path: PathBuf,
    pub text: String,
    /// Where its jobs begin among those of all the files.
    pub first_job: usize,
}

/// Adds the included files to `parts` and their jobs to `file`. Returns the globs that found them, or what is wrong.
pub fn read(file: &mut File, folder: &Path, parts: &mut Vec<Part>) -> Result<Vec<String>, String> {
    let mut globs = Vec::new();
    for (index, entry) in file.include.iter().enumerate() {
        let refuse = |message: String| parts[0].describe(&KeyPath::of("include").index(index).problem(message));
        let path = folder.join(entry);
        if !entry.contains(['*', '?', '[']) && !path.exists() {
            return Err(refuse(format!("there is no {}: create it, or correct the path", path.display())));
        }
        let entries =
            if path.is_dir() { vec![format!("{entry}/*.yaml"), format!("{entry}/*.yml")] } else { vec![entry.clone()] };
        globs
            .extend(entries.iter().map(|entry| glob_in(folder, entry)).collect::<Result<Vec<_>, _>>().map_err(refuse)?);
    }
    for path in matching(&globs) {
        if parts.iter().any(|part| part.path == path) {
            continue;
        }
        let text = read_text(&path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
        let part = Part { path, text, first_job: file.jobs.len() };
        file.jobs.extend(yaml::read::<Included>(&part.text).map_err(|problem| part.describe(&problem))?.jobs);
        parts.push(part);
    }
    Ok(globs)
}

/// Hidden files, which editors and Kubernetes leave about, match only by name.
pub fn matching(globs: &[String]) -> Vec<PathBuf> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, case_sensitive: false, ..Default::default() };
    globs.iter().filter_map(|pattern| glob::glob_with(pattern, options).ok()).flatten().flatten().collect()
}

impl Part {
    /// What it is called in an alert, wherever the main file is.
    pub fn name(&self, main: &Self) -> crate::model::Name {
        let within = main.path.parent().and_then(|folder| self.path.strip_prefix(folder).ok());
        if self.path == main.path {
            "the config file".into()
        } else {
            within.unwrap_or(&self.path).to_string_lossy().into()
        }
    }

    pub fn describe(&self, problem: &Problem) -> String {
        problem.describe(&self.path.display().to_string(), &self.text)
    }
}

/// Describes a problem in the file that it is in. The main file is the first part.
pub fn describe(parts: &[Part], mut problem: Problem) -> String {
    let holder = problem.job_index().and_then(|index| {
        let part = parts.iter().rfind(|part| part.first_job <= *index)?;
        *index -= part.first_job;
        Some(part)
    });
    holder.unwrap_or(&parts[0]).describe(&problem)
}
