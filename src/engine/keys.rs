//! How the engine's parts refer to each other's things.

use crate::model::Name;

/// A job's place in the table. It is reused, and never stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobKey(pub usize);

/// A pool and a host: each replica has threads of its own.
pub type PoolKey = (Name, Option<Name>);

/// An application and one of its instances.
pub type InstanceKey = (Name, Name);
