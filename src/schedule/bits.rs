//! Sets of numbers below 64, held as the bits of an integer.

/// The set of one value, or the empty set if it does not fit.
pub fn one(value: u32) -> u64 {
    1u64.checked_shl(value).unwrap_or(0)
}

pub fn of(values: impl IntoIterator<Item = u32>) -> u64 {
    values.into_iter().fold(0, |set, value| set | one(value))
}

pub fn has(set: impl Into<u64>, value: u32) -> bool {
    set.into() & one(value) != 0
}

/// The smallest member that is at least `from`.
pub fn first_from(set: impl Into<u64>, from: u32) -> Option<u32> {
    let rest = set.into().checked_shr(from)?;
    (rest != 0).then(|| from + rest.trailing_zeros())
}

/// The members, in rising order.
pub fn members(set: impl Into<u64>) -> impl Iterator<Item = u32> {
    let mut rest = set.into();
    std::iter::from_fn(move || {
        let member = first_from(rest, 0)?;
        rest &= rest - 1;
        Some(member)
    })
}
