//! A crontab's command, as it is compared and named.

use xxhash_rust::xxh3::xxh3_64;

use crate::mask;
use crate::model::{Name, limits};

/// One spelling for a command, whether it is from a crontab or from the log, which has other bytes in octal.
pub fn spelled(command: &str) -> String {
    // Crons differ in whether they log a doubled backslash as one.
    let bytes = command.replace("\\\\", "\\").replace("\\%", "%").replace("^I", " ").replace("#011", " ").into_bytes();
    let escape = |byte: u8| if byte.is_ascii() { char::from(byte).to_string() } else { format!("\\{byte:03o}") };
    bytes.into_iter().map(escape).collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The same for every password. Masking comes first, since octal would hide where a secret ends.
pub fn masked(command: &str) -> String {
    spelled(&mask::secrets(&from_octal(&spelled(command))))
}

fn from_octal(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        bytes.extend(before.bytes());
        let escaped = after.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        let (byte, length) = match escaped {
            Some(byte) if !byte.is_ascii() => (byte, 3),
            _ => (b'\\', 0),
        };
        bytes.push(byte);
        rest = &after[length..];
    }
    bytes.extend(rest.bytes());
    String::from_utf8(bytes).unwrap_or_else(|_| text.into())
}

/// BusyBox takes a comment off before it runs or logs a command.
pub fn without_comment(command: &str) -> &str {
    command.split('#').next().unwrap_or(command)
}

/// Other crons end a command at its first bare `%`, and so does `import crontab`. BusyBox does not.
pub fn before_percent(command: &str) -> &str {
    let bare = command.match_indices('%').find(|(at, _)| !command[..*at].ends_with('\\'));
    bare.map_or(command, |(at, _)| &command[..at])
}

pub fn fingerprint(user: &str, command: &str) -> u64 {
    xxh3_64(format!("{user} {command}").as_bytes())
}

/// Its trailing `# comment`.
pub fn label(command: &str) -> Option<Name> {
    let label = from_octal(command.rsplit_once(" #")?.1.trim());
    (!label.contains('\\') && limits::check_name(&label).is_ok()).then(|| label.into())
}

/// The program's own name and a short hash. Its arguments are left out, as they may be secrets.
pub fn program_name(command: &str, print: u64) -> Name {
    let last_step = command.rsplit("&& ").next().unwrap_or(command);
    let program = last_step.split(' ').find(|word| !word.contains('=')).unwrap_or_default().rsplit('/').next();
    let plain = program.unwrap_or_default().chars().filter(|c| c.is_ascii_alphanumeric() || "._-".contains(*c));
    let plain: String = plain.take(60).collect();
    format!("{}-{:06x}", if plain.is_empty() { "cron" } else { &plain }, print >> 40).into()
}
