use std::ops::Range;

/// Why an expression was refused: one line with the field, the cause and the fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct CronError {
    message: String,
    /// The expression, and the characters of it that are wrong.
    place: Option<(String, Range<usize>)>,
}

impl CronError {
    /// The message, with the pointer on the lines below it.
    pub fn explained(&self) -> String {
        self.pointer().map_or_else(|| self.to_string(), |pointer| format!("{self}\n{pointer}"))
    }

    pub(super) fn new(message: impl AsRef<str>) -> Self {
        Self { message: on_one_line(message.as_ref()), place: None }
    }

    /// Blames `part`, which must be a slice of `expression`: equal text elsewhere in it is not blamed.
    pub(super) fn at(expression: &str, part: &str, message: impl AsRef<str>) -> Self {
        let before = part.as_ptr().addr().checked_sub(expression.as_ptr().addr()).and_then(|end| expression.get(..end));
        let place = before.map(|before| {
            let start = before.chars().count();
            (on_one_line(expression), start..start + part.chars().count().max(1))
        });
        Self { place, ..Self::new(message) }
    }

    /// Two lines: the expression, and carets under the wrong field. `None` if no one field is to blame.
    pub fn pointer(&self) -> Option<String> {
        let (expression, wrong) = self.place.as_ref()?;
        Some(format!("{expression}\n{}{}", " ".repeat(wrong.start), "^".repeat(wrong.len())))
    }
}

fn on_one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
