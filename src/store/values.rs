//! Values as both databases take them.

use sqlx::AnyConnection;

pub fn is_sqlite(connection: &AnyConnection) -> bool {
    connection.backend_name() == "SQLite"
}

/// SQLite lets a column hold any type, and a row that holds another must not fail the whole query.
pub fn data_column(connection: &AnyConnection) -> &'static str {
    if is_sqlite(connection) { "CAST(data AS BLOB)" } else { "data" }
}

pub fn bounded(id: u64) -> i64 {
    id.try_into().unwrap_or(i64::MAX)
}

/// PostgreSQL takes no NUL in text.
pub fn text(text: &str) -> String {
    if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text.to_owned() }
}

/// For a column with an index.
pub fn name(name: &str) -> String {
    crate::model::text::clip(&text(name), super::keys::INDEXED_BYTES)
}

pub fn json(value: &impl serde::Serialize) -> String {
    // Plain structs whose keys are text: there is nothing that could fail.
    serde_json::to_string(value).unwrap_or_default()
}

pub fn encode(value: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(128);
    encode_into(&mut bytes, value);
    bytes
}

pub fn encode_into(bytes: &mut Vec<u8>, value: &impl serde::Serialize) {
    // Plain structs into memory: there is nothing that could fail.
    let _ = rmp_serde::encode::write(bytes, value);
}
