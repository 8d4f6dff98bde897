//! Makes a core from the last checkpoint and the inbox, whatever is wrong with either.
//!
//! What cannot be read is set aside at once. A panic does not say what caused it, but the work is pure, so it can be
//! done again with less: the records, settings and inputs are put in order, and the one that completes the shortest
//! list that still panics is set aside.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::core::{Core, Panic, Start, catch};
use super::journal::{InboxRow, Journal};
use super::set_aside::SetAside;
use crate::config::Config;
use crate::engine::{Engine, Record};
use crate::model::{Action, Event, Input, JobId, Name};
use crate::time::Timestamp;

/// After this many searches each sets aside twice as much as the last, so that the start is never far off.
const EXACT_SEARCHES: u32 = 32;
/// The record that holds the engine's time and its counters.
const ENGINE: &str = "engine";

pub struct TakeOver {
    pub config: Arc<Config>,
    pub records: Vec<Record>,
    /// Of the checkpoint that they come from.
    pub revision: i64,
    pub latest: Latest,
    /// In order.
    pub inbox: Vec<InboxRow>,
    pub now: Timestamp,
    /// Whether the config's logs and polled sources will be read, so that deadlines must wait for them.
    pub awaits_sources: bool,
    /// Set if this process was the leader all along, and has only lost its core.
    pub panic: Option<Box<Panic>>,
}

/// The greatest ids in the history, and its last run. They stand in for the engine's own record, if that is lost.
#[derive(Default)]
pub struct Latest {
    pub job: JobId,
    pub run: u64,
    pub alert: u64,
    pub run_started: Option<Timestamp>,
}

pub struct TakenOver {
    /// Its next turn is due at once, and a checkpoint after that.
    pub core: Core,
    /// The last run that the checkpoint knew of. Later ones were stored ahead of theirs, and the core has made them
    /// again. None if that is not known.
    pub last_run: Option<u64>,
    /// To be given to that turn.
    pub set_aside: Vec<SetAside>,
}

/// Something that the work can be done without.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Suspect {
    /// The config's `defaults`, patterns and pools.
    SharedSettings,
    ConfiguredJob(Name),
    /// That a stored job exists at all, by the index of its record.
    JobIdentity(usize),
    /// By its index.
    Record(usize),
    Input(Place),
    /// By its index in that input.
    Event(Place, usize),
}

/// The index of an inbox row, and of an input in it.
type Place = (usize, usize);

/// What has been set aside so far.
#[derive(Default)]
struct Verdicts {
    suspects: BTreeSet<Suspect>,
    items: Vec<SetAside>,
    jobs: BTreeSet<Name>,
}

impl TakeOver {
    /// It is an error only if even an empty core panics.
    pub fn run(&self) -> Result<TakenOver, String> {
        self.search(|left_out, verdicts| {
            let (mut core, is_whole) = self.load(left_out)?;
            let last_run = is_whole.then(|| core.engine.last_run_id());
            let mut set_aside = self.catch_up(&mut core, left_out);
            set_aside.extend(verdicts.items.iter().cloned());
            if let Some(panic) = &self.panic {
                self.repeat(panic, &mut core);
                if verdicts.suspects.is_empty() {
                    let name = format!("the turn at {}, which went well when it was taken again", panic.now);
                    set_aside.push(SetAside::new("engine", name, &panic.cause, Vec::new()));
                }
            }
            core.route();
            // First in the checkpoint, since a job that begins afresh stores a new record under its key.
            let removal = |suspect: &Suspect| match suspect {
                Suspect::Record(index) | Suspect::JobIdentity(index) => {
                    Some(Record { key: self.records[*index].key.clone(), data: None })
                }
                _ => None,
            };
            core.records.push(verdicts.suspects.iter().filter_map(removal).collect());
            core.blamed_jobs.clone_from(&verdicts.jobs);
            core.pending.revision = self.revision;
            Ok(TakenOver { core, last_run, set_aside })
        })
    }

