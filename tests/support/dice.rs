//! Randomness that repeats.

/// A small seeded generator, so that a failure names the seed that repeats it.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: i64) -> i64 {
        self.0 = xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes());
        (self.0 % limit.unsigned_abs()).cast_signed()
    }

    pub fn one_in(&mut self, odds: i64) -> bool {
        self.below(odds) == 0
    }
}
