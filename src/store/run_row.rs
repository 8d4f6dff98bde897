//! A closed run on its way to the database.

use crate::model::{Counted, JobId, Run};

pub struct RunRow {
    pub job: JobId,
    pub run: Run,
    pub counted: Counted,
    pub replaces: Option<Counted>,
}
