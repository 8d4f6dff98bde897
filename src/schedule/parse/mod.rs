//! Text to [`Timing`]. Each parser accepts what its scheduler accepts, oddities included, and notes the oddities.

mod field;
mod healthchecks;
mod infer;
mod kubernetes;
mod parser;
mod quartz;
mod spring;
mod systemd;
mod unix;

pub use infer::{infer_dialect, other_weekdays};
use parser::{Parser, check_size};

use super::timing::Timing;
use super::{CronError, Dialect, Zone};

pub struct Parsed {
    pub timing: Timing,
    /// The zone that the expression names.
    pub zone: Option<Zone>,
    /// Parts that the scheduler accepts but does not read the way they look.
    pub notes: Vec<String>,
}

pub fn parse(expression: &str, dialect: Dialect) -> Result<Parsed, CronError> {
    check_size(expression)?;
    let mut parser = Parser::new(expression, dialect);
    let timing = match dialect {
        Dialect::Unix => unix::parse(&mut parser),
        Dialect::Spring => spring::parse(&mut parser),
        Dialect::Quartz | Dialect::XxlJob => quartz::parse(&mut parser),
        Dialect::Kubernetes => kubernetes::parse(&mut parser),
        Dialect::Systemd => systemd::parse(&mut parser),
        Dialect::Healthchecks => healthchecks::parse(&mut parser),
    }?;
    Ok(Parsed { timing, zone: parser.zone, notes: parser.notes })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(expression: &str, dialect: Dialect) -> CronError {
        parse(expression, dialect).err().unwrap()
    }

    #[test]
    fn an_error_names_and_points_at_the_wrong_field() {
        let error = error("25\t25 * * *", Dialect::Unix);
        assert_eq!(error.to_string(), "hour field: 25 is out of range: write 0 to 23");
        assert_eq!(error.pointer().unwrap(), "25 25 * * *\n   ^^");
    }

    #[test]
    fn errors_give_the_fix() {
        let cases = [
            ("5/10 * * * *", Dialect::Unix, "write `5-59/10`"),
            ("0 2 * * ?", Dialect::Unix, "write `*`"),
            ("0 2 * * *", Dialect::Spring, "add seconds in front"),
            ("0 0 22-2 * * *", Dialect::Spring, "write `22-23,0-2`"),
            ("0 0 2 * * *", Dialect::Quartz, "put `?` in"),
            ("0 0 0 L,15 * ?", Dialect::Quartz, "a trigger of its own"),
            ("0 9 * * 7", Dialect::Kubernetes, "write 0 to 6"),
            ("@every 1d", Dialect::Kubernetes, "such as 90m"),
            ("*:*/10", Dialect::Systemd, "write `0/10`"),
        ];
        for (expression, dialect, fix) in cases {
            let message = error(expression, dialect).to_string();
            assert!(message.contains(fix), "{expression}: {message}");
        }
    }
}
