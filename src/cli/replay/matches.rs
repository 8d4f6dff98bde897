//! Which lines of a log matched and the runs they became, for working out patterns.

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::cli::table::{RUN_HEADER, run_cells, table};
use crate::model::text::counted;
use crate::model::{Event, Name, Phase, Run};
use crate::schedule::Zone;

pub const SHOWN: usize = 200;

#[derive(Default)]
pub struct Matches {
    rows: Vec<[String; 5]>,
    count: usize,
}

impl Matches {
    pub fn note(&mut self, file: &str, line: usize, event: &Result<Event, String>) {
        let Ok(event) = event else { return };
        self.count += 1;
        if self.rows.len() >= SHOWN {
            return;
        }
        let (name, meaning, run) = match event {
            Event::Pool(sample) => (&sample.pool, "pool sample", None),
            Event::Job(event) => {
                let meaning = match event.phase {
                    Phase::Start | Phase::OnlyStart => "start",
                    Phase::End(status) => status.into(),
                    Phase::Progress => "progress",
                    Phase::Error => "logged error",
                    Phase::Register => "register",
                };
                (&event.job, meaning, event.run_id.as_deref())
            }
        };
        let time = event.at().map(|at| at.to_string()).unwrap_or_default();
        self.rows.push([
            format!("{file}:{line}"),
            time,
            meaning.into(),
            name.to_string(),
            run.unwrap_or_default().into(),
        ]);
    }

    pub fn write(
        &self,
        lines: usize,
        runs: impl Iterator<Item = (Name, Run)>,
        zone: &Zone,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let first = if self.count > SHOWN { format!(" The first {SHOWN}:") } else { String::new() };
        writeln!(out, "{} of {} matched.{first}\n", self.count, counted(lines, "line"))?;
        writeln!(out, "{}\n", table(["LINE", "TIME", "MEANS", "JOB", "RUN"], self.rows.iter().cloned()))?;
        let runs: BTreeMap<u64, (Name, Run)> = runs.map(|(job, run)| (run.id, (job, run))).collect();
        let rows = runs
            .into_values()
            .take(SHOWN)
            .map(|(job, run)| [job.to_string()].into_iter().chain(run_cells(&run.into(), zone)));
        writeln!(out, "The runs they became, in {zone}:\n\n{}\n", table(["JOB"].into_iter().chain(RUN_HEADER), rows))
    }
}
