//! A cause mutes its symptoms.

use crate::engine::Engine;
use crate::model::kinds::Missed;
use crate::model::{Alert, Finding, Kind, MissCause};
use crate::time::Span;

/// A job in the wrong zone still runs each day. One that is missed on a second day as well has stopped.
const ONE_NIGHT: Span = Span::from_mins(22 * 60);

/// The open alert that explains this one.
pub fn cause<'a>(alert: &Alert, engine: &'a Engine) -> Option<&'a Alert> {
    let job = alert.subject.job.as_deref()?;
    match &alert.finding {
        Finding::Missed(Missed { cause: MissCause::HostSilent { host, .. }, .. }) => {
            engine.alert(Kind::HostSilent, host, Some(host))
        }
        Finding::Missed(Missed { cause: MissCause::ApplicationSilent { application, .. }, .. }) => {
            engine.alert(Kind::HostSilent, application, None)
        }
        Finding::Missed(Missed { first, latest, .. }) if *latest - *first < ONE_NIGHT => {
            engine.alert(Kind::WrongSchedule, job, None)
        }
        Finding::Slow(_) => engine.alert(Kind::Stuck, job, alert.subject.host.as_ref()),
        _ => None,
    }
}

pub fn can_be_cause(kind: Kind) -> bool {
    matches!(kind, Kind::HostSilent | Kind::WrongSchedule | Kind::Stuck)
}
