//! Finds secrets in a job's output or command line, and puts `***` in their place. All else is left as it was.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::{Captures, Regex};

pub const MASK: &str = "***";

/// How the name of a setting that holds a secret ends.
const SECRET_NAME: &str = r"(?:pass(?:word|wd|phrase|code)?|pwd|secret|token|credentials?|signature|(?:api|access|secret|private|account|auth|app|license|encryption|signing|routing|master|ping)[-_.]?key(?:[-_]?base)?)";
/// A value as a shell, JSON or a connection string has it. A quote that is never closed runs to the line's end.
const VALUE: &str = r#"(?:\\"(?<escaped>[^"\n]*?)\\"|"(?<double>(?:[^"\\\n]|\\.)*)|'(?<single>[^'\n]*)|(?<bare>(?:[^ \t\r\n"'\\&;]|\\[^n"])+))"#;
/// The rest of one command of a shell line.
const SAME_COMMAND: &str = r"[^\n|;&]*?";
/// A shorter value, such as `1` or `on`, would be found all over innocent text.
const SHORTEST_KNOWN: usize = 4;

struct Rule {
    /// Its pattern is compiled and tried only on a text that has one of these.
    hints: &'static [&'static str],
    /// Its capture group is the secret. `NAME`, `VALUE` and `REST` stand for the patterns above.
    pattern: &'static str,
    is_secret: fn(&Captures, &str) -> bool,
}

const NAME_HINTS: &[&str] = &["pass", "pwd", "secret", "token", "credential", "signature", "key"];

const fn rule(hints: &'static [&'static str], pattern: &'static str) -> Rule {
    Rule { hints, pattern, is_secret: |_, _| true }
}

