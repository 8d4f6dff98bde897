use std::str::FromStr;

use strum::VariantArray;

/// Whose rules an expression follows. The same text means different times to different schedulers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Dialect {
    Unix,
    Spring,
    Quartz,
    XxlJob,
    Kubernetes,
    Systemd,
    Healthchecks,
}

impl Dialect {
    /// The scheduler's name, for use inside a sentence.
    pub(super) fn scheduler(self) -> &'static str {
        match self {
            Self::Unix => "cron",
            Self::Spring => "Spring",
            Self::Quartz => "Quartz",
            Self::XxlJob => "XXL-JOB",
            Self::Kubernetes => "Kubernetes",
            Self::Systemd => "systemd",
            Self::Healthchecks => "Healthchecks",
        }
    }
}

impl FromStr for Dialect {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = Self::VARIANTS.iter().find(|dialect| dialect.to_string().eq_ignore_ascii_case(text.trim()));
        known.copied().ok_or_else(|| {
            let choices: Vec<String> = Self::VARIANTS.iter().map(Self::to_string).collect();
            format!("`{text}` is not a dialect: choose one of {}", choices.join(", "))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_in_any_case_and_a_wrong_one_lists_the_choices() {
        assert_eq!("XXL-Job".parse(), Ok(Dialect::XxlJob));
        assert!(
            "k8s"
                .parse::<Dialect>()
                .unwrap_err()
                .ends_with("unix, spring, quartz, xxl-job, kubernetes, systemd, healthchecks")
        );
    }
}
