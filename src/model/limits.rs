//! What tickwatch refuses, cuts or forgets. `docs/events.md` lists the same figures.

use crate::time::Span;

pub const REQUEST_BYTES: usize = 16 << 20;
pub const LINE_BYTES: usize = 1 << 20;
/// An object inside an event or an inventory, which takes many times its size once it is read.
pub const NESTED_BYTES: usize = 256 << 10;
pub const MESSAGE_BYTES: usize = 10 << 10;
/// More than is kept, so that a secret at the cut still has the name that gives it away.
pub const MASKED_BYTES: usize = 2 * MESSAGE_BYTES;
pub const STACK_BYTES: usize = 4 << 10;
pub const NAME_CHARS: usize = 200;
pub const JOBS: usize = 100_000;
/// Past the limit on jobs, for those that are not what filled it, and those that were admitted at the same moment.
pub const SPARE_JOBS: usize = JOBS / 5;
/// At the limit on jobs, a family of names with this many gets no more.
pub const FAMILY_JOBS: usize = JOBS / 10;
pub const HOSTS: usize = 10_000;
pub const POOLS: usize = 20_000;
pub const INSTANCES: usize = 20_000;
pub const SHARDS: u32 = 1_000;
pub const COUNTS: usize = 64;
pub const OPEN_RUNS: usize = 2_000;
/// The messages of all open runs together. Past it, an open run keeps only the end of its own.
pub const OPEN_TEXT_BYTES: usize = 32 << 20;
pub const AHEAD: Span = Span::DAY;

/// What comes before the number or id in a name: `export-` for `export-a41f-2`. A name with no digit is its own family.
pub fn family(name: &str) -> &str {
    let Some(digit) = name.find(|it: char| it.is_ascii_digit()) else { return name };
    let word = name[..digit].trim_end_matches(|it: char| it.is_ascii_alphabetic()).len();
    &name[..if word == 0 { digit } else { word }]
}

/// Checks a job, host, pool or run name.
pub fn check_name(name: &str) -> Result<(), String> {
    if name.trim().is_empty() {
        Err("must not be empty".into())
    } else if name.len() > NAME_CHARS && name.chars().count() > NAME_CHARS {
        Err(format!("is longer than the limit of {NAME_CHARS} characters"))
    } else if name.chars().any(char::is_control) {
        Err("must not contain line breaks or other control characters".into())
    } else if matches!(name, "." | "..") {
        Err("must not be `.` or `..`, which no URL can hold".into())
    } else {
        Ok(())
    }
}
