//! Which program in a shell command does the work. Its arguments may be secrets, so a name has none but a task's.

/// Commands that prepare for the job, guard it or tidy up.
const PRELUDES: &str = "cd test [ [[ ] . : source export set umask ulimit sleep echo printf true false exit mkdir \
    command which type hash fi for done date pgrep pidof mountpoint logger cat tee";
/// Programs whose first argument is a script, unless an option gives the code itself.
const INTERPRETERS: &str = "python php php-cli perl ruby node nodejs java lua Rscript pwsh";
const SCRIPT_ENDINGS: &str = "sh bash py php pl rb js mjs jar";
/// Programs that say nothing without the task that follows them.
const TASK_RUNNERS: &str = "rake rails artisan manage django-admin console drush occ npm yarn pnpm make";
/// Programs whose `-c` is a shell script.
const SHELLS: &str = "sh bash dash ash ksh zsh flock su runuser";
const ENGINES: &str = "docker podman nerdctl docker-compose podman-compose kubectl oc";
/// The options of those engines that take no value. Too many do to list them.
const ENGINE_SWITCHES: &str = "--rm --init --privileged --detach --interactive --tty --no-TTY --no-deps --read-only \
    --quiet --build --remove-orphans --service-ports --stdin --all --force --volumes";
/// Other programs that crontabs often call without a path.
const TOOLS: &str = "apt apt-get aws borg certbot chmod chown cp curl dnf du find git grep gzip kill killall ln \
    logrotate ls mail mv mysql mysqldump pg_dump pg_dumpall pkill psql rclone restic rm rsync scp sed service ssh \
    supervisorctl systemctl tar touch truncate wget wp yum zip";

/// Words and programs that are followed by the real program: their names, their options that take a value, and how
/// many operands come first.
const LAUNCHERS: &[(&str, &str, usize)] = &[
    ("{ } ! if then elif else while until do exec nohup setsid chronic cronic nocache busybox npx", "", 0),
    ("run-one run-one-constantly run-this-one", "", 0),
    ("sh bash dash ash ksh zsh", "-o", 0),
    ("env", "-u -C --unset --chdir", 0),
    ("nice ionice stdbuf cpulimit", "-n -c -l --class", 0),
    ("time", "-o -f", 0),
    ("sudo doas runuser chpst", "-u -g -e --user --group", 0),
    ("run-parts", "--regex -a -u", 0),
    ("systemd-cat systemd-run", "-t -p -u --identifier --unit --property", 0),
    ("sshpass", "-p -f -P", 0),
    (
        "runitor",
        "-uuid -slug -ping-key -api-url -api-retries -api-timeout -req-header -every -at -ping-body-limit \
         -on-success -on-nonzero-exit -on-exec-fail",
        0,
    ),
    ("timeout", "-s -k --signal --kill-after", 1),
    ("flock lckdo setlock with-lock-ex", "-w -E --wait --timeout", 1),
    ("su envdir setuidgid gosu su-exec chroot chrt taskset", "-s --shell", 1),
    // The operand is `exec` or `run`, and for Cronitor also the monitor's key.
    ("bundle poetry pipenv uv conda rbenv pyenv", "-n --name --project --directory", 1),
    ("cronitor", "-k --api-key --env", 2),
];

pub fn lists(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

pub fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

/// Whether a command is always meant where this word begins one: nobody has it as a user's name.
pub fn is_shell_word(word: &str) -> bool {
    launcher(word).is_some() || lists(PRELUDES, word) && word != "test"
}

pub fn is_well_known(name: &str) -> bool {
    let is_listed = [PRELUDES, TASK_RUNNERS, ENGINES, TOOLS].iter().any(|list| lists(list, name));
    is_listed || is_interpreter(name) || launcher(name).is_some()
}

pub fn is_script(path: &str) -> bool {
    stem(path) != path
}

fn is_interpreter(name: &str) -> bool {
    lists(INTERPRETERS, name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

fn launcher(name: &str) -> Option<(&'static str, usize)> {
    LAUNCHERS.iter().find(|(names, ..)| lists(names, name)).map(|(_, options, operands)| (*options, *operands))
}

fn stem(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, ending)) if lists(SCRIPT_ENDINGS, ending) => stem,
        _ => name,
    }
}

/// How much a command says of what the job does, from most to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Work,
    /// Such as `perl -e 'sleep rand 3600'`, or the ping that announces a start.
    Aside,
    Prelude,
    ChangeOfFolder,
}

/// The program or script that does the work, without its folder and ending.
pub fn name_of<'a>(commands: impl Iterator<Item = &'a [String]>) -> Option<String> {
    let named = commands.filter_map(|words| program(launched(words).program));
    named.min_by_key(|(role, _)| *role).map(|(_, name)| name)
}

/// The script of `sh -c SCRIPT`, `flock FILE -c SCRIPT` or `su USER -c SCRIPT`, also in a container.
pub fn inline_script(words: &[String]) -> Option<&str> {
    launched(words).script
}

struct Invocation<'a> {
    /// The program and its arguments. For a container that runs its own program, the container alone.
    program: &'a [String],
    script: Option<&'a str>,
}