    /// The same in less memory, as each record is freed once it is read. None if there is any trouble, for which
    /// [`TakeOver::run`] needs the records again.
    pub fn run_once(mut self) -> Option<TakenOver> {
        let records = std::mem::take(&mut self.records);
        if self.panic.is_some() || !records.iter().any(|record| record.key == ENGINE) {
            return None;
        }
        let work = || {
            let mut core = Core::empty(self.config.clone(), self.now);
            if Engine::in_parts(records).any(|part| !core.absorb_readable(&part).is_empty()) {
                return None;
            }
            (core.start, core.pending.revision) = (Some(Start::FromCheckpoint), self.revision);
            core.engine.resume();
            let last_run = Some(core.engine.last_run_id());
            let set_aside = self.catch_up(&mut core, &BTreeSet::new());
            core.route();
            Some(TakenOver { core, last_run, set_aside })
        };
        catch(work).ok()?
    }

    /// A replica's copy of the last checkpoint, without what cannot be used. To report that is up to the leader.
    pub fn follow(config: Arc<Config>, records: Vec<Record>, now: Timestamp) -> Result<Core, String> {
        let this = Self {
            config,
            records,
            revision: 0,
            latest: Latest::default(),
            inbox: Vec::new(),
            now,
            awaits_sources: false,
            panic: None,
        };
        this.search(|left_out, _| Ok(this.load(left_out)?.0))
    }

    /// Repeats `work` without more and more, until it succeeds.
    fn search<T>(&self, work: impl Fn(&BTreeSet<Suspect>, &Verdicts) -> Result<T, String>) -> Result<T, String> {
        let attempt = |left_out: &BTreeSet<Suspect>, verdicts: &Verdicts| catch(|| work(left_out, verdicts))?;
        let mut verdicts = Verdicts::default();
        if let Some(panic) = &self.panic {
            verdicts.jobs.clone_from(&panic.blamed_jobs);
        } else if let Ok(done) = attempt(&verdicts.suspects, &verdicts) {
            return Ok(done);
        }
        self.set_aside_unreadable(&mut verdicts);
        for searches in 0_u32.. {
            let cause = match attempt(&verdicts.suspects, &verdicts) {
                Ok(done) => return Ok(done),
                Err(cause) => cause,
            };
            let fails_without = |rest: &[Suspect]| {
                attempt(&verdicts.suspects.iter().chain(rest).cloned().collect(), &verdicts).is_err()
            };
            let mut suspects = self.suspects(&verdicts);
            let Some(mut culprit) = last_needed(&suspects, fails_without) else { return Err(cause) };
            if self.job_of(&suspects[culprit]).is_some_and(|job| verdicts.jobs.contains(&job)) {
                // A second event of one job: its stored state may be what no event can get past.
                suspects.sort_by_key(|it| matches!(it, Suspect::Record(index) if self.records[*index].key != ENGINE));
                culprit = last_needed(&suspects, fails_without).unwrap_or(culprit);
            }
            let count = 2_usize.saturating_pow(searches.saturating_sub(EXACT_SEARCHES));
            for suspect in suspects.into_iter().skip(culprit).take(count) {
                self.convict(suspect, &cause, &mut verdicts);
            }
        }
        Err("nothing is left to set aside".into())
    }

    fn set_aside_unreadable(&self, verdicts: &mut Verdicts) {
        let mut scratch = Core::empty(self.config.clone(), self.now);
        let unreadable = catch(|| scratch.absorb_readable(&self.records)).unwrap_or_default();
        let causes: BTreeMap<String, String> = unreadable.into_iter().map(|it| (it.key, it.cause)).collect();
        for (index, record) in self.records.iter().enumerate() {
            if let Some(cause) = causes.get(&record.key) {
                self.convict(Suspect::Record(index), cause, verdicts);
            }
        }
    }

    /// Those that can be read.
    fn inputs(&self) -> impl Iterator<Item = (Place, Input)> {
        let of_row = |(row, it): (usize, &InboxRow)| (0..).map(move |index| (row, index)).zip(it.read().0);
        self.inbox.iter().enumerate().flat_map(of_row)
    }

