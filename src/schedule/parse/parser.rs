//! The state and the errors that the dialects' parsers share.

use super::field::Field;
use crate::schedule::{CronError, Dialect, Zone};

const MAX_EXPRESSION_BYTES: usize = 4096;

pub fn check_size(expression: &str) -> Result<(), CronError> {
    if expression.trim().is_empty() {
        return Err(CronError::new("the expression is empty: write one, such as `0 2 * * *`"));
    }
    if expression.len() > MAX_EXPRESSION_BYTES {
        return Err(CronError::new(format!("the expression is over {MAX_EXPRESSION_BYTES} bytes long: use ranges")));
    }
    Ok(())
}

/// What every dialect's parser carries along.
pub struct Parser<'a> {
    pub expression: &'a str,
    pub dialect: Dialect,
    pub zone: Option<Zone>,
    pub notes: Vec<String>,
}

impl<'a> Parser<'a> {
    pub fn new(expression: &'a str, dialect: Dialect) -> Self {
        Self { expression, dialect, zone: None, notes: Vec::new() }
    }

    /// Reads one field, and blames it by name and position if that fails.
    pub fn field<T>(
        &mut self,
        field: Field,
        text: &str,
        read: impl FnOnce(&mut Self, Field, &str) -> Result<T, String>,
    ) -> Result<T, CronError> {
        read(self, field, text).map_err(|cause| self.blame(text, format!("{} field: {cause}", field.name)))
    }

    pub fn blame(&self, part: &str, message: impl AsRef<str>) -> CronError {
        CronError::at(self.expression, part, message)
    }

    pub fn note(&mut self, field: Field, note: impl AsRef<str>) {
        self.notes.push(format!("{} field: {}", field.name, note.as_ref()));
    }

    pub fn note_ignored(&mut self, field: Field, whole: &str, ignored: &str) {
        if !ignored.is_empty() {
            let scheduler = self.dialect.scheduler();
            self.note(field, format!("{scheduler} silently ignores `{ignored}` in `{whole}`: remove it"));
        }
    }

    pub fn wrong_field_count(&self, found: usize, wanted: &str) -> CronError {
        let fix = match found {
            5 => "add seconds in front, or set the dialect to unix or kubernetes",
            6 | 7 => "remove the extra fields, or set the dialect to spring or quartz",
            _ => "give each field, with spaces between them",
        };
        let scheduler = self.dialect.scheduler();
        CronError::new(format!("{scheduler} takes {wanted}, and this has {found}: {fix}"))
    }

    /// The five fields that an `@` macro stands for. `key` is `written` in the form that the scheduler compares.
    pub fn expand_macro(&self, written: &str, key: &str) -> Result<[&'static str; 5], CronError> {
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
