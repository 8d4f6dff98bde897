//! What a sender gives: events, an inventory, a ping's query, and text to mask.

#![no_main]

use tickwatch::sources::inventory::{SentInventory, SentJob};
use tickwatch::sources::{events, ping};
use tickwatch::time::Timestamp;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    events::read_body(body, Timestamp::from_secs(1_830_000_000), drop);
    for job in SentInventory::parse(body).into_iter().flat_map(|inventory| inventory.jobs) {
        drop(SentJob::read(job));
    }
    let text = String::from_utf8_lossy(body);
    drop(ping::event("a", ping::Signal::SUCCESS, &text, body));
    drop(tickwatch::mask::secrets(&text));
});
