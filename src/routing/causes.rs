//! A cause mutes its symptoms.

use crate::engine::Engine;
use crate::model::kinds::Missed;
use crate::model::{Alert, Finding, Kind, MissCause, Name};
use crate::time::Span;

/// A job in the wrong zone still runs each day. One that is missed on a second day as well has stopped.
const ONE_NIGHT: Span = Span::from_mins(22 * 60);

/// The kind of an alert, the name of its subject, and its host.
pub type Cause = (Kind, Name, Option<Name>);

/// The alert that would explain this one, if it were open.
pub fn possible(alert: &Alert) -> Option<Cause> {
    let job = alert.subject.job.as_ref()?;
    match &alert.finding {
        Finding::Missed(Missed { cause: MissCause::HostSilent { host, .. }, .. }) => {
            Some((Kind::HostSilent, host.clone(), Some(host.clone())))
        }
        Finding::Missed(Missed { cause: MissCause::ApplicationSilent { application, .. }, .. }) => {
            Some((Kind::HostSilent, application.clone(), None))
        }
        Finding::Missed(Missed { first, latest, .. }) if *latest - *first < ONE_NIGHT => {
            Some((Kind::WrongSchedule, job.clone(), None))
        }
        Finding::Slow(_) => Some((Kind::Stuck, job.clone(), alert.subject.host.clone())),
        _ => None,
    }
}

/// The open alert that explains this one.
pub fn cause<'a>(alert: &Alert, engine: &'a Engine) -> Option<&'a Alert> {
    let (kind, name, host) = possible(alert)?;
    engine.alert(kind, &name, host.as_ref())
}
