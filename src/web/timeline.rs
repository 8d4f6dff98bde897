//! `/timeline`: a lane for each pool or host, where a wait lines up with the run that caused it.

use askama::Template;
use axum::extract::State;

use super::charts::{Axis, Shape, Tick};
use super::context::{Page, PageContext};
use crate::api::Params;
use crate::model::Status;
use crate::monitor::Monitor;
use crate::service::Caller;
use crate::service::timeline::{self, Bar, Timeline, TimelineQuery};
use crate::time::Span;
use crate::views::segment;

const SPANS: [Span; 5] = [Span::from_mins(5), Span::from_mins(30), Span::from_mins(180), Span::DAY, Span::from_days(7)];
/// A shorter wait is ordinary jitter.
const NOTICEABLE: Span = Span::from_secs(3);

#[derive(Template)]
#[template(path = "web/timeline.html")]
struct TimelinePage<'a> {
    context: &'a PageContext,
    query: TimelineQuery,
    span: Span,
    timeline: Timeline,
    axis: Axis,
    ticks: Vec<Tick>,
}

impl TimelinePage<'_> {
    /// Each run, after its wait for a start.
    fn shapes(&self, bars: &[Bar]) -> Vec<Shape> {
        let (now, clock) = (self.context.now, |time| self.context.zone.local(time).format("%H:%M:%S"));
        let mut shapes = Vec::new();
        for bar in bars {
            let began = bar.started_at.unwrap_or(now);
            if let Some(due) = bar.scheduled_at.filter(|due| began - *due >= NOTICEABLE) {
                shapes.push(self.axis.span(
                    due,
                    began,
                    "waiting",
                    format!("due at {}, waited {}", clock(due), began - due),
                ));
            }
            if let Some(status) = bar.status {
                let (ended, class) = (
                    bar.ended_at.unwrap_or(now),
                    if bar.slow && status == Status::Success { "slow" } else { status.into() },
                );
                shapes.push(self.axis.span(
                    began,
                    ended,
                    class,
                    format!("{}: {class}, {}", clock(began), ended - began),
                ));
            }
        }
        shapes
    }
}

pub async fn page(
    monitor: State<Monitor>,
    caller: Caller,
    context: PageContext,
    Params(query): Params<TimelineQuery>,
) -> Page {
    let (span, timeline) = (query.span.unwrap_or(SPANS[1]), timeline::get(&monitor, &caller, &query).await?);
    let axis = Axis { from: timeline.from, until: timeline.until };
    context.show(TimelinePage { context: &context, query, span, timeline, axis, ticks: axis.ticks(&context.zone) })
}
