//! User and system crontabs, as Debian's cron and cronie read them.

use std::path::{Path, PathBuf};

use super::importer::{Importer, Location, USUAL_GRACE};
use super::inputs::{self, Input, Subfolders, file_name, folder_name};
use super::names::{self, NameRequest};
use super::shell::Script;
use super::{columns, programs};
use crate::mask;
use crate::model::{JobSettings, Name};
use crate::schedule::{Cron, Dialect, Zone};
use crate::time::Span;

#[derive(clap::Args)]
pub struct Owner {
    /// Each line has a user before its command [default: for /etc/crontab and cron.d]
    #[arg(long)]
    system: bool,
    /// Whose crontab it is [default: the file's name, in cron's spool]
    #[arg(short, long, value_name = "NAME", conflicts_with = "system")]
    user: Option<String>,
}

pub fn import(paths: &[PathBuf], owner: &Owner, importer: &mut Importer) {
    let is_live = |name: &str| !name.ends_with('~') && !name.contains(".dpkg-") && !name.contains(".rpm");
    for path in inputs::files(paths, Subfolders::Ignore, is_live, importer) {
        let Some(input) = Input::read_filled(&path, paths, importer) else { continue };
        let path = input.path.as_ref().and_then(|path| std::path::absolute(path).ok()).unwrap_or_default();
        if folder_name(&path) == "cron.d" && file_name(&path).contains('.') {
            importer.note(&input.at(1), "Debian's cron ignores a file in cron.d with a dot in its name: rename it");
        }
        let mut table = Table::new(&path, owner);
        for (place, line) in input.lines() {
            if let Err(reason) = table.read_line(&place, line.trim_start(), importer) {
                importer.skip(&place, reason);
            }
        }
        if input.path.is_some() && !input.text.is_empty() && !input.text.ends_with('\n') {
            let last = input.at(input.text.lines().count());
            importer.note(&last, "Debian's cron ignores a file that does not end in a line break: add one");
        }
    }
}

/// What applies to the next line of one crontab.
struct Table {
    is_system: bool,
    user: Option<String>,
    zone: Option<Zone>,
    random_delay: Span,
}

impl Table {
    fn new(path: &Path, owner: &Owner) -> Self {
        let in_system_place = folder_name(path) == "cron.d" || path.ends_with("etc/crontab");
        let in_spool = folder_name(path) == "crontabs" || path.parent().is_some_and(|it| it.ends_with("spool/cron"));
        Self {
            is_system: owner.system || in_system_place && owner.user.is_none(),
            user: owner.user.clone().or_else(|| in_spool.then(|| file_name(path).to_owned())),
            zone: None,
            random_delay: Span::ZERO,
        }
    }

    fn read_line(&mut self, place: &Location, line: &str, importer: &mut Importer) -> Result<(), String> {
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        match line.split_once('=').filter(|(name, _)| !name.trim_end().contains([' ', '\t'])) {
            Some((name, value)) => {
                let value = value.trim().trim_matches(['"', '\'']);
                self.set(name.trim_end(), value).into_iter().for_each(|note| importer.note(place, note));
                Ok(())
            }
            None => self.read_entry(place, line, importer),
        }
    }

    /// Gives a note if the variable bears on fire times.
    fn set(&mut self, variable: &str, value: &str) -> Option<String> {
        match variable {
            "CRON_TZ" => {
                self.zone = None;
                Some(match Some(value).filter(|value| !value.is_empty())?.parse() {
                    Ok(zone) => {
                        self.zone = Some(zone);
                        "cronie obeys CRON_TZ, but Debian's cron ignores it: there, remove `timezone` from the jobs below"
                            .into()
                    }
                    Err(problem) => format!("CRON_TZ is not carried over: {problem}"),
                })
            }
            "RANDOM_DELAY" => {
                let minutes = value.parse::<u16>();
                self.random_delay = Span::from_mins(minutes.clone().unwrap_or(0).into());
                minutes.is_err().then(|| "RANDOM_DELAY is not carried over: write a number of minutes".into())
            }
            "TZ" => Some("TZ does not move fire times, and is not carried over: give cron's zone as --timezone".into()),
            _ => None,
        }
    }