    /// Those not yet set aside. Of several that panic only together, the last is blamed.
    fn suspects(&self, verdicts: &Verdicts) -> Vec<Suspect> {
        let (engine, others): (Vec<_>, Vec<_>) =
            (0..self.records.len()).partition(|it| self.records[*it].key == ENGINE);
        let mut all: Vec<Suspect> = engine.into_iter().map(Suspect::Record).collect();
        all.push(Suspect::SharedSettings);
        all.extend(self.config.plan.jobs.keys().cloned().map(Suspect::ConfiguredJob));
        all.extend(others.iter().copied().filter(|it| is_job(&self.records[*it])).map(Suspect::JobIdentity));
        all.extend(others.into_iter().map(Suspect::Record));
        for (place, input) in self.inputs() {
            match input.action.events() {
                0 => all.push(Suspect::Input(place)),
                events => all.extend((0..events).map(|event| Suspect::Event(place, event))),
            }
        }
        all.retain(|suspect| !verdicts.suspects.contains(suspect));
        all
    }

    /// An event is given as an input of its own.
    fn input_of(&self, suspect: &Suspect) -> Option<Input> {
        let (Suspect::Input((row, index)) | Suspect::Event((row, index), _)) = *suspect else { return None };
        let mut input = self.inbox[row].read().0.into_iter().nth(index)?;
        if let (Suspect::Event(_, event), Action::Events { events, .. }) = (suspect, &mut input.action) {
            *events = vec![events.get(*event)?.clone()];
        }
        Some(input)
    }

    fn job_of(&self, suspect: &Suspect) -> Option<Name> {
        let Action::Events { events, .. } = self.input_of(suspect)?.action else { return None };
        let Some(Event::Job(event)) = events.first() else { return None };
        Some(event.job.clone())
    }

    fn convict(&self, suspect: Suspect, cause: &str, verdicts: &mut Verdicts) {
        let job = self.job_of(&suspect);
        verdicts.items.push(match &suspect {
            Suspect::SharedSettings => SetAside::new("config", "defaults, patterns and pools", &cause, Vec::new()),
            Suspect::ConfiguredJob(name) => SetAside::new("config", format!("job {name}"), &cause, Vec::new()),
            Suspect::Record(index) | Suspect::JobIdentity(index) => {
                let Record { key, data } = &self.records[*index];
                SetAside::hashed("state", key, &cause, data.clone().unwrap_or_default())
            }
            Suspect::Input((row, _)) | Suspect::Event((row, _), _) => {
                let about = job.as_ref().map(|job| format!(", an event of {job}")).unwrap_or_default();
                let data = Journal::of(self.input_of(&suspect).as_slice()).into_bytes();
                SetAside::hashed("inbox", format!("{}{about}", self.inbox[*row].id), &cause, data)
            }
        });
        verdicts.jobs.extend(job);
        verdicts.suspects.insert(suspect);
    }

    fn config_without(&self, left_out: &BTreeSet<Suspect>) -> Arc<Config> {
        let mut config = self.config.clone();
        for suspect in left_out {
            match suspect {
                Suspect::SharedSettings => {
                    let plan = Arc::make_mut(&mut Arc::make_mut(&mut config).plan);
                    (plan.defaults, plan.patterns, plan.pools) = Default::default();
                }
                Suspect::ConfiguredJob(name) => {
                    Arc::make_mut(&mut Arc::make_mut(&mut config).plan).jobs.remove(name);
                }
                _ => {}
            }
        }
        config
    }

