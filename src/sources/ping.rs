//! Pings: an event that is all in its URL, for shell jobs.

use crate::model::{JobEvent, Name, Phase, Status, limits};

/// What the end of a ping URL says.
#[derive(Clone, Copy)]
pub struct Signal {
    phase: Phase,
    exit_code: Option<i32>,
}

impl Signal {
    pub const SUCCESS: Self = Self { phase: Phase::End(Status::Success), exit_code: None };

    pub fn parse(word: &str) -> Option<Self> {
        let (phase, exit_code) = match word {
            "start" => (Phase::Start, None),
            "fail" => (Phase::End(Status::Failure), None),
            "log" => (Phase::Progress, None),
            code => {
                let code: u8 = code.parse().ok()?;
                (Phase::End(if code == 0 { Status::Success } else { Status::Failure }), Some(code.into()))
            }
        };
        Some(Self { phase, exit_code })
    }
}

/// The query may give `rid` and `host`. The body is the message.
pub fn event(job: &str, signal: Signal, query: &str, body: &[u8]) -> Result<JobEvent, String> {
    limits::check_name(job).map_err(|problem| format!("job: {problem}"))?;
    let mut event = JobEvent::new(job.trim(), signal.phase);
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        let field = match &*key {
            "rid" => &mut event.run_id,
            "host" => &mut event.host,
            _ => continue,
        };
        limits::check_name(&value).map_err(|problem| format!("{key}: {problem}"))?;
        *field = Some(if is_uuid(&value) { value.to_lowercase().into() } else { Name::from(value) });
    }
    if !body.is_empty() || signal.exit_code.is_some() {
        let details = event.details_mut();
        details.exit_code = signal.exit_code;
        // A few bytes more than are kept, so that a character split here is among those cut.
        details.add_message(&String::from_utf8_lossy(&body[body.len().saturating_sub(limits::MESSAGE_BYTES + 4)..]));
    }
    Ok(event)
}

pub fn is_uuid(text: &str) -> bool {
    let fits = |(index, byte): (usize, u8)| {
        if matches!(index, 8 | 13 | 18 | 23) { byte == b'-' } else { byte.is_ascii_hexdigit() }
    };
    text.len() == 36 && text.bytes().enumerate().all(fits)
}
