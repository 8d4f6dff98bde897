//! What must be masked in whatever the wrapper reports or prints.

use std::ffi::OsString;

use crate::mask;

/// The secrets that the job was given, which it may print in any form.
pub fn known_secrets(command: &[OsString]) -> mask::Known {
    let mut known = mask::Known::default();
    for (name, value) in std::env::vars_os() {
        known.add_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
    known.add_found_in(&command.join(" ".as_ref()).to_string_lossy());
    known
}
