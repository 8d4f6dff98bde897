//! Stores a record under any key. PostgreSQL takes no NUL in a name, and indexes none of over 2,704 bytes, and one
//! record that it refused would fail every checkpoint for ever.

use crate::engine::Record;

pub const INDEXED_BYTES: usize = 2000;
const HASHED: &str = "hashed/";

pub fn is_fit(key: &str) -> bool {
    key.len() <= INDEXED_BYTES && !key.contains('\0')
}

/// Named by a hash of its key, with the key and its length before its data.
pub fn wrap(Record { key, data }: Record) -> Record {
    let data = data.map(|data| [&(key.len() as u32).to_le_bytes(), key.as_bytes(), &data].concat());
    Record { key: format!("{HASHED}{:032x}", xxhash_rust::xxh3::xxh3_128(key.as_bytes())), data }
}

/// None if it is gone, or damaged.
pub fn unwrap(record: &Record) -> Option<Record> {
    let (length, rest) = record.data.as_ref()?.split_first_chunk()?;
    let (key, data) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    Some(Record { key: str::from_utf8(key).ok()?.into(), data: Some(data.into()) })
}

/// Among the records that were read, this is one whose own key is lost.
pub fn is_wrapped(record: &Record) -> bool {
    record.key.starts_with(HASHED)
}
