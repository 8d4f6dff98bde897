//! Reads enough of a shell command to name it. A program's arguments may be secrets, and never reach a name.

/// Commands that prepare for the job, or guard it.
const PRELUDES: [&str; 22] = [
    "cd", "test", "[", "[[", "]", ".", ":", "source", "export", "set", "umask", "ulimit", "sleep", "echo", "printf",
    "true", "false", "exit", "mkdir", "command", "which", "fi",
];
/// Words and programs that are followed by the real program.
const LAUNCHERS: [&str; 24] = [
    "{",
    "}",
    "!",
    "if",
    "then",
    "else",
    "exec",
    "env",
    "nice",
    "ionice",
    "nohup",
    "setsid",
    "time",
    "timeout",
    "flock",
    "sudo",
    "chronic",
    "cronic",
    "run-one",
    "run-parts",
    "sh",
    "bash",
    "dash",
    "zsh",
];
/// Programs whose first argument is a script, unless an option gives the code itself.
const INTERPRETERS: [&str; 6] = ["python", "php", "perl", "ruby", "node", "java"];
const SCRIPT_ENDINGS: [&str; 8] = ["sh", "bash", "py", "php", "pl", "rb", "js", "jar"];
/// How far `sh -c '…'` is followed into itself.
const NESTING: usize = 3;

#[derive(Default)]
pub struct Script {
    /// The words of each simple command, unquoted and without redirections.
    commands: Vec<Vec<String>>,
    /// What follows a `#`.
    pub comment: Option<String>,
}

impl Script {
    pub fn parse(text: &str) -> Self {
        Self::nested(text, NESTING)
    }

    fn nested(text: &str, depth: usize) -> Self {
        let Self { commands, comment } = Self::split(text);
        let unfold = |words: Vec<String>| match inline_script(&words).filter(|_| depth > 0) {
            Some(inner) => Self::nested(inner, depth - 1).commands,
            None => vec![words],
        };
        Self { commands: commands.into_iter().flat_map(unfold).collect(), comment }
    }

    fn split(text: &str) -> Self {
        let (mut script, mut words, mut word) = (Self::default(), Vec::new(), String::new());
        let (mut closers, mut is_redirection) = (Vec::new(), false);
        let mut chars = text.chars();
        loop {
            let next = chars.next();
            match (next, closers.last().copied()) {
                (Some(c), Some(closer)) if c == closer => {
                    closers.pop();
                }
                (Some(c), Some('\'')) => word.push(c),
                (Some('\\'), _) => word.extend(chars.next()),
                (Some('('), _) if word.ends_with('$') => closers.push(')'),
                (Some('('), Some(')')) => closers.push(')'),
                (Some(c), Some(_)) => word.push(c),
                (Some(quote @ ('\'' | '"')), None) => closers.push(quote),
                (Some('`'), None) => {
                    word.push('$');
                    closers.push('`');
                }
                (Some('#'), None) if word.is_empty() => {
                    script.comment = Some(chars.by_ref().collect::<String>().trim().to_owned());
                }
                (Some('&' | '|'), None) if is_redirection && word.is_empty() => {}
                (Some(c), None) if !" \t;&|()<>".contains(c) => word.push(c),
                _ => {
                    if !word.is_empty() {
                        let is_target = std::mem::take(&mut is_redirection);
                        words.extend(Some(std::mem::take(&mut word)).filter(|_| !is_target));
                    }
                    match next {
                        Some('<' | '>') => is_redirection = true,
                        Some(' ' | '\t') => {}
                        _ => script.commands.push(std::mem::take(&mut words)),
                    }
                }
            }
            if next.is_none() {
                return script;
            }
        }
    }

    /// The `--job` of a `tickwatch run` in it.
    pub fn wrapped_job(&self) -> Option<&str> {
        self.commands.iter().find_map(|words| {
            let at = words.windows(2).position(|pair| base_name(&pair[0]) == "tickwatch" && pair[1] == "run")?;
            let mut options = words[at + 2..].iter().map(String::as_str).take_while(|word| *word != "--");
            let flag = options.find(|word| word.starts_with("--job") || word.starts_with("-j"))?;
            let attached = flag.strip_prefix("--job").or(flag.strip_prefix("-j"))?;
            if attached.is_empty() { options.next() } else { Some(attached.trim_start_matches('=')) }
        })
    }

    /// The program or script that does the work, without its folder and ending.
    pub fn program(&self) -> Option<&str> {
        let programs = || self.commands.iter().filter_map(|words| program_of(words));
        let name = programs().find(|name| !PRELUDES.contains(name)).or_else(|| programs().next_back())?;
        let stem = name.rsplit_once('.').filter(|(_, ending)| SCRIPT_ENDINGS.contains(ending));
        Some(stem.map_or(name, |(stem, _)| stem))
    }
}

/// The script of `sh -c SCRIPT`, `flock FILE -c SCRIPT` or `su USER -c SCRIPT`.
fn inline_script(words: &[String]) -> Option<&str> {
    let takes_script = |word: &String| ["sh", "bash", "dash", "zsh", "flock", "su"].contains(&base_name(word));
    let flag = words.iter().position(|word| ["-c", "-lc", "-ec"].contains(&word.as_str()))?;
    let host = words[..flag].iter().rposition(takes_script)?;
    // Anything more between the two is another program, whose `-c` means something else.
    let operands = words[host + 1..flag].iter().filter(|word| !is_option_or_number(word)).count();
    let allowed = usize::from(matches!(base_name(&words[host]), "flock" | "su"));
    let is_launched = program_of(&words[..host]).is_none();
    words.get(flag + 1).map(String::as_str).filter(|_| operands <= allowed && is_launched)
}

fn program_of(words: &[String]) -> Option<&str> {
    let (mut words, mut lock_file_follows) = (words.iter().map(String::as_str), false);
    while let Some(word) = words.next() {
        let name = base_name(word);
        if ["-u", "-g", "-s", "--user", "--group", "--signal", "--regex"].contains(&word) && !lock_file_follows {
            words.next();
        } else if word.contains('=') || is_option_or_number(word) || std::mem::take(&mut lock_file_follows) {
            continue;
        } else if LAUNCHERS.contains(&name) {
            lock_file_follows = name == "flock";
        } else if INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')) {
            return Some(script_of(words).unwrap_or(name));
        } else {
            return Some(name);
        }
    }
    None
}

fn script_of<'a>(mut arguments: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let is_code_flag = |word: &str| word.len() <= 4 && word.ends_with(['c', 'e', 'E', 'p', 'r']) && word != "-jar";
    let first = arguments.find(|word| !word.starts_with('-') || is_code_flag(word))?;
    let is_plain = first.chars().all(|c| c.is_alphanumeric() || "/._-~${}".contains(c));
    (is_plain && !first.starts_with('-')).then(|| base_name(first))
}

/// A number may have a unit, as in `timeout 5m`.
fn is_option_or_number(word: &str) -> bool {
    word.starts_with('-') || word.trim_end_matches(['s', 'm', 'h', 'd']).parse::<f64>().is_ok()
}

fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}
