//! How the pages write times, durations and alerts.

use askama::filters::Safe;

use super::context::PageContext;
use crate::model::diagnosis::clock_face;
use crate::schedule::Zone;
use crate::service::alerts::ExplainedAlert;
use crate::time::{Span, Timestamp};
use crate::views::segment;

impl ExplainedAlert {
    pub fn tone(&self) -> String {
        if self.view.resolved_at.is_some() { self.view.outcome().into() } else { self.view.severity.to_string() }
    }

    pub fn times(&self) -> [(&'static str, Option<Timestamp>); 6] {
        let view = &self.view;
        [
            ("Opened", Some(view.started_at)),
            ("Due", view.due_at),
            ("Last success", view.last_success_at),
            ("Acknowledged", view.acknowledged_at),
            ("Silenced until", view.silenced_until),
            (if view.retired { "Retired" } else { "Resolved" }, view.resolved_at),
        ]
    }

    /// The fields of a silence that covers this alert alone.
    pub fn matcher(&self) -> Vec<(&'static str, String)> {
        let view = &self.view;
        let names = [("job", &view.job), ("host", &view.host), ("pool", &view.pool), ("source", &view.source)];
        names
            .into_iter()
            .filter_map(|(key, name)| Some((key, name.as_ref()?.to_string())))
            .chain([("kind", view.kind.to_string())])
            .collect()
    }
}

pub fn millis(millis: &i64) -> Span {
    Span::from_millis(*millis)
}

impl PageContext {
    pub fn job(&self, name: &str) -> String {
        format!("{}jobs/{}", self.root, segment(name))
    }

    /// In `zone`, with the date unless it is today. The script adds the reader's own time.
    pub fn time(&self, time: &Timestamp, zone: &Zone) -> Safe<String> {
        let local = zone.local(*time);
        let date =
            if zone.day(*time) == zone.day(self.now) { String::new() } else { local.format("%-d %b ").to_string() };
        Safe(format!(
            r#"<time datetime="{time}" data-offset="{}">{date}{}</time>"#,
            zone.offset_at(*time) / 60,
            clock_face(local)
        ))
    }

    /// `3 min ago` or `in 2 h`.
    pub fn relative(&self, time: &Timestamp) -> String {
        let distance = (*time - self.now).abs().max(Span::SECOND);
        let unit =
            [Span::DAY, Span::HOUR, Span::MINUTE].into_iter().find(|unit| distance >= *unit).unwrap_or(Span::SECOND);
        let rounded = unit * ((distance + unit / 2).millis() / unit.millis());
        if *time > self.now { format!("in {rounded}") } else { format!("{rounded} ago") }
    }
}
