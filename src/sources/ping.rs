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

/// How Uptime Kuma, Cronitor and Sentry say it, in `status` or `state`.
const STATES: [(&[&str], Phase); 3] = [
    (&["up", "ok", "complete", "completed", "success", "succeeded"], Phase::End(Status::Success)),
    (&["down", "fail", "failed", "failure", "error"], Phase::End(Status::Failure)),
    (&["run", "running", "start", "started", "in_progress"], Phase::Start),
];
/// How Gatus says it, in `success`.
const VERDICTS: [(&[&str], Phase); 2] =
    [(&["true", "1", "yes"], Phase::End(Status::Success)), (&["false", "0", "no"], Phase::End(Status::Failure))];

fn phase_of(word: &str, meanings: &[(&[&str], Phase)]) -> Result<Phase, String> {
    let meant = meanings.iter().find(|(words, _)| words.iter().any(|known| known.eq_ignore_ascii_case(word.trim())));
    meant.map(|(_, phase)| *phase).ok_or_else(|| {
        let usual: Vec<&str> = meanings.iter().map(|(words, _)| words[0]).collect();
        format!("must be one of {}, or be left out", usual.join(", "))
    })
}

/// The query may give `rid`, `host`, an outcome and a message. Where it and the path disagree, a failure wins.
pub fn event(job: &str, signal: Signal, query: &str, body: &[u8]) -> Result<JobEvent, String> {
    limits::check_name(job).map_err(|problem| format!("job: {problem}"))?;
    let mut event = JobEvent::new(job.trim(), signal.phase);
    let mut exit_code = signal.exit_code;
    for (key, value) in form_urlencoded::parse(query.as_bytes()) {
        let refuse = |problem: String| format!("{key}: {problem}");
        let name = || {
            limits::check_name(&value).map_err(refuse)?;
            Ok::<_, String>(Some(if is_uuid(&value) { value.to_lowercase().into() } else { Name::from(&*value) }))
        };
        let mut said = None;
        match &*Name::from(&*key).to_ascii_lowercase() {
            "rid" | "series" => event.run_id = name()?,
            "host" => event.host = name()?,
            "status" | "state" => said = Some(phase_of(&value, &STATES).map_err(refuse)?),
            "success" => said = Some(phase_of(&value, &VERDICTS).map_err(refuse)?),
            "status_code" | "exit_code" => {
                let code = value.trim().parse().map_err(|_| refuse("must be a whole number".into()))?;
                exit_code = Some(code);
                said = (code != 0).then_some(Phase::End(Status::Failure));
            }
            "msg" | "message" | "error" => event.details_mut().add_message(&value),
            _ => {}
        }
        if let Some(said) = said
            && (said == Phase::End(Status::Failure) || event.phase == Phase::End(Status::Success))
        {
            event.phase = said;
        }
    }
    if !body.is_empty() || exit_code.is_some() {
        let details = event.details_mut();
        details.exit_code = exit_code;
        // A few bytes more than are read, so that a character split here is among those cut.
        details.add_message(&String::from_utf8_lossy(&body[body.len().saturating_sub(limits::MASKED_BYTES + 4)..]));
    }
    Ok(event)
}

pub fn is_uuid(text: &str) -> bool {
    let fits = |(index, byte): (usize, u8)| {
        if matches!(index, 8 | 13 | 18 | 23) { byte == b'-' } else { byte.is_ascii_hexdigit() }
    };
    text.len() == 36 && text.bytes().enumerate().all(fits)
}
