//! Who says that a job exists, and what each says of it.

use crate::model::{JobSettings, Name, Registration};
use crate::time::Timestamp;

/// What an instance's inventory says of a job.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    pub settings: Registration,
    pub suspended: bool,
    pub problem: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Declared {
    /// The config file that names it.
    pub file: Option<Name>,
    /// By a person, through the API or the pages.
    pub typed: Option<Registration>,
    pub listed: Option<Box<Listing>>,
    /// By its own events, and when.
    pub reported: Option<(Timestamp, Registration)>,
    /// The application whose job it is, or last was.
    pub application: Option<Name>,
    /// Its file or application has lost it along with most others. Its deadlines wait until that is settled.
    pub vanished: bool,
    pub retired: Option<Timestamp>,
    pub paused: bool,
}

impl Declared {
    /// Whether anyone says so. Merely running does not declare a job, and giving its schedule does.
    pub fn by_anyone(&self) -> bool {
        self.file.is_some()
            || self.typed.is_some()
            || self.listed.is_some()
            || self.reported.as_ref().is_some_and(|(_, reported)| reported.0.has_schedule())
    }

    /// Whether no run is owed and nothing is raised.
    pub fn is_dormant(&self) -> bool {
        self.paused || self.retired.is_some()
    }

    /// No run is owed, but one that is triggered by hand or by another job is judged.
    pub fn is_suspended(&self) -> bool {
        self.listed.as_ref().is_some_and(|listed| listed.suspended)
    }

    /// All that the config file is laid over. A person outranks an inventory, and that an event.
    pub fn settings(&self) -> Option<JobSettings> {
        let listed = self.listed.as_ref().map(|listed| &listed.settings);
        let layers = [self.typed.as_ref(), listed, self.reported.as_ref().map(|(_, reported)| reported)];
        let mut layers = layers.into_iter().flatten().map(|layer| &*layer.0);
        let top = layers.next()?.clone();
        Some(layers.fold(top, JobSettings::over_own))
    }

    /// Takes what an event says, unless something newer has been said. True if that changes anything.
    pub fn report(&mut self, time: Timestamp, said: Registration) -> bool {
        match &mut self.reported {
            Some((newest, _)) if time < *newest => false,
            Some((newest, known)) => {
                *newest = time;
                let merged = Registration::from(said.0.over_own(&known.0));
                std::mem::replace(known, merged) != *known
            }
            None => {
                self.reported = Some((time, said));
                true
            }
        }
    }
}
