//! Text to [`Timing`]. Each parser accepts what its scheduler accepts, oddities included, and notes the oddities.

mod field;
mod healthchecks;
mod infer;
mod kubernetes;
mod quartz;
mod spring;
mod systemd;
mod unix;

use field::Field;
pub use infer::{infer_dialect, other_weekdays};

use super::cron::Timing;
use super::{CronError, Dialect, Zone};

const MAX_EXPRESSION_BYTES: usize = 4096;

pub struct Parsed {
    pub timing: Timing,
    /// The zone that the expression names.
    pub zone: Option<Zone>,
    /// Parts that the scheduler accepts but does not read the way they look.
    pub notes: Vec<String>,
}

pub fn parse(expression: &str, dialect: Dialect) -> Result<Parsed, CronError> {
    check_size(expression)?;
    let mut parser = Parser::new(expression, dialect);
    let timing = match dialect {
        Dialect::Unix => unix::parse(&mut parser),
        Dialect::Spring => spring::parse(&mut parser),
        Dialect::Quartz | Dialect::XxlJob => quartz::parse(&mut parser),
        Dialect::Kubernetes => kubernetes::parse(&mut parser),
        Dialect::Systemd => systemd::parse(&mut parser),
        Dialect::Healthchecks => healthchecks::parse(&mut parser),
    }?;
    Ok(Parsed { timing, zone: parser.zone, notes: parser.notes })
}

fn check_size(expression: &str) -> Result<(), CronError> {
    if expression.trim().is_empty() {
        return Err(CronError::new("the expression is empty: write one, such as `0 2 * * *`"));
    }
    if expression.len() > MAX_EXPRESSION_BYTES {
        return Err(CronError::new(format!("the expression is over {MAX_EXPRESSION_BYTES} bytes long: use ranges")));
    }
    Ok(())
}

/// What every dialect's parser carries along.
struct Parser<'a> {
    expression: &'a str,
    dialect: Dialect,
    zone: Option<Zone>,
    notes: Vec<String>,
}

impl<'a> Parser<'a> {
    fn new(expression: &'a str, dialect: Dialect) -> Self {
        Self { expression, dialect, zone: None, notes: Vec::new() }
    }

    /// Reads one field, and blames it by name and position if that fails.
    fn field<T>(
        &mut self,
        field: Field,
        text: &str,
        read: impl FnOnce(&mut Self, Field, &str) -> Result<T, String>,
    ) -> Result<T, CronError> {
        read(self, field, text).map_err(|cause| self.blame(text, format!("{} field: {cause}", field.name)))
    }

    fn blame(&self, part: &str, message: impl AsRef<str>) -> CronError {
        CronError::at(self.expression, part, message)
    }

    fn note(&mut self, field: Field, note: impl AsRef<str>) {
        self.notes.push(format!("{} field: {}", field.name, note.as_ref()));
    }

    fn note_ignored(&mut self, field: Field, whole: &str, ignored: &str) {
        if !ignored.is_empty() {
            let scheduler = self.dialect.scheduler();
            self.note(field, format!("{scheduler} silently ignores `{ignored}` in `{whole}`: remove it"));
        }
    }

    fn wrong_field_count(&self, found: usize, wanted: &str) -> CronError {
        let fix = match found {
            5 => "add seconds in front, or set the dialect to unix or kubernetes",
            6 | 7 => "remove the extra fields, or set the dialect to spring or quartz",
            _ => "give each field, with spaces between them",
        };
        let scheduler = self.dialect.scheduler();
        CronError::new(format!("{scheduler} takes {wanted}, and this has {found}: {fix}"))
    }

    /// The five fields that an `@` macro stands for. `key` is `written` in the form that the scheduler compares.
    fn expand_macro(&self, written: &str, key: &str) -> Result<[&'static str; 5], CronError> {
        Ok(match key {
            "@yearly" | "@annually" => ["0", "0", "1", "1", "*"],
            "@monthly" => ["0", "0", "1", "*", "*"],
            "@weekly" => ["0", "0", "*", "*", "0"],
            "@daily" | "@midnight" => ["0", "0", "*", "*", "*"],
            "@hourly" => ["0", "*", "*", "*", "*"],
            _ => {
                let scheduler = self.dialect.scheduler();
                let fix = "write @hourly, @daily, @weekly, @monthly or @yearly";
                return Err(self.blame(written, format!("`{written}` is not a macro that {scheduler} knows: {fix}")));
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(expression: &str, dialect: Dialect) -> CronError {
        parse(expression, dialect).err().unwrap()
    }

    #[test]
    fn an_error_names_and_points_at_the_wrong_field() {
        let error = error("25\t25 * * *", Dialect::Unix);
        assert_eq!(error.to_string(), "hour field: 25 is out of range: write 0 to 23");
        assert_eq!(error.pointer().unwrap(), "25 25 * * *\n   ^^");
    }

    #[test]
    fn errors_give_the_fix() {
        let cases = [
            ("5/10 * * * *", Dialect::Unix, "write `5-59/10`"),
            ("0 2 * * ?", Dialect::Unix, "write `*`"),
            ("0 2 * * *", Dialect::Spring, "add seconds in front"),
            ("0 0 22-2 * * *", Dialect::Spring, "write `22-23,0-2`"),
            ("0 0 2 * * *", Dialect::Quartz, "put `?` in"),
            ("0 0 0 L,15 * ?", Dialect::Quartz, "a trigger of its own"),
            ("0 9 * * 7", Dialect::Kubernetes, "write 0 to 6"),
            ("@every 1d", Dialect::Kubernetes, "such as 90m"),
            ("*:*/10", Dialect::Systemd, "write `0/10`"),
        ];
        for (expression, dialect, fix) in cases {
            let message = error(expression, dialect).to_string();
            assert!(message.contains(fix), "{expression}: {message}");
        }
    }
}
