//! What a kind of alert says about itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::Name;
use crate::model::diagnosis::{Diagnosis, Wording};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumString,
    JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Warning,
    Critical,
}

/// A kind's fixed words in one language. Its file has them as `ENGLISH` and `CHINESE`.
#[derive(Clone, Copy, Debug)]
pub struct Phrases {
    pub name: &'static str,
    /// Follows the subject's name while the alert is open.
    pub problem: &'static str,
    /// Follows the subject's name once it has resolved.
    pub recovery: &'static str,
}

/// What a detector found. Only the two diagnoses are required.
pub trait Evidence {
    fn english(&self, words: &Wording) -> Diagnosis;

    fn chinese(&self, words: &Wording) -> Diagnosis;

    fn severity(&self) -> Severity {
        Severity::Warning
    }

    /// The API's `cause`, for a kind that has several.
    fn cause(&self) -> Option<&'static str> {
        None
    }

    fn runs_lost(&self) -> Option<u32> {
        None
    }

    /// The jobs that it lists, when its subject is not a job.
    fn jobs(&self) -> &[Name] {
        &[]
    }

    /// The jobs whose receivers are told, beside the subject's.
    fn concerned_jobs(&self) -> Vec<&Name> {
        self.jobs().iter().collect()
    }

    /// Another program's error, if the diagnosis quotes one.
    fn error(&self) -> Option<&str> {
        None
    }

    /// Replaces that error, for a service that refuses a message with it.
    fn replace_error(&mut self, _text: &str) {}
}
