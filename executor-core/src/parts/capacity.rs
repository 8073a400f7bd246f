//! How many tasks a queue may hold, and how that is written.

use std::fmt;
use std::str::FromStr;

/// How many tasks a queue may hold. In text and files it is a number or `unbounded`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Capacity {
    /// At most this many. Zero marks a hand-off.
    Bounded(usize),
    /// As many as memory holds.
    Unbounded,
}

impl Capacity {
    const EXPECTED: &str = "a number of tasks or \"unbounded\"";

    /// The bound, with `usize::MAX` for none.
    #[inline]
    pub fn limit(self) -> usize {
        match self {
            Self::Bounded(limit) => limit,
            Self::Unbounded => usize::MAX,
        }
    }

    /// The most slots that a queue should allocate up front. They take 1 GiB.
    pub const MAX_PREALLOCATED: usize = 1 << 24;

    /// The slots that a queue allocates up front for this capacity, or `None` if it is unbounded.
    pub fn preallocated(self) -> Result<Option<usize>, CapacityError> {
        let limit = Self::MAX_PREALLOCATED;
        match self {
            Self::Bounded(0) => Err(CapacityError::Zero),
            Self::Bounded(slots) if slots > limit => Err(CapacityError::TooLarge { limit }),
            Self::Bounded(slots) => Ok(Some(slots)),
            Self::Unbounded => Ok(None),
        }
    }
}

/// `usize::MAX` is unbounded, since no queue can reach it.
impl From<usize> for Capacity {
    #[inline]
    fn from(limit: usize) -> Self {
        match limit {
            usize::MAX => Self::Unbounded,
            limit => Self::Bounded(limit),
        }
    }
}

impl fmt::Display for Capacity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bounded(limit) => limit.fmt(f),
            Self::Unbounded => f.pad("unbounded"),
        }
    }
}

impl FromStr for Capacity {
    type Err = ParseSettingError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse::<usize>() {
            Ok(limit) => Ok(limit.into()),
            Err(_) if text == "unbounded" => Ok(Self::Unbounded),
            Err(_) => Err(ParseSettingError {
                expected: Self::EXPECTED,
                found: text.to_owned(),
            }),
        }
    }
}

/// A capacity that a queue cannot have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CapacityError {
    /// The queue stores tasks, so it needs a slot for one.
    #[error("a capacity of 0 holds no task; use the synchronous queue for a direct hand-off")]
    Zero,
    /// The queue allocates all of its slots up front, and these are too many.
    #[error("this queue holds at most {limit} tasks; use the linked queue for more")]
    TooLarge {
        /// The largest capacity that it takes.
        limit: usize,
    },
    /// The queue's capacity cannot be chosen, or cannot change.
    #[error(
        "this queue's capacity is fixed; the linked, priority and fair queues can change theirs"
    )]
    Fixed,
}

/// Text that names no value of a setting.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected}, found {found:?}")]
pub struct ParseSettingError {
    pub(crate) expected: &'static str,
    pub(crate) found: String,
}

#[cfg(feature = "serde")]
mod capacity_serde {
    use serde::de::{Error, Unexpected, Visitor};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Capacity, fmt};

    impl Serialize for Capacity {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            match self {
                Self::Bounded(limit) => limit.serialize(serializer),
                Self::Unbounded => serializer.collect_str(self),
            }
        }
    }

    impl<'de> Deserialize<'de> for Capacity {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            deserializer.deserialize_any(NumberOrWord)
        }
    }

    struct NumberOrWord;

    impl Visitor<'_> for NumberOrWord {
        type Value = Capacity;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str(Capacity::EXPECTED)
        }

        fn visit_u64<E: Error>(self, limit: u64) -> Result<Capacity, E> {
            usize::try_from(limit)
                .map(Capacity::from)
                .map_err(E::custom)
        }

        fn visit_i64<E: Error>(self, limit: i64) -> Result<Capacity, E> {
            let negative = |_| E::invalid_value(Unexpected::Signed(limit), &self);
            usize::try_from(limit).map(Capacity::from).map_err(negative)
        }

        fn visit_str<E: Error>(self, text: &str) -> Result<Capacity, E> {
            text.parse().map_err(E::custom)
        }
    }
}