const RULES: &[Rule] = &[
    // In URLs. A password may hold `@` or `/`, but `host:8080/a@b` has none.
    rule(&["://"], r#"://[^ \t\n:/@"']*:(?:([^ \t\n/"']+)|([^ \t\n/0-9"'][^ \t\n@"']*))@"#),
    rule(&["://"], r"://([A-Za-z0-9_-]{20,})@"),
    rule(&["@tcp(", "@unix("], r#"[A-Za-z0-9_]:([^ \t\n"']+)@(?:tcp|unix)\("#),
    rule(&["key=", "sig=", "sign=", "auth="], r"(?i)[?&](?:key|sig|sign|auth)=([A-Za-z0-9%+/=._-]{8,})"),
    rule(
        &["hooks.slack.com", "/webhooks/", "/v2/hook/", "hc-ping.com", "/ping/", "-uuid"],
        r"(?:hooks\.slack\.com/[a-z]+/([A-Za-z0-9/]+)|(?:/api/webhooks/[0-9]+|/bot/v2/hook|hc-ping\.com)/([A-Za-z0-9_-]{20,})|(?:/ping/|-uuid[ =])([0-9a-f]{8}-[0-9a-f-]{27})|/ping/([A-Za-z0-9]{22,})/)",
    ),
    // Settings, arguments and headers.
    Rule {
        hints: NAME_HINTS,
        pattern: r#"(?i)(?<name>[a-z0-9_.-]*NAME)(?:\\?["'])?(?:=>?| =>? )VALUE"#,
        is_secret: is_assigned,
    },
    Rule {
        hints: NAME_HINTS,
        pattern: r#"(?i)(?<name>[a-z0-9_.-]*NAME)(?<quote>\\?["'])?: *VALUE"#,
        is_secret: is_labelled,
    },
    Rule { hints: NAME_HINTS, pattern: r"(?i)(?:^|[ \t\n])(?<name>--?[a-z0-9-]*NAME) +VALUE", is_secret: is_argument },
    rule(
        &["authorization"],
        r#"(?i)authorization(?:\\?["'])?[:=] *(?:\\?["'\[])*(?:(?:bearer|basic|token|digest|negotiate|apikey) +([^ \t\r\n"'\\,\]]+)|([A-Za-z0-9+/=._-]{16,}))"#,
    ),
    rule(&["bearer "], r"(?i)bearer +([A-Za-z0-9+/=._~-]{16,})"),
    rule(&["cookie:"], r#"(?i)cookie: *([^ \t\r\n"'=]+=[^\r\n"']*)"#),
    rule(&["identified ", "password '"], r"(?:(?i:identified (?:with [a-z0-9_]+ )?by)|PASSWORD) '([^'\n]+)'"),
    rule(&["密码"], r"密码 *(?:[:=]|：) *([!-~]+)"),
    // Programs that take a password by one letter, or in a form of their own.
    rule(&["mysql", "mariadb", "7z", "xtrabackup"], r"(?:mysql|mariadb|7z|xtrabackup)REST -pVALUE"),
    rule(&["sshpass"], r"sshpass +-p *VALUE"),
    rule(
        &["mongo", " login", "mydumper"],
        r"(?:mongo(?:sh|dump|restore|export|import)? |mydumper |(?:docker|podman) login )(?:REST )?-p *VALUE",
    ),
    rule(&["redis-cli"], r"redis-cliREST -a +VALUE"),
    rule(&["sqlcmd", "bcp ", "zip ", "ipmitool"], r"(?:sqlcmd|bcp|zip|ipmitool) (?:REST )?-P *VALUE"),
    rule(&["ldap"], r"ldap(?:search|add|modify|delete)REST -w +VALUE"),
    rule(&["openssl"], r"opensslREST -k +VALUE"),
    rule(
        &["curl", "lftp", "smbclient"],
        r#"(?:curl|lftp|smbclient)REST (?:-[A-Za-z]*[uU] *|--(?:proxy-)?user[ =])(?:"[^ \n:,%"]*[:,%]([^"\n]+)|'[^ \n:,%']*[:,%]([^'\n]+)|[^ \n:,%"']+[:,%]VALUE)"#,
    ),
    rule(
        &["sqlplus", "expdp", "impdp", "rman", "oracle:"],
        r#"(?:(?:sqlplus|expdp|impdp|rman)(?: +(?:-[A-Za-z]+|target))* +["']?|oracle:[a-z]+:)[A-Za-z][A-Za-z0-9_#]*/([^ \t\n@"']+)"#,
    ),
    // Keys that are known by their shape.
    rule(
        &["akia", "asia", "ltai", "akid", "aiza", "eyj", "sg.", ":aa"],
        r"(?-u:\b)((?:AKIA|ASIA)[A-Z0-9]{16}|(?:LTAI|AKID)[A-Za-z0-9]{12,}|AIza[A-Za-z0-9_-]{35}|eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*|SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,})|[0-9]{8}:(AA[A-Za-z0-9_-]{30,})",
    ),
    rule(
        &[
            "ghp_",
            "gho_",
            "ghu_",
            "ghs_",
            "ghr_",
            "github_pat_",
            "glpat-",
            "xox",
            "sk-",
            "k_live_",
            "k_test_",
            "npm_",
            "hf_",
            "pypi-",
            "hvs.",
        ],
        r"(?-u:\b)((?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|sk-|[sr]k_(?:live|test)_|pypi-AgE|hvs\.)[A-Za-z0-9_-]{20,}|(?:npm|hf)_[A-Za-z0-9]{30,})",
    ),
    rule(&["private key"], r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:(.+?)(?:-----END|\z))"),
    // The output may have been cut in the middle of a key.
    rule(&["private key"], r"\A([A-Za-z0-9+/=\r\n]+)-----END [A-Z ]*PRIVATE KEY"),
];

/// `password=x`. Not `bypass=1`, `pass=3` or the shell's `PWD=/home`.
fn is_assigned(found: &Captures, value: &str) -> bool {
    let name = found["name"].to_ascii_lowercase();
    let is_other_word = ["bypass", "compass", "surpass"].iter().any(|word| name.ends_with(word));
    let is_count = name == "pass" && value.len() < SHORTEST_KNOWN;
    let is_folder = matches!(&*name, "pwd" | "oldpwd") && value.starts_with('/');
    !(is_other_word || is_count || is_folder || is_plain_word(value) || value.starts_with('='))
}

/// `password: x`, which errors also use for prose: `invalid token: expired`, `Unexpected token: }`.
fn is_labelled(found: &Captures, value: &str) -> bool {
    if !is_assigned(found, value) || value.starts_with([':', '{', '[']) || value.starts_with("//") {
        return false;
    }
    let is_quoted = found.name("quote").is_some() || found.name("bare").is_none();
    let is_setting = found["name"].contains(['_', '-', '.']) || found["name"].to_ascii_lowercase().contains("pass");
    let is_prose =
        value.len() < 6 || value.trim_end_matches([',', '.', ':', ')']).bytes().all(|it| it.is_ascii_alphabetic());
    is_quoted || !is_prose || (is_setting && &found["name"] != "PASS" && value.len() >= SHORTEST_KNOWN)
}

/// `--password x`. Not `--no-password shop`, nor `--password --host db`.
fn is_argument(found: &Captures, value: &str) -> bool {
    let takes_no_value = ["-no-", "-ask-", "-skip-", "-prompt-"].iter().any(|word| found["name"].contains(word));
    is_assigned(found, value) && !takes_no_value && !value.starts_with(['-', '>', '<', '|'])
}

/// What an error says in the place of a secret: `(using password: YES)`.
fn is_plain_word(value: &str) -> bool {
    const WORDS: [&str; 24] = [
        "yes",
        "no",
        "true",
        "false",
        "null",
        "none",
        "nil",
        "undefined",
        "is",
        "not",
        "too",
        "must",
        "invalid",
        "expired",
        "missing",
        "required",
        "empty",
        "incorrect",
        "wrong",
        "denied",
        "failed",
        "cannot",
        "permission",
        "authentication",
    ];
    let word = value.trim_end_matches([',', '.', ')', '}', ']']);
    WORDS.iter().any(|plain| plain.eq_ignore_ascii_case(word))
}

/// `$PASSWORD`, `${PASSWORD}` or `$(cat file)` says where a secret is, and is none.
fn is_reference(value: &str) -> bool {
    let is_variable = |name: &str| {
        name.starts_with(|first: char| !first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
    };
    value.starts_with("$(")
        || value.starts_with("${")
        || value.starts_with('`')
        || value.strip_prefix('$').is_some_and(is_variable)
}

/// Which rules are worth trying on `text`. Most text has no hint at all, and costs this one pass.
fn hinted_rules(text: &str) -> Vec<usize> {
    static HINTS: LazyLock<(Option<AhoCorasick>, Vec<usize>)> = LazyLock::new(|| {
        let owned =
            RULES.iter().enumerate().flat_map(|(index, rule)| rule.hints.iter().map(move |hint| (*hint, index)));
        let (hints, owners): (Vec<_>, Vec<_>) = owned.unzip();
        (AhoCorasick::builder().ascii_case_insensitive(true).build(hints).ok(), owners)
    });
    let (Some(hints), owners) = &*HINTS else { return (0..RULES.len()).collect() };
    let mut rules = Vec::new();
    for hint in hints.find_overlapping_iter(text) {
        if !rules.contains(&owners[hint.pattern()]) {
            rules.push(owners[hint.pattern()]);
        }
    }
    rules
}

fn compiled(index: usize) -> Option<&'static Regex> {
    static COMPILED: [OnceLock<Option<Regex>>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
    let compile = || {
        let pattern = RULES[index].pattern.replace("NAME", SECRET_NAME).replace("VALUE", VALUE);
        Regex::new(&pattern.replace("REST", SAME_COMMAND)).ok()
    };
    COMPILED[index].get_or_init(compile).as_ref()
}

/// Where the secrets are. The ranges may overlap.
fn find(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    for index in hinted_rules(text) {
        for found in compiled(index).into_iter().flat_map(|regex| regex.captures_iter(text)) {
            let Some(secret) = found.iter().skip(1).flatten().last() else { continue };
            let mut value = secret.as_str();
            if found.name("bare").is_some() {
                // What closes `Config(user=app, password=x)` is not part of the password.
                value = value.trim_end_matches([',', ')', '}', ']']);
            }
            let is_literal = found.name("single").is_some() || !is_reference(value);
            if !value.is_empty() && is_literal && (RULES[index].is_secret)(&found, value) {
                ranges.push(secret.start()..secret.start() + value.len());
            }
        }
    }
    ranges
}

fn replace(text: &str, mut ranges: Vec<Range<usize>>) -> Cow<'_, str> {
    if ranges.is_empty() {
        return text.into();
    }
    ranges.sort_unstable_by_key(|range| range.start);
    let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
    for range in ranges {
        if range.start >= done {
            masked.extend([&text[done..range.start], MASK]);
        }
        done = done.max(range.end);
    }
    (masked + &text[done..]).into()
}

/// Masking twice changes nothing more, and two commands that differ only in a password come out alike.
pub fn secrets(text: &str) -> Cow<'_, str> {
    replace(text, find(text))
}

/// Secrets that are known by their value, and so are found however a job prints them.
#[derive(Clone, Default)]
pub struct Known(Vec<String>);

impl Known {
    /// Takes the whole value if the variable's name says that it is a secret, and any secret within it.
    pub fn add_variable(&mut self, name: &str, value: &str) {
        let name = name.to_ascii_uppercase();
        let words: Vec<&str> = name.split('_').collect();
        let is_secret = ["PASSWORD", "PASSWD", "PASSPHRASE", "SECRET", "CREDENTIAL", "APIKEY", "WEBHOOK"]
            .iter()
            .any(|word| name.contains(word))
            || name.ends_with("TOKEN")
            || name.ends_with("SSHPASS")
            || (words.len() > 1 && words.iter().any(|word| matches!(*word, "TOKEN" | "KEY" | "PASS" | "PWD" | "PW")));
        let names_a_place = matches!(words.last(), Some(&("FILE" | "PATH" | "DIR" | "COMMAND")));
        if is_secret && !names_a_place && !is_plain_word(value) {
            // Line by line, since a job may print a key's lines with other endings.
            value.lines().for_each(|line| self.add(line.trim()));
        }
        self.add_found_in(value);
    }

    pub fn add_found_in(&mut self, text: &str) {
        find(text).into_iter().for_each(|range| self.add(&text[range]));
    }

    fn add(&mut self, secret: &str) {
        if secret.len() >= SHORTEST_KNOWN {
            self.0.push(secret.into());
        }
    }

    /// Masks these, and whatever [`secrets`] does.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut ranges = find(text);
        for secret in &self.0 {
            ranges.extend(text.match_indices(secret).map(|(start, _)| start..start + secret.len()));
        }
        replace(text, ranges)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_compiles() {
        for (index, rule) in RULES.iter().enumerate() {
            assert!(compiled(index).is_some(), "{}", rule.pattern);
        }
    }

    /// Each secret is marked «so». It is joined here, so that no scanner takes these for live keys.
    #[test]
    fn a_secret_goes_and_the_rest_stays() {
        let marks = Regex::new("«[^»]*»").unwrap();
        for marked in [
            "cannot reach postgres://app:«marigold42»@db/app",
            "redis://:«p@ss»@cache:6379/0 refused",
            "amqp://app:«a/b+c»@mq",
            "git clone https://«0123456789abcdef01234567»@example.com/a.git",
            "dial app:«tulip»@tcp(db:3306)/shop",
            "jdbc:mysql://db/shop?user=app&password=«tulip»&useSSL=false",
            "Server=db;Uid=app;Pwd=«tulip»;Database=shop",
            "GET https://example.com/send?key=«693a91f6-7xxx»&debug=1",
            "POST https://hooks.slack.com/services/«T000/B000/XXXX» failed",
            "curl https://hc-ping.com/«5bf66975-d4c7-4bf5-bcc8-b8d8a82ea278»/fail",
            "runitor -uuid «5bf66975-d4c7-4bf5-bcc8-b8d8a82ea278» -- curl https://a/ping/«0123456789abcdef01234567»/b",
            "PGPASSWORD=«tulip» pg_dump shop",
            "AWS_SECRET_ACCESS_KEY='«a b$C»' aws s3 sync",
            "mysqldump -u app --password=«foxglove9» shop",
            "mysqldump -u app -p«foxglove9» shop > /b.sql",
            "mysql -p'«fox glove»' -e 'select 1'",
            "backup --api-key «tulip» --full",
            "java -Dspring.datasource.password=«tulip» -jar a.jar",
            "Config(user=app, password=«tulip», port=1)",
            r#"{"user":"app","password":"«tu\"lip»","port":1}"#,
            r#"body: {\"client_secret\":\"«tulip»\"}"#,
            "{'password': '«tulip»', 'port': 1}",
            "  password: «tulip»\n  port: 1",
            "curl -H 'X-Api-Key: «tulip»' -H \"Authorization: Bearer «abc.def»\" https://a",
            "> Authorization: Basic «YTpi»\r\n> Cookie: «id=1; b=2»\r\n> Accept: */*",
            "curl -fsSu app:«tulip» https://a",
            "curl --user 'app:«tu lip»' https://a",
            "sshpass -p «tulip» ssh -p 22 db",
            "mongodump -u app -p «tulip» --db shop",
            "redis-cli -h db -a «tulip» save",
            "sqlplus -s app/«tulip»@orcl @job.sql",
            "openssl enc -aes-256-cbc -pass «pass:tulip» -in a",
            "ALTER USER app IDENTIFIED BY '«tulip»'",
            "连接失败，密码：«tulip9»，请重试",
            concat!("key «AK", "IAIOSFODNN7EXAMPLE» is not valid"),
            concat!("bad «gh", "p_0123456789abcdefghijklmnopqrstuvwxyz»."),
            "got «eyJhbGciOiJI.eyJzdWIiOiIx.c2ln» back",
            concat!("-----BEGIN RSA PRIVATE", " KEY-----«\nMIIE\nabcd\n»-----END RSA PRIVATE KEY-----\nfailed"),
            "«cd\nefgh\n»-----END PRIVATE KEY-----",
        ] {
            let text = marked.replace(['«', '»'], "");
            let wanted = marks.replace_all(marked, MASK);
            assert_eq!(secrets(&text), wanted);
            assert_eq!(secrets(&wanted), wanted, "masking again");
        }
    }

    #[test]
    fn an_error_without_a_secret_stays_whole() {
        for text in [
            "Access denied for user 'app'@'db' (using password: YES)",
            "FATAL: password authentication failed for user \"app\"",
            "invalid token: expired",
            "SyntaxError: Unexpected token: }",
            "could not refresh token: connection refused",
            "GET https://example.com:8443/users/a@example.com",
            "tokens=1500 token_count=3 bypass=cache pass=2 PWD=/srv/app",
            "--- PASS: TestBackup (0.01s)",
            "pg_dump --no-password shop",
            "restic --password-file=/etc/restic backup",
            "mysqldump -p$DB_PASSWORD --password=\"$(cat /etc/pw)\" -P3306 shop",
            "mysql -p shop && mkdir -pv /tmp/a",
            "task-0123456789abcdef0123456789 failed",
            "\tat com.example.Token::parse(Token.java:8)",
            "Duplicate entry '7' for key 'PRIMARY'",
            "Authorization: failed for this account",
        ] {
            assert_eq!(secrets(text), text);
        }
    }

    #[test]
    fn a_variable_is_known_by_its_name_or_its_content() {
        let mut known = Known::default();
        for (name, value) in [
            ("DB_PASSWORD", "tiger-lily"),
            ("STRIPE_KEY", "orchid77"),
            ("DATABASE_URL", "postgres://app:marigold@db/shop"),
            ("PWD", "/srv/shop"),
            ("PASSWORD_FILE", "/etc/pw"),
            ("USE_TOKEN", "true"),
        ] {
            known.add_variable(name, value);
        }
        assert_eq!(
            known.mask("tiger-lily, orchid77 and marigold in /srv/shop, /etc/pw: true"),
            "***, *** and *** in /srv/shop, /etc/pw: true"
        );
    }
}