    fn read_entry(&self, place: &Location, line: &str, importer: &mut Importer) -> Result<(), String> {
        let (is_logged, line) = line.strip_prefix('-').map_or((true, line), |rest| (false, rest));
        let Entry { mut fields, user, command, input } = self.split_entry(line)?;
        if fields == ["@reboot"] {
            return Err("@reboot has no fire times: wrap it in `tickwatch run` to hear of its failures".into());
        }
        let delay = settle_random_fields(&mut fields)? + self.random_delay;
        check_syntax(&command, input.is_some())?;
        let is_cut_by_mistake = input.is_some_and(|input| is_cut_by_mistake(&command, input));
        // From here on nothing can show a password, not even by its hash in a name.
        let command = mask::secrets(&command);

        let after_user = if self.is_system { None } else { columns::after_user(&command, user) };
        let script = Script::parse(after_user.unwrap_or(&command));
        let wrapped_job = script.wrapped_job();
        let reads_log = wrapped_job.is_none();
        let warnings = [
            (after_user.is_some(), "the command seems to begin with a user: give --system, or remove it from the line"),
            (is_cut_by_mistake && script.comment.is_none(), "cron ends the command at the bare `%`: write `\\%`"),
            (
                script.yields_to_systemd(),
                "its guard stops it where systemd runs, and may count as a failure: there, remove this job and import its timer",
            ),
            (command.ends_with(" \\"), "cron does not continue a line after `\\`: write the command on one line"),
            (reads_log && !is_logged, "cronie does not log a line that begins with `-`: wrap it in `tickwatch run`"),
            (
                reads_log && command.contains(char::REPLACEMENT_CHARACTER),
                "the command is not UTF-8, so it will not match its log lines: save the file as UTF-8",
            ),
        ];
        for (_, warning) in warnings.iter().filter(|(applies, _)| *applies) {
            importer.note(place, warning);
        }

        let mut job = JobSettings {
            cron: Some(fields.join(" ").into()),
            dialect: Some(Dialect::Unix),
            timezone: self.zone.clone(),
            grace: (delay > Span::ZERO).then(|| USUAL_GRACE + delay),
            ..JobSettings::default()
        };
        if let Some(name) = wrapped_job {
            if name.contains('$') {
                return Err("its --job is worked out by the shell: write the name out, or add the job by hand".into());
            }
            importer.add(place, NameRequest::exactly(name).map_err(|problem| format!("--job {problem}"))?, job);
            return Ok(());
        }
        let label = script.comment.filter(|comment| names::slug(comment, usize::MAX).is_some());
        let name = label.or_else(|| programs::name_of(script.commands.iter().map(|command| &command.words[..])));
        let identity = format!("{} {} {}", fields.join(" "), user.unwrap_or_default(), command.trim_ascii_end());
        let request = NameRequest::new(&name.unwrap_or_default(), &[user, time_of_day(&fields).as_deref()], &identity);
        (job.command, job.user) = (Some(command.trim_ascii_end().into()), user.map(Name::from));
        importer.add(place, request, job);
        Ok(())
    }

    fn split_entry<'a>(&'a self, mut rest: &'a str) -> Result<Entry<'a>, String> {
        if !rest.starts_with(|c: char| c.is_ascii_digit() || "*@~".contains(c)) {
            return Err("it is neither an entry nor NAME=value: begin a comment with #".into());
        }
        let field_count = if rest.starts_with('@') { 1 } else { 5 };
        let mut columns = rest.split_ascii_whitespace().take(field_count + usize::from(self.is_system));
        if let Some(space) = columns.find_map(|column| column.chars().find(|c| c.is_whitespace())) {
            let code = u32::from(space);
            return Err(format!(
                "cron does not split fields at a no-break or wide space (U+{code:04X}): type a plain one"
            ));
        }
        let fields: Vec<String> = (0..field_count).map(|_| take_word(&mut rest).to_owned()).collect();
        check_time_fields(&fields)?;
        if rest.split_ascii_whitespace().next().is_some_and(columns::is_extra_field) {
            let fix = "cron has no seconds or years, so write five, minutes first";
            return Err(format!("it has extra time fields, which cron takes for the command: {fix}"));
        }
        let user = if self.is_system { Some(take_word(&mut rest)) } else { self.user.as_deref() };
        if rest.split_ascii_whitespace().next() == Some("-n") {
            take_word(&mut rest);
        }
        let (command, input) = as_logged(rest);
        if command.trim().is_empty() {
            let user = if self.is_system { "a user, " } else { "" };
            return Err(format!("it has no command: write five time fields, {user}then the command"));
        }
        if self.is_system && user.is_some_and(|user| columns::lacks_user(user, &command)) {
            return Err("its command has no user before it: add one, or give --user for a user's crontab".into());
        }
        Ok(Entry { fields, user, command, input })
    }
}

