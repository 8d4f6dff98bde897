//! Tables for a terminal.

use comfy_table::{Table, presets};

use super::next::wall_time;
use crate::model::text::{excerpt, gist, printable};
use crate::schedule::Zone;
use crate::time::Span;
use crate::views::RunView;

pub const RUN_HEADER: [&str; 5] = ["STARTED", "STATUS", "TOOK", "HOST", "DETAILS"];

pub fn table<'a>(
    header: impl IntoIterator<Item = &'a str>,
    rows: impl Iterator<Item = impl IntoIterator<Item = String>>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header.into_iter().collect::<Vec<_>>());
    table.add_rows(rows.map(|row| row.into_iter().map(|cell| printable(&cell)).collect::<Vec<_>>()));
    table.trim_fmt()
}

pub fn span_cell(millis: Option<i64>) -> String {
    millis.map_or("-".into(), |millis| Span::from_millis(millis).to_string())
}

pub fn run_cells(run: &RunView, zone: &Zone) -> [String; 5] {
    let exit = run.exit_code.filter(|code| *code != 0).map(|code| format!("exit {code}"));
    let counts = run.counts.iter().map(|(name, count)| format!("{name}={count}"));
    let details: Vec<String> =
        exit.into_iter().chain(counts).chain(run.message.as_deref().map(|it| gist(&excerpt(it)))).collect();
    let host = run.host.as_deref().unwrap_or("-").into();
    [wall_time(zone, run.started_at), run.status.to_string(), span_cell(run.duration_ms), host, details.join(", ")]
}