    fn records_without(&self, left_out: &BTreeSet<Suspect>) -> Cow<'_, [Record]> {
        if left_out.is_empty() {
            return Cow::Borrowed(&self.records);
        }
        let mut kept = Vec::new();
        for (index, record) in self.records.iter().enumerate() {
            if left_out.contains(&Suspect::JobIdentity(index)) {
                continue;
            }
            if !left_out.contains(&Suspect::Record(index)) {
                kept.push(record.clone());
            } else if is_job(record) {
                // From an empty record the job begins afresh under its id, and so keeps its history.
                kept.push(Record { key: record.key.clone(), data: Some(Vec::new()) });
            }
        }
        Cow::Owned(kept)
    }

    /// The state as of the last checkpoint, and whether the engine's own record is part of it.
    fn load(&self, left_out: &BTreeSet<Suspect>) -> Result<(Core, bool), String> {
        let records = self.records_without(left_out);
        let is_whole = records.iter().any(|record| record.key == ENGINE);
        let last_alive = self.latest.run_started.unwrap_or(self.now).min(self.now);
        let mut core = Core::empty(self.config_without(left_out), last_alive);
        let mut unreadable = core.absorb_readable(&records);
        if !left_out.is_empty() {
            let emptied: BTreeSet<&String> =
                records.iter().filter(|it| it.data.as_ref().is_some_and(Vec::is_empty)).map(|it| &it.key).collect();
            unreadable.retain(|it| !emptied.contains(&it.key));
        }
        if let Some(first) = unreadable.first() {
            return Err(first.to_string());
        }
        if !is_whole {
            core.engine.continue_after(self.latest.job, self.latest.run, self.latest.alert);
        }
        if !self.records.is_empty() {
            core.start = Some(Start::FromCheckpoint);
        }
        core.engine.resume();
        Ok((core, is_whole))
    }

    /// Works through the inbox. Returns what cannot be read in it.
    fn catch_up(&self, core: &mut Core, left_out: &BTreeSet<Suspect>) -> Vec<SetAside> {
        let mut outage = self.panic.as_ref().and_then(|panic| Some((panic.down_since?, panic.now)));
        let mut unreadable = Vec::new();
        core.awaits_sources = self.awaits_sources;
        core.await_sources();
        for (row, stored) in self.inbox.iter().enumerate() {
            let (inputs, rest) = stored.read();
            unreadable.extend(rest);
            for (index, input) in inputs.into_iter().enumerate() {
                if let Some((from, until)) = outage.take_if(|(from, _)| input.received > *from) {
                    core.was_down(from, until);
                }
                // Time passes even for an input that is left out, which must not take the blame for a deadline.
                core.engine.advance(input.received);
                if let Some(input) = without(input, (row, index), left_out) {
                    core.apply(input);
                }
            }
            core.pending.consumed.push(stored.id);
            core.route();
        }
        if let Some((from, until)) = outage {
            core.was_down(from, until);
        }
        unreadable
    }

    /// Takes the rest of the turn that panicked again.
    fn repeat(&self, panic: &Panic, core: &mut Core) {
        core.start = None;
        core.notice_step_back(self.now);
        core.sources_read.clone_from(&panic.sources_read);
        core.configure(core.config.clone());
        panic.sources_read.iter().for_each(|(source, until)| core.engine.source_read(source, *until));
        if let Some(drained_at) = panic.drained_at {
            core.engine.advance(drained_at);
        }
    }
}

fn is_job(record: &Record) -> bool {
    record.key.starts_with("job/")
}

/// What is left of an input.
fn without(mut input: Input, place: Place, left_out: &BTreeSet<Suspect>) -> Option<Input> {
    if left_out.contains(&Suspect::Input(place)) {
        return None;
    }
    if let Action::Events { events, .. } = &mut input.action
        && !left_out.is_empty()
    {
        let mut indices = 0..;
        events.retain(|_| indices.next().is_some_and(|index| !left_out.contains(&Suspect::Event(place, index))));
        if events.is_empty() {
            return None;
        }
    }
    Some(input)
}

/// The index of the suspect from which on all must be left out for the work not to fail. The search begins at the
/// end, since the latest input is the likeliest.
fn last_needed(suspects: &[Suspect], fails_without: impl Fn(&[Suspect]) -> bool) -> Option<usize> {
    let (mut failing, mut step) = (suspects.len(), 1);
    let mut passing = loop {
        let kept = failing.checked_sub(1)?.saturating_sub(step - 1);
        if !fails_without(&suspects[kept..]) {
            break kept;
        }
        (failing, step) = (kept, step * 4);
    };
    while failing - passing > 1 {
        let middle = passing.midpoint(failing);
        if fails_without(&suspects[middle..]) { failing = middle } else { passing = middle }
    }
    Some(passing)
}
