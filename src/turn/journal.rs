//! Inputs as the inbox holds them.
//!
//! Each is a version byte, its length in four bytes, and MessagePack with fields by position, so one that cannot be
//! read spoils no other in its row. A new field goes last, with `#[serde(default)]`. Any other change to an input needs
//! a new version.

use super::set_aside::SetAside;
use crate::model::Input;

const VERSION: u8 = 1;
const HEADER: usize = 5;

#[derive(Clone, Default)]
pub struct Journal(Vec<u8>);

#[derive(Clone)]
pub struct InboxRow {
    pub id: i64,
    pub journal: Journal,
}

impl Journal {
    pub fn of(inputs: &[Input]) -> Self {
        let mut bytes = Vec::with_capacity(128);
        for input in inputs {
            let start = bytes.len();
            bytes.extend([VERSION, 0, 0, 0, 0]);
            // Plain structs into memory: there is nothing that could fail.
            let _ = rmp_serde::encode::write(&mut bytes, input);
            let length = (bytes.len() - start - HEADER) as u32;
            bytes[start + 1..start + HEADER].copy_from_slice(&length.to_be_bytes());
        }
        Self(bytes)
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    pub fn append(&mut self, more: Self) {
        if self.0.is_empty() { *self = more } else { self.0.extend(more.0) }
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// From a header that makes no sense, all the rest is one frame.
    fn frames(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            let length = match *rest {
                [] => return None,
                [_, a, b, c, d, ..] => HEADER + u32::from_be_bytes([a, b, c, d]) as usize,
                _ => rest.len(),
            };
            let length = if length == HEADER { rest.len() } else { length.min(rest.len()) };
            rest.split_off(..length)
        })
    }
}

impl InboxRow {
    /// Its inputs, and those that cannot be read.
    pub fn read(&self) -> (Vec<Input>, Vec<SetAside>) {
        let (mut inputs, mut unreadable) = (Vec::new(), Vec::new());
        for frame in self.journal.frames() {
            match decode(frame) {
                Ok(input) => inputs.push(input),
                Err(cause) => unreadable.push(SetAside::hashed("inbox", self.id, &cause, frame.to_vec())),
            }
        }
        (inputs, unreadable)
    }
}

fn decode(frame: &[u8]) -> Result<Input, String> {
    match frame {
        [VERSION, _, _, _, _, bytes @ ..] => rmp_serde::from_slice(bytes).map_err(|cause| cause.to_string()),
        [VERSION, ..] | [] => Err("it is cut short".into()),
        [version, ..] => Err(format!("it has version {version}, and this tickwatch reads version {VERSION}")),
    }
}
