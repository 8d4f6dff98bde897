//! Unique names that do not depend on the order of the input.

use std::collections::{HashMap, HashSet};

use unicode_normalization::UnicodeNormalization;
use xxhash_rust::xxh3::xxh3_64;

use crate::mask;
use crate::model::limits;

/// Leaves room for a prefix and a suffix within the limit on names.
const SLUG_CHARS: usize = 120;
const PREFIX_CHARS: usize = 40;
const HINT_CHARS: usize = 24;

/// The name that a job would like.
pub struct NameRequest {
    name: String,
    /// Suffixes to try if others want the same name, the most readable first. None if the name is fixed.
    hints: Vec<Option<String>>,
}

impl NameRequest {
    /// `identity` is what sets the job apart if none of the hints does. Only a short hash of it is shown.
    pub fn new(name: &str, hints: &[Option<&str>], identity: &str) -> Self {
        let hash = format!("{:06x}", xxh3_64(identity.as_bytes()) >> 40);
        let hints = hints.iter().map(|hint| slug((*hint)?, HINT_CHARS)).chain([Some(hash)]).collect();
        Self { name: slug(&mask::secrets(name), SLUG_CHARS).unwrap_or_else(|| "job".into()), hints }
    }

    /// The name that a job already reports under.
    pub fn exactly(name: &str) -> Result<Self, String> {
        limits::check_name(name)?;
        if name.contains('*') {
            return Err("must not contain `*`, which would make it a pattern".into());
        }
        Ok(Self { name: name.trim().into(), hints: Vec::new() })
    }

    pub fn fixed(&self) -> Option<&str> {
        self.hints.is_empty().then_some(&self.name)
    }
}

/// Letters and digits of any script, with what a URL or a shell would trip over made a hyphen.
pub fn slug(text: &str, most_chars: usize) -> Option<String> {
    let text: String = text.nfc().collect();
    let words = text.split(|c: char| !c.is_alphanumeric() && !"._-@".contains(c)).filter(|word| !word.is_empty());
    let joined: String = words.collect::<Vec<_>>().join("-").chars().take(most_chars).collect();
    Some(joined.trim_matches(['.', '-']).to_owned()).filter(|slug| !slug.is_empty())
}

/// As much of `text` as can go before a name.
pub fn prefix(text: &str) -> String {
    text.chars().filter(|c| !c.is_control() && *c != '*').take(PREFIX_CHARS).collect()
}

/// Everyone who wants a contested name gets a suffix, so that reordering the input cannot swap two histories.
pub fn grant(requests: &[NameRequest], prefix: &str) -> Vec<String> {
    let mut taken: HashSet<String> = requests.iter().filter_map(NameRequest::fixed).map(str::to_owned).collect();
    let mut rivals: HashMap<&str, Vec<&NameRequest>> = HashMap::new();
    for request in requests.iter().filter(|request| request.fixed().is_none()) {
        rivals.entry(&request.name).or_default().push(request);
    }
    let contested = rivals.iter().filter(|(name, all)| all.len() > 1 || taken.contains(&format!("{prefix}{name}")));
    let levels: HashMap<&str, usize> = contested.map(|(name, all)| (*name, first_telling_hint(all))).collect();

    let mut repeats: HashMap<String, usize> = HashMap::new();
    let grant = |request: &NameRequest| {
        if let Some(name) = request.fixed() {
            return name.to_owned();
        }
        let hint = levels.get(&*request.name).and_then(|level| request.hints.get(*level)?.as_ref());
        let wanted = format!("{prefix}{}{}", request.name, hint.map(|hint| format!("-{hint}")).unwrap_or_default());
        let (count, mut name) = (repeats.entry(wanted.clone()).or_insert(1), wanted.clone());
        while !taken.insert(name.clone()) {
            *count += 1;
            name = format!("{wanted}-{count}");
        }
        name
    };
    requests.iter().map(grant).collect()
}

/// The first hint that all have and no two share, or else the hash.
fn first_telling_hint(rivals: &[&NameRequest]) -> usize {
    let last = rivals.first().map_or(0, |request| request.hints.len() - 1);
    let distinct = |level: usize| rivals.iter().filter_map(|it| it.hints.get(level)?.as_ref()).collect::<HashSet<_>>();
    (0..last).find(|level| distinct(*level).len() == rivals.len()).unwrap_or(last)
}
