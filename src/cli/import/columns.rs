//! Tells when the words of a crontab line are not in the columns that cron takes them for.

use std::sync::LazyLock;

use regex::Regex;

use super::programs::{self, base_name, lists};

/// Accounts that are commonly seen in system crontabs.
const ACCOUNTS: &str = "root www-data www nobody daemon apache httpd postgres deploy ubuntu ec2-user";
/// Programs that share their name with a common account.
const ALSO_ACCOUNTS: &str = "mysql git mail test borg restic rsync certbot";

/// Whether it is made as a time field of any dialect is, whatever its values.
pub fn is_time_field(word: &str) -> bool {
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        let names = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat";
        let value = format!("(?:[*?]|(?:[0-9]+|{names})[lw]?|lw?)");
        Regex::new(&format!("(?i-u)^{value}(?:[-,/#~]{value})*$")).expect("a valid pattern")
    });
    FIELD.is_match(word)
}

/// For the word after the five time fields, where `jan` or `mon` may be a user or a program.
pub fn is_extra_field(word: &str) -> bool {
    is_time_field(word) && !word.chars().all(|c| c.is_ascii_lowercase())
}

/// For a system crontab: whether what stands in the user's column is the start of the command.
pub fn lacks_user(user: &str, command: &str) -> bool {
    if !is_user_name(user) || programs::is_shell_word(user) || command.starts_with(['-', '>', '|', '&', ';']) {
        return true;
    }
    let next = first_word(command);
    let is_account = is_program(next) && next != "exec" || lists(ALSO_ACCOUNTS, user) && next.starts_with('/');
    programs::is_well_known(user) && !is_account
}

/// For a user's crontab: the command without its first word, if that looks like a user.
pub fn after_user<'a>(command: &'a str, owner: Option<&str>) -> Option<&'a str> {
    let (first, rest) = command.split_once([' ', '\t'])?;
    let (rest, next) = (rest.trim_start(), first_word(rest));
    if !is_user_name(first) || next.is_empty() || next.starts_with(['-', '>', '|', '&', ';', '#']) {
        return None;
    }
    let is_command = is_program(next) || programs::is_script(next);
    let is_user = if programs::is_well_known(first) {
        lists(ALSO_ACCOUNTS, first) && first != "rsync" && next.starts_with('/') && is_command
    } else {
        // A bare word such as `test` or `make` is more often a program's subcommand.
        let may_be_subcommand = !next.contains('/') && lists("test exec export set source sync make service", next);
        lists(ACCOUNTS, first) || owner == Some(first) || is_command && !may_be_subcommand || rest.starts_with("test -")
    };
    is_user.then_some(rest)
}

fn first_word(command: &str) -> &str {
    command.split_ascii_whitespace().next().unwrap_or_default()
}

fn is_user_name(word: &str) -> bool {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "._-@\\".contains(c));
    is_plain && word.starts_with(|c: char| c.is_alphanumeric() || c == '_') && !programs::is_script(word)
}

fn is_program(word: &str) -> bool {
    let is_well_known = programs::is_well_known(base_name(word)) && word != ".";
    word.contains("bin/") || is_well_known && !word.contains('/')
}
