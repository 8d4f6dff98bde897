//! The kinds of alert. Each has one file, with its evidence and its words, and one line in the list below.

mod evidence;

// Not declared by the macro, where rustfmt would not find them.
mod bad_result;
mod clock_skew;
mod delivery_failing;
mod duplicate;
mod failing;
mod host_silent;
mod jobs_vanished;
mod missed;
mod monitor_fault;
mod monitor_gap;
mod overlap;
mod pool_saturated;
mod shard_missing;
mod shard_skew;
mod slow;
mod slowing;
mod source_down;
mod store_down;
mod stuck;
mod upstream_failed;
mod wrong_schedule;

use std::ops::{Deref, DerefMut};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::diagnosis::Language;
pub use evidence::{Evidence, Phrases, Severity};

macro_rules! kinds {
    ($($kind:ident in $file:ident: $($evidence:ident),+;)+) => {
        $(pub use $file::*;)+

        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[derive(strum::Display, strum::IntoStaticStr, strum::EnumString, strum::VariantArray)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum Kind {
            $($kind,)+
        }

        impl Kind {
            pub fn phrases(self, language: Language) -> Phrases {
                match self {
                    $(Self::$kind => language.pick($file::ENGLISH, $file::CHINESE),)+
                }
            }
        }

        /// The evidence behind an alert of any kind. It has the methods of [`Evidence`].
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Finding {
            $($($evidence($evidence),)+)+
        }

        impl Finding {
            pub fn kind(&self) -> Kind {
                match self {
                    $($(Self::$evidence(_) => Kind::$kind,)+)+
                }
            }
        }

        impl Deref for Finding {
            type Target = dyn Evidence;

            fn deref(&self) -> &Self::Target {
                match self {
                    $($(Self::$evidence(evidence) => evidence,)+)+
                }
            }
        }

        impl DerefMut for Finding {
            fn deref_mut(&mut self) -> &mut Self::Target {
                match self {
                    $($(Self::$evidence(evidence) => evidence,)+)+
                }
            }
        }

        $($(impl From<$evidence> for Finding {
            fn from(evidence: $evidence) -> Self {
                Self::$evidence(evidence)
            }
        })+)+
    };
}

// The kind, its file, and the types of its evidence. Messages list kinds in this order.
kinds! {
    Missed in missed: Missed;
    Slow in slow: Slow;
    Failing in failing: Failing, Halted;
    ClockSkew in clock_skew: ClockSkew;
    PoolSaturated in pool_saturated: PoolFull, PoolRejecting;
    Stuck in stuck: Stuck;
    Overlap in overlap: Overlap;
    Duplicate in duplicate: Duplicate;
    ShardMissing in shard_missing: ShardMissing;
    ShardSkew in shard_skew: ShardSkew;
    WrongSchedule in wrong_schedule: WrongZone, WrongDialect, TooOften;
    Slowing in slowing: Slowing;
    BadResult in bad_result: BadResult;
    UpstreamFailed in upstream_failed: UpstreamFailed;
    HostSilent in host_silent: HostSilent, ApplicationSilent;
    SourceDown in source_down: SourceDown;
    MonitorGap in monitor_gap: MonitorGap;
    DeliveryFailing in delivery_failing: DeliveryFailing;
    StoreDown in store_down: StoreDown;
    JobsVanished in jobs_vanished: JobsVanished;
    MonitorFault in monitor_fault: SetAside, WorkerDying, ConfigUnreadable, Crowded;
}
