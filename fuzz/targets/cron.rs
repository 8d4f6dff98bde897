//! An expression in every dialect. Its fire times must move forward.

#![no_main]

use strum::VariantArray;
use tickwatch::schedule::{Cron, Dialect};
use tickwatch::time::Timestamp;

libfuzzer_sys::fuzz_target!(|expression: &str| {
    // Ten minutes before this zone skips its midnight.
    let (at, zone): (Timestamp, _) = ("2027-09-05T03:50:00Z".parse().unwrap(), "America/Santiago");
    for dialect in Dialect::VARIANTS.iter().copied().map(Some).chain([None]) {
        match Cron::parse(expression, dialect, zone.parse().unwrap()) {
            Ok(cron) => {
                assert!(cron.next_after(at).is_none_or(|next| next > at) && cron.latest_by(at) <= Some(at));
                drop((cron.describe(), cron.warnings(at)));
            }
            Err(error) => drop(error.explained()),
        }
    }
});