struct Entry<'a> {
    fields: Vec<String>,
    user: Option<&'a str>,
    command: String,
    /// What follows a bare `%`, which cron gives to the command's standard input.
    input: Option<&'a str>,
}

/// With too few fields the command's words are taken for times, so they are not quoted as the parser would.
fn check_time_fields(fields: &[String]) -> Result<(), String> {
    let is_stray = |field: &String| field.contains(char::is_alphabetic) && !columns::is_time_field(field);
    let is_refused = || Cron::parse(&fields.join(" "), Some(Dialect::Unix), Zone::utc()).is_err();
    match fields.iter().position(is_stray) {
        Some(index) if fields.len() > 1 && is_refused() => {
            let fix = "write five time fields, of numbers or three-letter names, before the command";
            Err(format!("its field {} is not a time: {fix}", index + 1))
        }
        _ => Ok(()),
    }
}

/// Cron logs the start of a command that the shell then refuses, which would pass for a run.
fn check_syntax(command: &str, is_cut: bool) -> Result<(), String> {
    match Script::parse(command).unclosed {
        Some(closer) if is_cut => Err(format!(
            "cron ends the command at the bare `%`, before its closing {closer}, so it never works: write `\\%`"
        )),
        Some(closer) => {
            Err(format!("its command lacks a closing {closer}, so it never works: add it, on the same line"))
        }
        None => Ok(()),
    }
}

/// As in `date +%F`, or a URL with `%20`.
fn is_cut_by_mistake(command: &str, input: &str) -> bool {
    let last_word = command.rsplit([' ', '\t']).next().unwrap_or_default();
    let is_escape = input.bytes().take_while(u8::is_ascii_hexdigit).count() >= 2;
    last_word.starts_with('+') || last_word.contains("://") && is_escape
}

fn take_word<'a>(rest: &mut &'a str) -> &'a str {
    let (word, after) = rest.split_once([' ', '\t']).unwrap_or((rest, ""));
    *rest = after.trim_start_matches([' ', '\t']);
    word
}

/// Splits at the first bare `%`, and takes off the backslash that Debian's cron takes off `\%` and `\\`.
fn as_logged(written: &str) -> (String, Option<&str>) {
    let (mut command, mut chars) = (String::new(), written.char_indices().peekable());
    while let Some((at, c)) = chars.next() {
        if c == '%' {
            return (command, Some(&written[at + 1..]));
        }
        let escaped = chars.next_if(|(_, next)| c == '\\' && matches!(next, '%' | '\\'));
        command.push(escaped.map_or(c, |(_, next)| next));
    }
    (command, None)
}

/// Makes cronie's `6~15` its earliest value, and gives how much later the real one may be.
fn settle_random_fields(fields: &mut [String]) -> Result<Span, &'static str> {
    const REFUSAL: &str = "cronie picks its `~` at random, and grace can cover that only as a whole minute or hour \
                           field, such as `6~15`: write fixed values";
    let mut spread = Span::ZERO;
    for (index, field) in fields.iter_mut().enumerate() {
        let Some((low, high)) = field.split_once('~') else { continue };
        let (most, unit) = *[(59, Span::MINUTE), (23, Span::HOUR)].get(index).ok_or(REFUSAL)?;
        let bound = |text: &str, open: u8| if text.is_empty() { Ok(open) } else { text.parse().or(Err(REFUSAL)) };
        let (low, high) = (bound(low, 0)?, bound(high, most)?);
        spread = spread + unit * i64::from(high.checked_sub(low).ok_or(REFUSAL)?);
        *field = low.to_string();
    }
    Ok(spread)
}

/// `0230`, if it fires at one time of day.
fn time_of_day(fields: &[String]) -> Option<String> {
    let number = |index: usize| fields.get(index)?.parse::<u8>().ok();
    Some(format!("{:02}{:02}", number(1)?, number(0)?))
}
