//! The parameters of an OpenShift `Template`, as far as they bear on a CronJob's name and timing.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_yaml::Value;

/// Parameters elsewhere, which are often passwords, are never filled in.
const IMPORTED_FIELDS: [&str; 10] = [
    "metadata.name",
    "metadata.namespace",
    "spec.schedule",
    "spec.timeZone",
    "spec.suspend",
    "spec.concurrencyPolicy",
    "spec.startingDeadlineSeconds",
    "spec.jobTemplate.spec.activeDeadlineSeconds",
    "spec.jobTemplate.spec.backoffLimit",
    "spec.jobTemplate.spec.parallelism",
];

/// The default of each parameter that has one.
#[derive(Default)]
pub struct Parameters<'a>(HashMap<&'a str, String>);

impl<'a> Parameters<'a> {
    pub fn of(template: &'a Value) -> Self {
        let default = |parameter: &'a Value| {
            let value = match &parameter["value"] {
                Value::String(text) if !text.is_empty() => text.clone(),
                Value::Number(number) => number.to_string(),
                Value::Bool(flag) => flag.to_string(),
                _ => return None,
            };
            Some((parameter["name"].as_str()?, value))
        };
        Self(template["parameters"].as_sequence().into_iter().flatten().filter_map(default).collect())
    }

    /// Replaces each `${NAME}` and `${{NAME}}`, and gives the names that it used.
    pub fn fill(&self, cron_job: &mut Value) -> Result<Vec<String>, String> {
        static REFERENCE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$\{\{?(\w+)\}\}?").expect("a valid pattern"));
        let mut used = BTreeSet::new();
        for path in IMPORTED_FIELDS {
            let field = path.split('.').try_fold(&mut *cron_job, |value, key| value.get_mut(key));
            let Some(Value::String(text)) = field else { continue };
            let filled = REFERENCE.replace_all(text, |found: &Captures| {
                used.insert(found[1].to_owned());
                self.0.get(&found[1]).cloned().unwrap_or_default()
            });
            *text = filled.into_owned();
            if let Some(unset) = used.iter().find(|name| !self.0.contains_key(name.as_str())) {
                let fix = "import the output of `oc process`, or of whatever fills it in";
                return Err(format!("{path} needs {unset}, which has no value here: {fix}"));
            }
        }
        Ok(used.into_iter().collect())
    }
}
