//! Splits a shell command into its simple commands, and tells what in it is left open.

use super::programs::{self, base_name};

/// How far `sh -c '…'` is followed into itself.
const NESTING: usize = 3;
/// It exists only where systemd is running.
const SYSTEMD_FOLDER: &str = "/run/systemd/system";

pub struct Command {
    /// Unquoted, and without redirections. A substitution is a bare `$`.
    pub words: Vec<String>,
    /// Whether `||` follows it.
    has_fallback: bool,
}

#[derive(Default)]
pub struct Script {
    pub commands: Vec<Command>,
    /// What follows a `#`.
    pub comment: Option<String>,
    /// The innermost quote or bracket that is still to come at the end.
    pub unclosed: Option<char>,
}

impl Script {
    pub fn parse(text: &str) -> Self {
        Self::nested(text, NESTING)
    }

    fn nested(text: &str, depth: usize) -> Self {
        let mut script = Self::split(text);
        let unfold = |command: Command| match programs::inline_script(&command.words) {
            Some(inner) if depth > 0 => Self::nested(inner, depth - 1).commands,
            _ => vec![command],
        };
        script.commands = script.commands.into_iter().flat_map(unfold).collect();
        script
    }

    fn split(text: &str) -> Self {
        let (mut script, mut words, mut word) = (Self::default(), Vec::new(), String::new());
        // The closers of the quotes and substitutions in this word, and of the groups around this command.
        let (mut closers, mut groups) = (Vec::new(), Vec::new());
        let mut is_redirection = false;
        let mut chars = text.chars().peekable();
        loop {
            let next = chars.next();
            let is_literal = !closers.iter().take(2).any(|closer| matches!(closer, ')' | '`'));
            match (next, closers.last().copied()) {
                (Some(c), Some(closer)) if c == closer => {
                    closers.pop();
                }
                (Some(c), Some('\'')) => word.extend(is_literal.then_some(c)),
                (Some('\\'), _) => word.extend(chars.next().and_then(|c| is_literal.then_some(c))),
                (Some('$'), _) if matches!(chars.peek(), Some('(' | '{')) => {
                    word.push('$');
                    closers.push(if chars.next() == Some('(') { ')' } else { '}' });
                }
                (Some('`'), _) => {
                    word.push('$');
                    closers.push('`');
                }
                (Some('('), Some(')')) => closers.push(')'),
                (Some(quote @ ('\'' | '"')), None | Some(')' | '`')) => closers.push(quote),
                (Some(c), Some(_)) => word.extend(is_literal.then_some(c)),
                (Some('#'), None) if word.is_empty() => {
                    script.comment = Some(chars.by_ref().collect::<String>().trim().to_owned());
                }
                (Some('&' | '|'), None) if is_redirection && word.is_empty() => {}
                (Some(c), None) if !" \t;&|()<>".contains(c) => word.push(c),
                _ => {
                    track_group(&mut groups, &words, &word, next);
                    if !word.is_empty() {
                        let word = std::mem::take(&mut word);
                        if !std::mem::take(&mut is_redirection) {
                            words.push(word);
                        }
                    }
                    match next {
                        Some('<' | '>') => is_redirection = true,
                        Some(' ' | '\t') => {}
                        _ if words.is_empty() => {}
                        _ => {
                            let has_fallback = next == Some('|') && chars.peek() == Some(&'|');
                            script.commands.push(Command { words: std::mem::take(&mut words), has_fallback });
                        }
                    }
                }
            }
            if next.is_none() {
                script.unclosed = closers.pop().or(groups.pop());
                return script;
            }
        }
    }

    /// The `--job` of a `tickwatch run` in it.
    pub fn wrapped_job(&self) -> Option<&str> {
        self.commands.iter().find_map(|Command { words, .. }| {
            let at = words.windows(2).position(|pair| base_name(&pair[0]) == "tickwatch" && pair[1] == "run")?;
            let mut options = words[at + 2..].iter().map(String::as_str).take_while(|word| *word != "--");
            let flag = options.find(|word| word.starts_with("--job") || word.starts_with("-j"))?;
            let attached = flag.strip_prefix("--job").or(flag.strip_prefix("-j"))?;
            if attached.is_empty() { options.next() } else { Some(attached.trim_start_matches('=')) }
        })
    }

    /// Whether a test keeps it from its work where systemd runs, as packages do that also ship a timer.
    pub fn yields_to_systemd(&self) -> bool {
        let has = |command: &Command, wanted: &str| command.words.iter().any(|it| it.trim_end_matches('/') == wanted);
        let Some(at) = self.commands.iter().position(|command| has(command, SYSTEMD_FOLDER)) else { return false };
        let (test, Some(next)) = (&self.commands[at], self.commands.get(at + 1)) else { return false };
        let is_test = ["test", "[", "[["].iter().any(|name| test.words.iter().any(|word| base_name(word) == *name));
        let passes_under_systemd = !has(test, "!");
        let next_runs_under_systemd = passes_under_systemd != test.has_fallback;
        is_test && next_runs_under_systemd == has(next, "exit")
    }
}

/// Follows `( … )` and `{ …; }` as a `word` ends at `next`. A brace counts only where a command begins.
fn track_group(groups: &mut Vec<char>, earlier: &[String], word: &str, next: Option<char>) {
    if word == "{" && earlier.is_empty() {
        groups.push('}');
    } else if word == "}" {
        groups.pop_if(|closer| *closer == '}');
    }
    if next == Some('(') {
        groups.push(')');
    } else if next == Some(')') {
        groups.pop_if(|closer| *closer == ')');
    }
}
