//! `/metrics`. Nothing is held between scrapes: a collector makes each family from a copy of the figures.

mod copies;
mod families;
mod figures;

use std::sync::Arc;

pub use families::FAMILIES;
use figures::{Figures, JobFigures};
use prometheus::TextEncoder;
use prometheus::core::{Collector, Desc};
use prometheus::proto::{Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType, Quantile, Summary};

use crate::monitor::Monitor;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

const AT_ONCE: usize = 500;

pub struct Family {
    pub name: &'static str,
    pub kind: MetricType,
    pub labels: &'static [&'static str],
    pub help: &'static str,
    fill: fn(&Figures, &mut Series),
}

/// The series of one family, as they are added.
struct Series<'a> {
    family: &'static Family,
    /// The jobs to add them for.
    jobs: &'a [JobFigures],
    /// Where this part of a long family begins.
    first: usize,
    metrics: Vec<Metric>,
}

fn part<T>(all: &[T], first: usize) -> &[T] {
    all.get(first..).unwrap_or_default().chunks(AT_ONCE).next().unwrap_or_default()
}

impl Series<'_> {
    fn part_of<'t, T>(&self, all: &'t [T]) -> &'t [T] {
        part(all, self.first)
    }

    /// An empty label is left out, which to Prometheus is the same.
    fn labelled(&mut self, values: &[&str]) -> &mut Metric {
        let pairs =
            self.family.labels.iter().zip(values).filter(|(_, value)| !value.is_empty()).map(|(name, value)| {
                let mut pair = LabelPair::default();
                pair.set_name((*name).to_owned());
                pair.set_value((*value).to_owned());
                pair
            });
        let index = self.metrics.len();
        self.metrics.push(Metric::from_label(pairs.collect()));
        &mut self.metrics[index]
    }

    /// Adds nothing if the value is unknown.
    fn add(&mut self, labels: &[&str], value: impl Into<Option<f64>>) {
        let Some(value) = value.into() else { return };
        if self.family.kind == MetricType::COUNTER {
            let mut counter = Counter::default();
            counter.set_value(value);
            self.labelled(labels).set_counter(counter);
        } else {
            let mut gauge = Gauge::default();
            gauge.set_value(value);
            self.labelled(labels).set_gauge(gauge);
        }
    }

    fn add_summary(&mut self, labels: &[&str], count: u64, sum: f64, quantiles: impl Iterator<Item = (f64, f64)>) {
        let quantiles = quantiles.map(|(rank, value)| {
            let mut quantile = Quantile::default();
            quantile.set_quantile(rank);
            quantile.set_value(value);
            quantile
        });
        let mut summary = Summary::default();
        summary.set_sample_count(count);
        summary.set_sample_sum(sum);
        summary.set_quantile(quantiles.collect());
        self.labelled(labels).set_summary(summary);
    }
}

/// One for each family and each few of its series, so that few series are in memory at a time.
struct FamilyCollector {
    family: &'static Family,
    figures: Arc<Figures>,
    first: usize,
}

impl Collector for FamilyCollector {
    fn desc(&self) -> Vec<&Desc> {
        Vec::new()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let jobs = part(&self.figures.jobs, self.first);
        let mut series =
            Series { family: self.family, jobs, first: self.first, metrics: Vec::with_capacity(jobs.len()) };
        (self.family.fill)(&self.figures, &mut series);
        if series.metrics.is_empty() {
            return Vec::new();
        }
        let mut family = MetricFamily::default();
        family.set_name(self.family.name.to_owned());
        family.set_help(self.family.help.to_owned());
        family.set_field_type(self.family.kind);
        family.set_metric(series.metrics);
        vec![family]
    }
}

/// The text of a scrape, a family at a time.
pub async fn scrape(monitor: &Monitor) -> impl Iterator<Item = prometheus::Result<String>> + use<> {
    let (copy, lengths) = {
        let (copy, all) = copies::take(monitor).await;
        (
            copy,
            [
                ("job_name", all.jobs.len()),
                ("kind", all.alerts.len()),
                ("host", all.hosts.len()),
                ("pool", all.pools.len()),
            ],
        )
    };
    FAMILIES.iter().flat_map(move |family| {
        let (copy, mut has_heading) = (copy.clone(), false);
        let length =
            lengths.iter().find(|(label, _)| family.labels.first() == Some(label)).map_or(1, |(_, length)| *length);
        (0..length).step_by(AT_ONCE).map(move |first| {
            let figures = copy.lock().clone().ok_or(prometheus::Error::Msg("the scrape was read too slowly".into()))?;
            let mut text = String::with_capacity(AT_ONCE * 100);
            TextEncoder.encode_utf8(&FamilyCollector { family, figures, first }.collect(), &mut text)?;
            if has_heading {
                text.drain(..text.split_inclusive('\n').take(2).map(str::len).sum::<usize>());
            }
            has_heading |= !text.is_empty();
            Ok(text)
        })
    })
}
