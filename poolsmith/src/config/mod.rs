//! A pool described as data.

mod error;
#[cfg(feature = "toml")]
mod file;
mod parts;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use error::ConfigError;
pub use parts::Parts;

use crate::policy::Block;
use crate::{Builder, Capacity, Growth, RejectionPolicy, Settings, ThreadPool, Tuning, WorkQueue};

const DEFAULT_CAPACITY: Capacity = Capacity::Bounded(1024);

/// A pool's settings as data, such as from the `pool.toml` that `poolbench tune` writes.
///
/// Every key is optional, and an unknown one is an error. Durations are text such as `"30s"`.
///
/// ```
/// let config = poolsmith::Config {
///     queue: Some("linked".into()),
///     capacity: Some(256.into()),
///     threads: Some(4),
///     ..Default::default()
/// };
/// let pool = config.build()?;
/// assert_eq!(pool.settings().max_threads, 4);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// `array` (the default), `linked`, `synchronous`, `priority`, `fair`, `stealing`, `crossbeam`,
    /// `flume`, `concurrent-queue`, or a name from [`Parts`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<String>,
    /// A number of tasks or `"unbounded"`. The default is 1024. The synchronous queue has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capacity: Option<Capacity>,
    /// `abort` (the default), `caller-runs`, `discard`, `discard-oldest`, `block`, or a name from
    /// [`Parts`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// How long the `block` policy waits. The default is for ever.
    #[serde(skip_serializing_if = "Option::is_none", with = "humantime_serde")]
    pub block_timeout: Option<Duration>,
    /// `default`, or a name from [`Parts`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub factory: Option<String>,
    /// Both sizes at once. The default is one thread for each CPU that the process may use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads: Option<usize>,
    /// See [`Builder::core_threads`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub core_threads: Option<usize>,
    /// See [`Builder::max_threads`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_threads: Option<usize>,
    /// See [`Builder::keep_alive`].
    #[serde(skip_serializing_if = "Option::is_none", with = "humantime_serde")]
    pub keep_alive: Option<Duration>,
    /// See [`Builder::allow_core_timeout`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allow_core_timeout: Option<bool>,
    /// `queue-first` (the default) or `threads-first`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub growth: Option<Growth>,
    /// See [`Builder::start_within`].
    #[serde(skip_serializing_if = "Option::is_none", with = "humantime_serde")]
    pub start_within: Option<Duration>,
    /// See [`Builder::name`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl Config {
    /// Builds the pool from the shipped parts.
    pub fn build(&self) -> Result<ThreadPool, ConfigError> {
        self.builder()?.build().map_err(|error| self.blame(error))
    }

    /// A builder with these settings, to add hooks or observers to.
    pub fn builder(&self) -> Result<Builder, ConfigError> {
        self.builder_with(&Parts::default())
    }

    /// A builder with these settings, whose names are looked up in `parts`. It finds whatever
    /// building would refuse.
    pub fn builder_with(&self, parts: &Parts) -> Result<Builder, ConfigError> {
        let (queue, policy) = (self.queue_from(parts)?, self.policy_from(parts)?);
        let factory = parts.make_factory(self.factory.as_deref().unwrap_or("default"))?;
        let (core, max) = self.sizes()?;

        let mut builder = ThreadPool::builder(queue, policy).thread_factory(factory);
        builder = set(builder, core, Builder::core_threads);
        builder = set(builder, max, Builder::max_threads);
        builder = set(builder, self.keep_alive, Builder::keep_alive);
        builder = set(
            builder,
            self.allow_core_timeout,
            Builder::allow_core_timeout,
        );
        builder = set(builder, self.growth, Builder::growth);
        builder = set(builder, self.start_within, Builder::start_within);
        builder = set(builder, self.name.clone(), Builder::name);
        builder.check().map_err(|error| self.blame(error))?;
        Ok(builder)
    }

    /// A new queue as configured, without a pool around it.
    pub fn queue_from(&self, parts: &Parts) -> Result<Box<dyn WorkQueue>, ConfigError> {
        parts.make_queue(self.queue.as_deref().unwrap_or("array"), self.capacity)
    }

    /// A new policy as configured, without a pool around it.
    pub fn policy_from(&self, parts: &Parts) -> Result<Box<dyn RejectionPolicy>, ConfigError> {
        let name = self.policy.as_deref().unwrap_or("abort");
        let policy = parts.make_policy(name)?;
        match self.block_timeout {
            None => Ok(policy),
            Some(limit) if name == "block" => Ok(Box::new(Block::up_to(limit))),
            Some(_) => Err(ConfigError::TimeoutWithoutBlock),
        }
    }

    /// Changes a running pool to these settings: all of them, or none if any cannot be applied.
    /// Keys that are absent stay as they are, except that one size follows the other as far as it must.
    ///
    /// The queue's kind, the factory, the growth and the name cannot change, nor can the capacity of
    /// the array queue or of another library's.
    ///
    /// ```
    /// # use poolsmith::Config;
    /// let pool = poolsmith::presets::fixed(2).build()?;
    /// Config { threads: Some(8), ..Default::default() }.apply_to(&pool)?;
    ///
    /// let other_queue = Config { queue: Some("priority".into()), ..Default::default() };
    /// let error = other_queue.apply_to(&pool).unwrap_err();
    /// assert_eq!(error.to_string(), "cannot change on a running pool: queue");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn apply_to(&self, pool: &ThreadPool) -> Result<(), ConfigError> {
        self.apply_with(pool, &Parts::default())
    }

    /// [`apply_to`](Self::apply_to), with names looked up in `parts`.
    pub fn apply_with(&self, pool: &ThreadPool, parts: &Parts) -> Result<(), ConfigError> {
        let now = pool.settings();
        let queue = self.queue.as_deref().map(|name| parts.queue_kind(name));
        let factory = self.factory.as_deref().map(|name| parts.make_factory(name));
        let fixed = [
            (
                "queue",
                queue.transpose()?.is_some_and(|kind| kind != now.queue),
            ),
            (
                "capacity",
                self.capacity
                    .is_some_and(|it| it != now.capacity && parts.is_fixed(now.queue, it)),
            ),
            (
                "factory",
                factory
                    .transpose()?
                    .is_some_and(|it| it.name() != now.factory),
            ),
            (
                "growth",
                self.growth.is_some_and(|growth| growth != now.growth),
            ),
            (
                "name",
                self.name.as_ref().is_some_and(|name| *name != now.name),
            ),
        ];
        let keys: Vec<_> = fixed
            .into_iter()
            .filter_map(|(key, new)| new.then_some(key))
            .collect();
        if !keys.is_empty() {
            return Err(ConfigError::CannotChange(keys));
        }

        let policy = match self.policy {
            Some(_) => Some(self.policy_from(parts)?),
            None if self.block_timeout.is_some() => return Err(ConfigError::TimeoutWithoutBlock),
            None => None,
        };
        let (core_threads, max_threads) = self.sizes_for(&now)?;
        let changes = Tuning {
            core_threads,
            max_threads,
            keep_alive: self.keep_alive,
            allow_core_timeout: self.allow_core_timeout,
            capacity: self.capacity,
            policy,
            start_within: self.start_within,
        };
        pool.tune(changes).map_err(|error| self.blame(error))
    }

    fn sizes(&self) -> Result<(Option<usize>, Option<usize>), ConfigError> {
        match (self.threads, self.core_threads, self.max_threads) {
            (None, core, max) => Ok((core, max)),
            (both, None, None) => Ok((both, both)),
            _ => Err(ConfigError::SizesGivenTwice),
        }
    }

    /// A size that is absent moves only if the pool could not have it beside the one that is given.
    fn sizes_for(&self, now: &Settings) -> Result<(Option<usize>, Option<usize>), ConfigError> {
        let never_full = self.capacity.unwrap_or(now.capacity) == Capacity::Unbounded;
        let can_grow = !never_full || now.growth == Growth::ThreadsFirst;
        let suit = |core: usize, max| core <= max && (can_grow || max <= core.max(1));
        Ok(match self.sizes()? {
            (Some(core), None) if !suit(core, now.max_threads) => (Some(core), Some(core.max(1))),
            (None, Some(max)) if !suit(now.core_threads, max) => (Some(max), Some(max)),
            sizes => sizes,
        })
    }
}

fn set<T>(builder: Builder, value: Option<T>, setter: fn(Builder, T) -> Builder) -> Builder {
    value.into_iter().fold(builder, setter)
}
