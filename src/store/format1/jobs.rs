//! Gives each job its id. Format 1 knew a job in its history only by a hash of its name.

use foldhash::HashMap;
use sqlx::AnyConnection;

use super::convert::by_name;
use super::snapshot::Snapshot;
use crate::model::{Job, JobId, Name, Plan, Registration};
use crate::store::Result;
use crate::store::staged::Changes;
use crate::time::Timestamp;

/// A job that was removed left its runs, and not its name. The hash follows this.
const NAMELESS: &str = "removed-";

pub struct KnownJob {
    pub id: JobId,
    pub job: Job,
    /// It has history and no state.
    pub is_removed: bool,
}

pub struct Jobs<'a> {
    plan: &'a Plan,
    by_hash: HashMap<i64, KnownJob>,
    /// When those that were removed count as having retired.
    retired_at: Timestamp,
    unwritten: Changes,
}

pub fn hash(name: &str) -> i64 {
    xxhash_rust::xxh3::xxh3_64(name.as_bytes()).cast_signed()
}

impl<'a> Jobs<'a> {
    /// Those that an earlier try has numbered keep their ids.
    pub async fn load(db: &mut AnyConnection, snapshot: &Snapshot, plan: &'a Plan) -> Result<Self> {
        let mut jobs =
            Self { plan, by_hash: HashMap::default(), retired_at: snapshot.time(), unwritten: Changes::default() };
        for (name, state) in &snapshot.jobs {
            let registered = state.as_ref().and_then(|state| state.registered.as_ref());
            let settings = registered.and_then(|(_, settings)| by_name::<Registration>(settings).ok());
            jobs.add(hash(name), name.clone(), settings, false);
        }
        let select = sqlx::query_scalar("SELECT name FROM jobs WHERE id > $1 ORDER BY id");
        let removed: Vec<String> = select.bind(snapshot.jobs.len() as i64).fetch_all(&mut *db).await?;
        for name in removed {
            let nameless = name.strip_prefix(NAMELESS).filter(|digits| digits.len() == 16);
            let known_by = nameless.and_then(|digits| u64::from_str_radix(digits, 16).ok());
            jobs.add(known_by.map_or_else(|| hash(&name), u64::cast_signed), name.into(), None, true);
        }
        jobs.write(db).await?;
        Ok(jobs)
    }

    fn add(&mut self, hash: i64, name: Name, registered: Option<Registration>, is_removed: bool) {
        let id = JobId(self.by_hash.len() as u64 + 1);
        self.unwritten.jobs.insert(id, (name.clone(), is_removed.then_some(self.retired_at)));
        let job = self.plan.job(&name, registered.as_ref().map(|settings| &*settings.0));
        let job = job.unwrap_or_else(|_| Job::bare(name, self.plan.zone.clone()));
        self.by_hash.insert(hash, KnownJob { id, job, is_removed });
    }

    pub fn get(&self, name: &str) -> Option<&KnownJob> {
        self.by_hash.get(&hash(name))
    }

    pub fn id(&self, name: Option<&Name>) -> Option<JobId> {
        Some(self.get(name?)?.id)
    }

    /// Adds it as a removed job if it is not known.
    pub fn named(&mut self, name: &Name) -> &KnownJob {
        if self.get(name).is_none() {
            self.add(hash(name), name.clone(), None, true);
        }
        &self.by_hash[&hash(name)]
    }

    /// Adds it as a removed job if it is not known.
    pub fn hashed(&mut self, wanted: i64) -> &KnownJob {
        if !self.by_hash.contains_key(&wanted) {
            let declared = self.plan.jobs.keys().find(|name| hash(name) == wanted).cloned();
            self.add(wanted, declared.unwrap_or_else(|| format!("{NAMELESS}{wanted:016x}").into()), None, true);
        }
        &self.by_hash[&wanted]
    }

    pub fn iter(&self) -> impl Iterator<Item = &KnownJob> {
        self.by_hash.values()
    }

    /// Stores those that have been added, in the transaction that first uses their ids.
    pub async fn write(&mut self, db: &mut AnyConnection) -> Result<()> {
        std::mem::take(&mut self.unwritten).write(db).await.map(drop)
    }
}
