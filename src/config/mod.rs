//! The config file, read strictly into checked settings.

mod access;
pub mod actuator;
pub mod channels;
mod disk;
mod file;
mod include;
mod jobs;
pub mod lint;
pub mod logs;
pub mod receivers;
pub mod schema;
pub mod settings;
pub mod sources;
mod typed;
mod variables;
pub mod xxl_job;
mod yaml;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use access::{Scope, Tls, Token};
pub use disk::read_text;
use file::File;
use logs::Log;
use receivers::Receiver;
use sources::Source;
pub use typed::choices;
pub(crate) use yaml::mistyped;
use yaml::{KeyPath, Problem};

use crate::model::{Name, Plan, limits};
use crate::secret::Secret;
use crate::time::Span;

/// How many problems one error lists.
const PROBLEMS_SHOWN: usize = 10;

#[derive(Clone, Debug)]
pub struct Config {
    pub listen: String,
    pub database: Secret,
    /// Without a final slash.
    pub external_url: Option<String>,
    pub heartbeat_url: Option<Secret>,
    pub tls: Option<Tls>,
    pub tokens: Vec<Token>,
    pub retention: Span,
    pub plan: Arc<Plan>,
    pub logs: Vec<Log>,
    pub sources: Vec<Source>,
    pub receivers: Vec<Receiver>,
    pub read_at: crate::time::Timestamp,
    /// Match the files that it is read from.
    globs: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl Config {
    /// With no file, the defaults.
    pub fn load(path: Option<&Path>) -> Result<Self, ConfigError> {
        let read_at = crate::clock::now();
        let Some(path) = path else { return Self::parse("", Path::new("")) };
        let text = read_text(path)
            .map_err(|cause| ConfigError(format!("cannot read the config file {}: {cause}", path.display())))?;
        Ok(Self { read_at, ..Self::parse(&text, path)? })
    }

    /// `path` names the text in errors, and its folder is where relative paths start.
    pub fn parse(text: &str, path: &Path) -> Result<Self, ConfigError> {
        let mut parts = vec![include::Part { path: path.to_owned(), text: text.to_owned(), first_job: 0 }];
        let mut file: File = yaml::read(text).map_err(|problem| ConfigError(parts[0].describe(&problem)))?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let mut globs = include::read(&mut file, folder, &mut parts).map_err(ConfigError)?;
        globs.extend((path != Path::new("")).then(|| glob::Pattern::escape(&path.to_string_lossy())));
        check(file, &parts, globs).map_err(|problems| {
            let more = problems.len().checked_sub(PROBLEMS_SHOWN + 1).map(|more| format!("and {} more", more + 1));
            let shown = problems.into_iter().take(PROBLEMS_SHOWN).map(|problem| include::describe(&parts, problem));
            ConfigError(shown.chain(more).collect::<Vec<_>>().join("\n"))
        })
    }

    /// The files that it would be read from now.
    pub fn files(&self) -> Vec<PathBuf> {
        include::matching(&self.globs)
    }

    pub fn receiver(&self, name: &str) -> Option<&Receiver> {
        self.receivers.iter().find(|receiver| receiver.name == name)
    }
}

fn check(mut file: File, parts: &[include::Part], globs: Vec<String>) -> Result<Config, Vec<Problem>> {
    let folder = parts[0].path.parent().unwrap_or(Path::new(""));
    let mut problems = Vec::new();
    access::check(&file.tokens, &mut problems);
    check_names("pools", file.pools.iter().map(|pool| &pool.name), &mut problems);
    check_names("logs", file.logs.iter().map(|log| &log.name), &mut problems);
    check_names("sources", file.sources.iter().map(|source| &source.name), &mut problems);
    for (index, source) in file.sources.iter().enumerate() {
        let clash = || {
            file.logs.iter().any(|log| log.name == source.name).then(|| ("name", "is also a log's: rename one".into()))
        };
        problems.extend(
            source
                .check()
                .err()
                .or_else(clash)
                .map(|(key, message)| KeyPath::of("sources").index(index).key(key).problem(message)),
        );
    }
    check_names("receivers", file.receivers.iter().map(|receiver| &receiver.name), &mut problems);
    let mut formats = std::collections::HashSet::new();
    for (index, log) in file.logs.iter_mut().enumerate() {
        log.repeats_format = !formats.insert(log.format);
        problems.extend(
            log.check(folder).err().map(|(key, message)| KeyPath::of("logs").index(index).key(key).problem(message)),
        );
    }
    if let Some((index, _)) = file.logs.iter().enumerate().filter(|(_, log)| log.is_stdin()).nth(1) {
        problems.push(KeyPath::of("logs").index(index).key("path").problem("only one log can be standard input"));
    }
    let names: Vec<&str> = file.receivers.iter().map(|receiver| receiver.name.as_str()).collect();
    for (index, receiver) in file.receivers.iter().enumerate() {
        problems.extend(
            receiver
                .check(&names)
                .err()
                .map(|(key, message)| KeyPath::of("receivers").index(index).key(&key).problem(message)),
        );
    }
    for (key, url) in [
        ("external_url", file.external_url.as_deref().map(Secret::from)),
        ("heartbeat_url", file.heartbeat_url.clone()),
    ] {
        problems.extend(url.and_then(|url| url.http_url().err()).map(|message| KeyPath::of(key).problem(message)));
    }
    for (key, span) in [("retention", file.retention), ("clock_skew", file.clock_skew)] {
        problems.extend((span == Some(Span::ZERO)).then(|| KeyPath::of(key).problem("must be longer than zero")));
    }
    if let Some(Err(message)) = file.listen.as_deref().map(check_listen) {
        problems.push(KeyPath::of("listen").problem(message));
    }
    let plan = jobs::plan(&mut file, parts, &mut problems);
    if !problems.is_empty() {
        return Err(problems);
    }
    Ok(Config {
        listen: file.listen.unwrap_or_else(|| "127.0.0.1:9630".into()),
        database: file.database.unwrap_or_else(|| "sqlite://tickwatch.db".into()),
        external_url: file.external_url.map(|url| url.trim().trim_end_matches('/').to_owned()),
        heartbeat_url: file.heartbeat_url,
        tls: file.tls.map(|Tls { cert, key }| Tls { cert: folder.join(cert), key: folder.join(key) }),
        tokens: file.tokens,
        retention: file.retention.unwrap_or(Span::from_days(30)),
        plan: Arc::new(plan),
        logs: file.logs,
        sources: file.sources,
        receivers: file.receivers,
        globs,
        read_at: crate::clock::now(),
    })
}

pub fn check_listen(address: &str) -> Result<String, String> {
    match address.rsplit_once(':') {
        Some((host, port)) if !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok() => {
            Ok(address.to_owned())
        }
        _ => Err(format!("`{address}` is not an address: write a host and a port, such as 127.0.0.1:9630")),
    }
}

fn check_names<'a>(list: &str, names: impl Iterator<Item = &'a Name>, problems: &mut Vec<Problem>) {
    let mut seen = std::collections::HashSet::new();
    for (index, name) in names.enumerate() {
        let repeated = || (!seen.insert(name)).then(|| format!("`{name}` is used twice: rename or remove one"));
        let message = limits::check_name(name).err().or_else(repeated);
        problems.extend(message.map(|message| KeyPath::of(list).index(index).key("name").problem(message)));
    }
}
