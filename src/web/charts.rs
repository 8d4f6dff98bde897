//! Geometry for the charts. Across is in percent, so that they fit any width without scaling their text.

use crate::schedule::Zone;
use crate::service::stats::{Bucket, Stats};
use crate::time::{Span, Timestamp};

/// The height of a chart's plot, in pixels.
pub const HEIGHT: f64 = 130.0;

/// A stretch of time laid across the page.
#[derive(Clone, Copy)]
pub struct Axis {
    pub from: Timestamp,
    pub until: Timestamp,
}

pub struct Tick {
    pub at: f64,
    pub label: String,
}

pub struct Shape {
    pub class: String,
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
    pub title: String,
}

pub struct Chart {
    pub across: Vec<Tick>,
    pub down: Vec<Tick>,
    pub boxes: Vec<Shape>,
    pub dots: Vec<Shape>,
    /// Lines right across, each with its class.
    pub levels: Vec<(&'static str, f64)>,
}

fn round(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

impl Axis {
    pub fn x(self, time: Timestamp) -> f64 {
        round(
            (100.0 * (time - self.from).millis() as f64 / (self.until - self.from).millis().max(1) as f64)
                .clamp(0.0, 100.0),
        )
    }

    pub fn span(self, from: Timestamp, until: Timestamp, class: impl ToString, title: String) -> Shape {
        let x = self.x(from).min(99.7);
        Shape { class: class.to_string(), x, y: 0.0, width: round((self.x(until) - x).max(0.3)), height: 0.0, title }
    }

    /// Six at most, at round times in `zone`.
    pub fn ticks(self, zone: &Zone) -> Vec<Tick> {
        let steps = [5, 15, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 43_200, 172_800, 604_800].map(Span::from_secs);
        let step = steps.into_iter().find(|step| *step * 6 >= self.until - self.from).unwrap_or(Span::DAY * 7);
        let format = if step >= Span::DAY {
            "%-d %b"
        } else if step >= Span::MINUTE {
            "%H:%M"
        } else {
            "%H:%M:%S"
        };
        let offset = i64::from(zone.offset_at(self.until)) * 1000;
        let first = self.from + Span::from_millis((-self.from.millis() - offset).rem_euclid(step.millis()));
        let times = std::iter::successors(Some(first), |time| Some(*time + step)).take_while(|time| *time < self.until);
        let label = |time: Timestamp| (time + Span::from_millis(offset)).utc().format(format).to_string();
        times
            .map(|time| Tick { at: self.x(time), label: label(time) })
            .filter(|tick| (3.0..97.0).contains(&tick.at))
            .collect()
    }
}

fn axis(stats: &Stats, now: Timestamp) -> Axis {
    let (first, last) =
        (stats.buckets.first().map_or(now, |it| it.from), stats.buckets.last().map_or(now, |it| it.from));
    Axis { from: first, until: last + Span::from_millis(stats.bucket_ms) }
}

fn y(value: f64, top: f64) -> f64 {
    round(HEIGHT * (1.0 - value / top))
}

/// Expected runs as an outline, with what became of them stacked inside it.
pub fn runs(stats: &Stats, zone: &Zone, now: Timestamp) -> Chart {
    let parts =
        |it: &Bucket| [("success", it.succeeded), ("skipped", it.other), ("failure", it.failed), ("missed", it.missed)];
    let most =
        stats.buckets.iter().map(|it| it.expected.max(parts(it).iter().map(|part| part.1).sum())).max().unwrap_or(0);
    let (axis, top, step) = (axis(stats, now), most.max(1) as f64, Span::from_millis(stats.bucket_ms));
    let mut boxes = Vec::new();
    for (index, bucket) in stats.buckets.iter().enumerate() {
        let Bucket { from, expected, succeeded, failed, missed, other } = *bucket;
        let when = zone.local(from).format(if step < Span::DAY { "%H:%M" } else { "%a %-d %b" });
        let title = format!(
            "{when}: {expected} expected, {succeeded} succeeded, {failed} failed, {missed} missed, {other} other"
        );
        // The first bucket may be cut short.
        let step = stats.buckets.get(index + 1).map_or(step, |next| next.from - from);
        let mut stack = |class, base: i64, count: i64| {
            let shape = axis.span(from + step / 8, from + step - step / 8, class, title.clone());
            let (y, height) = (y((base + count) as f64, top), round(HEIGHT * count as f64 / top).max(2.0));
            boxes.extend((count > 0).then_some(Shape { y, height, ..shape }));
            base + count
        };
        stack("expected", 0, expected);
        parts(bucket).into_iter().fold(0, |base, (class, count)| stack(class, base, count));
    }
    let down = [0.0, top].map(|value| Tick { at: y(value, top), label: value.to_string() }).into();
    Chart { across: axis.ticks(zone), down, boxes, dots: Vec::new(), levels: Vec::new() }
}

pub fn durations(stats: &Stats, levels: [(&'static str, Option<i64>); 2], zone: &Zone, now: Timestamp) -> Chart {
    let most =
        stats.durations.iter().map(|it| it.duration_ms).chain(levels.iter().filter_map(|it| it.1)).max().unwrap_or(0);
    let unit = [3_600_000, 60_000, 1000].into_iter().find(|unit| most >= *unit).unwrap_or(1);
    let mut tops = [1, 2, 4, 6, 10, 20, 30, 40, 60, 100, 200, 400, 600, 1000].map(|count| count * unit).into_iter();
    let (axis, top) = (axis(stats, now), tops.find(|top| *top > most).unwrap_or(most) as f64);
    let dots = stats.durations.iter().filter(|point| point.at >= axis.from).map(|point| {
        let title =
            format!("{}: {}", zone.local(point.at).format("%-d %b %H:%M"), Span::from_millis(point.duration_ms));
        let class = if point.slow { "slow" } else { point.status.into() };
        let size = if stats.durations.len() > 200 && class == "success" { 1.5 } else { 3.0 };
        Shape { y: y(point.duration_ms as f64, top), width: size, ..axis.span(point.at, point.at, class, title) }
    });
    let label = |value: f64| if value > 0.0 { Span::from_millis(value as i64).to_string() } else { "0".into() };
    Chart {
        across: axis.ticks(zone),
        down: [0.0, top / 2.0, top].map(|value| Tick { at: y(value, top), label: label(value) }).into(),
        boxes: Vec::new(),
        dots: dots.collect(),
        levels: levels.into_iter().filter_map(|(class, level)| Some((class, y(level? as f64, top)))).collect(),
    }
}

/// The points of a line in a box of 76 by 20.
pub fn sparkline(millis: &[i64]) -> String {
    let top = millis.iter().copied().max().unwrap_or(0).max(1) as f64;
    let point = |(index, value): (usize, &i64)| {
        format!("{},{:.0} ", 76 - 4 * (millis.len() - 1 - index), 19.0 - 17.0 * *value as f64 / top)
    };
    millis.iter().enumerate().map(point).collect()
}
