//! What a Logback or Log4j pattern puts before the message. Patterns vary, so it is known by its parts.

const LEVELS: [&str; 8] = ["TRACE", "DEBUG", "INFO", "WARN", "WARNING", "ERROR", "SEVERE", "FATAL"];

/// Splits a line at its first ` : ` or ` - `, which is where Boot's and Logback's own layouts begin the message.
pub fn split_at_separator(line: &str) -> Option<(&str, &str)> {
    let at = memchr::memchr2_iter(b':', b'-', line.as_bytes())
        .find(|at| *at > 0 && matches!(line.as_bytes().get(at - 1..at + 2), Some([b' ', _, b' '])))?;
    Some((&line[..at], &line[at + 2..]))
}

/// Splits a line after the times, levels, brackets, threads and loggers that it begins with.
pub fn split_after_parts(line: &str) -> (&str, &str) {
    let (mut rest, mut has_level, mut has_logger, mut is_closed) = (line.trim_start(), false, false, false);
    loop {
        let length = match rest.as_bytes().first() {
            Some(b'[') => rest.find(']').map(|at| at + 1),
            Some(b'(') => rest.find(')').map(|at| at + 1),
            Some(b'-' | b':' | b'|') => rest.find(|c| !matches!(c, '-' | ':' | '|' | '>')),
            _ => rest.find([' ', '\t', '|', '[', '(']),
        };
        let Some((part, after)) = length.map(|length| rest.split_at(length)) else { break };
        let (word, after) = (part.trim_end_matches(':'), after.trim_start());
        let precedes_separator = part.ends_with(':') || after.starts_with(['-', ':', '|']);
        if part.starts_with(['-', ':', '|']) {
            is_closed = has_logger;
        } else if !has_level && LEVELS.contains(&word.trim_matches(['[', ']', ' '])) {
            has_level = true;
        } else if part.starts_with(['[', '(']) || is_numbered(word) {
            if is_closed && !precedes_separator {
                break;
            }
        } else if !has_logger && is_logger(word, precedes_separator) {
            (has_logger, is_closed) = (true, part.ends_with(':'));
        } else if is_closed || !(word.starts_with(|c: char| c.is_ascii_digit()) || is_month(word)) {
            break;
        }
        rest = after;
    }
    line.split_at(line.len() - rest.len())
}

fn is_month(word: &str) -> bool {
    word.len() == 3 && word.starts_with(char::is_uppercase) && word.parse::<chrono::Month>().is_ok()
}

/// `c.e.Jobs`, `Jobs:31`, or a class alone if a separator follows.
fn is_logger(word: &str, precedes_separator: bool) -> bool {
    let is_name = word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '.')
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._$:#".contains(&byte));
    is_name && (word.contains(['.', ':', '$']) || (precedes_separator && word.starts_with(char::is_uppercase)))
}

/// As pools name their threads: `scheduling-1`, `pool-2-thread-1`.
fn is_numbered(name: &str) -> bool {
    let Some((stem, number)) = name.rsplit_once(['-', '_']) else { return false };
    stem.contains(char::is_alphabetic) && (1..8).contains(&number.len()) && number.bytes().all(|it| it.is_ascii_digit())
}

/// Whether the first level that a header gives is less than an error.
pub fn is_below_error(header: &str) -> bool {
    let level = header.split(|c: char| !c.is_ascii_alphabetic()).find(|word| LEVELS.contains(word));
    matches!(level, Some("TRACE" | "DEBUG" | "INFO" | "WARN" | "WARNING"))
}

pub fn thread(header: &str) -> Option<&str> {
    let is_trace = |text: &str| {
        let id = text.rsplit(',').next().unwrap_or(text);
        id.is_empty() || (id.len() >= 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-'))
    };
    let brackets = header.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0.trim()));
    let brackets = brackets.filter(|text| !is_trace(text) && !LEVELS.contains(text));
    // Spring Boot puts the application and its group before the thread, and only a trace id after it.
    if header.contains(" --- ") {
        return brackets.last();
    }
    // These differ from one line of a run to the next.
    let is_time_or_place = |text: &&str| {
        let class = text.rsplit_once('.').is_some_and(|(_, class)| class.starts_with(char::is_uppercase));
        class || text.contains([':', ',', '$']) || !text.contains(char::is_alphabetic)
    };
    let mut words = header.split([' ', '\t', '|', '(', ')', '[', ']']).map(|word| word.trim_end_matches(':'));
    let names = brackets.filter(|text| !is_time_or_place(text));
    let numbered = names.clone().find(|name| is_numbered(name));
    numbered.or_else(|| words.find(|word| is_numbered(word) && !word.contains(':'))).or_else(|| names.last())
}
