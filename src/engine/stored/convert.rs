//! Copies between a working type and its stored one, field by field.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use crate::model::{Finding, JobId, Name, Registration, Severity, Shard, Status};
use crate::schedule::Zone;
use crate::time::{Span, Timestamp};

pub trait Convert<T> {
    fn convert(&self) -> T;
}

pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares a stored type with some of a working type's fields. The others are worked out, or start afresh.
macro_rules! stored {
    ($($(#[$doc:meta])* $name:ident of $working:path { $($field:ident: $type:ty,)+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default)]
        pub struct $name {
            $(#[serde(skip_serializing_if = "super::convert::is_default")] pub $field: $type,)+
        }

        impl Convert<$name> for $working {
            fn convert(&self) -> $name {
                $name { $($field: self.$field.convert(),)+ }
            }
        }

        impl Convert<$working> for $name {
            #[allow(clippy::needless_update, reason = "some types store every field")]
            fn convert(&self) -> $working {
                $working { $($field: self.$field.convert(),)+ ..Default::default() }
            }
        }
    )+};
}
pub(super) use stored;

macro_rules! stored_as_they_are {
    ($($type:ty),+) => {$(
        impl Convert<$type> for $type {
            fn convert(&self) -> Self {
                self.clone()
            }
        }
    )+};
}

stored_as_they_are!(
    bool,
    u8,
    u16,
    u32,
    u64,
    i32,
    f32,
    [u64; 6],
    String,
    Box<str>,
    Name,
    Timestamp,
    Span,
    Zone,
    JobId,
    Shard,
    Status
);
stored_as_they_are!(Severity, Finding, Registration, BTreeSet<Name>);

impl<A: Convert<B>, B> Convert<Option<B>> for Option<A> {
    fn convert(&self) -> Option<B> {
        self.as_ref().map(A::convert)
    }
}

impl<A: Convert<B>, B> Convert<Box<B>> for Box<A> {
    fn convert(&self) -> Box<B> {
        Box::new(A::convert(self))
    }
}

impl<A: Convert<B>, B> Convert<Vec<B>> for Vec<A> {
    fn convert(&self) -> Vec<B> {
        self.iter().map(A::convert).collect()
    }
}

impl<A: Convert<B>, B> Convert<VecDeque<B>> for VecDeque<A> {
    fn convert(&self) -> VecDeque<B> {
        self.iter().map(A::convert).collect()
    }
}

impl<V: Clone> Convert<Self> for BTreeMap<Name, V> {
    fn convert(&self) -> Self {
        self.clone()
    }
}

impl<A: Convert<X>, B: Convert<Y>, X, Y> Convert<(X, Y)> for (A, B) {
    fn convert(&self) -> (X, Y) {
        (self.0.convert(), self.1.convert())
    }
}

impl<A: Clone, B: Clone, C: Clone> Convert<Self> for (A, B, C) {
    fn convert(&self) -> Self {
        self.clone()
    }
}