/// What is left after variables, launchers and containers.
fn launched(mut words: &[String]) -> Invocation<'_> {
    while let [first, rest @ ..] = words {
        let name = base_name(first);
        if first.contains('=') {
            words = rest;
        } else if let Some((options, operands)) = launcher(name) {
            // Go's programs take `--uuid` for `-uuid`, and in `-Hu` the value is the last letter's.
            let takes_value = |option: &str| {
                let last = || format!("-{}", &option[option.len() - 1..]);
                lists(options, option)
                    || lists(options, &option[1..])
                    || is_short_options(option) && lists(options, &last())
            };
            // Past the operands, so that the `-c` of `flock FILE -c` is among the options.
            let after =
                (0..operands).fold(rest, |rest, _| past_options(rest, takes_value).get(1..).unwrap_or_default());
            words = past_options(after, takes_value);
            let own = &rest[..rest.len() - words.len()];
            let script_flag = own.iter().position(|word| is_short_options(word) && word.ends_with('c'));
            if let (Some(at), true) = (script_flag, lists(SHELLS, name)) {
                let script = rest.get(at + 1).map(String::as_str);
                return Invocation { program: &[], script };
            }
        } else if let Some(inside) = in_container(name, rest) {
            words = inside;
        } else {
            break;
        }
    }
    Invocation { program: words, script: None }
}

fn is_short_options(word: &str) -> bool {
    word.strip_prefix('-').is_some_and(|letters| letters.chars().all(|c| c.is_ascii_alphabetic()))
}

fn past_options(mut words: &[String], takes_value: impl Fn(&str) -> bool) -> &[String] {
    while let [option, rest @ ..] = words {
        if option == "--" {
            return rest;
        } else if !option.starts_with('-') {
            break;
        }
        words = if takes_value(option) { rest.get(1..).unwrap_or_default() } else { rest };
    }
    words
}

fn past_engine_options(words: &[String]) -> &[String] {
    let is_switch = |option: &str| {
        let has_value = option.contains('=') || !option.starts_with("--") && option.len() > 2;
        has_value || lists(ENGINE_SWITCHES, option) || lists("-i -t -T -d -q", option)
    };
    past_options(words, |option| !is_switch(option))
}

/// What follows `docker [compose]` and the options of both.
fn engine_command(arguments: &[String]) -> &[String] {
    match past_engine_options(arguments) {
        [group, rest @ ..] if group == "compose" => past_engine_options(rest),
        command => command,
    }
}

/// The command of `docker exec` or `docker run`. An image's arguments may be for its own program, which it then names.
fn in_container<'a>(engine: &str, arguments: &'a [String]) -> Option<&'a [String]> {
    if !lists(ENGINES, engine) {
        return None;
    }
    let (verb, rest) = engine_command(arguments).split_first()?;
    if !lists("exec run start", verb) {
        return None;
    }
    let (container, rest) = past_engine_options(rest).split_at_checked(1)?;
    let command = if verb == "exec" { past_engine_options(rest) } else { rest };
    match command.first() {
        Some(first) if verb == "exec" || is_well_known(base_name(first)) || is_script(first) => Some(command),
        _ => Some(container),
    }
}

fn program(words: &[String]) -> Option<(Role, String)> {
    let (first, mut arguments) = words.split_first()?;
    let mut name = base_name(first);
    let is_variable_interpreter = name.starts_with('$') && arguments.first().is_some_and(|word| is_script(word));
    if is_interpreter(name) || is_variable_interpreter {
        let Some((script, rest)) = script_of(arguments) else { return Some((Role::Aside, name.into())) };
        (name, arguments) = (script, rest);
    }
    if lists(PRELUDES, name) {
        let role = if name == "cd" { Role::ChangeOfFolder } else { Role::Prelude };
        return Some((role, name.into()));
    }
    let announces_start = |word: &String| word.contains("/start") || word.contains("state=run");
    if lists("curl wget", name) && arguments.iter().any(announces_start) {
        return Some((Role::Aside, name.into()));
    }
    // Without an image's tag or digest.
    let name = stem(name.split(':').next().unwrap_or(name).trim_end_matches("@sha256"));
    let tasks = if lists(ENGINES, name) {
        engine_command(arguments).iter().take(2)
    } else if lists(TASK_RUNNERS, name) {
        arguments.strip_prefix(&["run".to_owned()]).unwrap_or(arguments).iter().take(1)
    } else {
        [].iter().take(0)
    };
    let is_task = |word: &&str| {
        word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_alphanumeric() || ":_-".contains(c))
    };
    let words: Vec<&str> = [name].into_iter().chain(tasks.map(String::as_str).take_while(is_task)).collect();
    Some((Role::Work, words.join("-")))
}

/// An interpreter's script or module, and what follows it.
fn script_of(arguments: &[String]) -> Option<(&str, &[String])> {
    let rest = past_options(arguments, |option| lists("-cp -classpath -d -W -X -I", option));
    let gives_code = |word: &String| {
        let is_short = word.len() <= 4 && is_short_options(word) && !lists("-jar -cp", word);
        is_short && word.ends_with(['c', 'e', 'E', 'p', 'r']) || word == "--eval"
    };
    let (script, after) = rest.split_first()?;
    let is_plain = script.chars().all(|c| c.is_alphanumeric() || "/._-~$".contains(c));
    let is_code = arguments[..arguments.len() - rest.len()].iter().any(gives_code);
    (is_plain && !is_code).then(|| (base_name(script), after))
}
