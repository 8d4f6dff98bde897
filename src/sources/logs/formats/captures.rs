//! What each capture name means.

use crate::model::{JobEvent, Name, Phase, Status, limits, text};
use crate::time::Span;

const STATUSES: [(Status, &str); 4] = [
    (Status::Success, "success succeeded successful successfully ok done completed finished true 成功 完成"),
    (Status::Failure, "failure failed fail error errored aborted timeout false 失败 异常"),
    (Status::Skipped, "skipped skip 跳过"),
    (Status::Locked, "locked"),
];

fn name(value: &str) -> Result<Name, String> {
    limits::check_name(value).map(|()| value.into())
}

fn number(value: &str) -> Result<f64, String> {
    let is_grouped = value.split('.').next().unwrap_or(value).split(',').skip(1).all(|group| group.len() == 3);
    let number = value.replace(',', "").parse().ok().filter(|number: &f64| number.is_finite() && is_grouped);
    number.ok_or_else(|| format!("`{}` is not a number", text::clip(value, 40)))
}

fn duration(value: &str, unit: Span) -> Result<Span, String> {
    let millis = number(value)? * unit.millis() as f64;
    let is_sane = (0.0..1e12).contains(&millis);
    is_sane
        .then(|| Span::from_millis(millis.round() as i64))
        .ok_or_else(|| "must be 0 or more, and under 30 years".into())
}

/// Sets one thing of an event. A name with no meaning of its own is a count.
pub fn apply(event: &mut JobEvent, capture: &str, value: &str) -> Result<(), String> {
    let ends = matches!(event.phase, Phase::End(_));
    match capture {
        "time" | "thread" | "event" | "stack_trace" | "message" => {}
        "job" => event.job = name(value)?,
        "run_id" => event.run_id = Some(name(value)?),
        "host" => event.host = Some(name(value)?),
        "trace_id" => event.details_mut().trace_id = Some(name(value)?),
        "manual" => event.manual = !value.eq_ignore_ascii_case("false"),
        "attempt" => event.attempt = Some(number(value)? as u32).filter(|attempt| *attempt > 0),
        "duration_ms" => event.duration = Some(duration(value, Span::MILLISECOND)?),
        "duration_s" => event.duration = Some(duration(value, Span::SECOND)?),
        "duration" => {
            let spelled = value.replace("毫秒", "ms").replace('秒', "s").replace("分钟", "m");
            event.duration = Some(duration(value, Span::MILLISECOND).or_else(|_| spelled.parse())?);
        }
        "status" | "exit_code" if !ends => {}
        "exit_code" => {
            let code = number(value)? as i32;
            event.details_mut().exit_code = Some(code);
            if code != 0 && event.phase == Phase::End(Status::Success) {
                event.phase = Phase::End(Status::Failure);
            }
        }
        "status" => {
            let known =
                STATUSES.iter().find(|(_, words)| words.split(' ').any(|word| word.eq_ignore_ascii_case(value)));
            let unknown = || format!("`{}` is not success, failure, skipped or locked", text::clip(value, 40));
            event.phase = Phase::End(known.ok_or_else(unknown)?.0);
        }
        count => {
            let value =
                number(value).map_err(|problem| format!("{problem}, and a name with no other meaning is a count"))?;
            event.details_mut().counts.insert(count.strip_prefix("count_").unwrap_or(count).into(), value);
        }
    }
    Ok(())
}
