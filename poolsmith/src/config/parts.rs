use std::fmt;
use std::sync::Arc;

use super::{ConfigError, DEFAULT_CAPACITY};
use crate::policy::{Abort, Block, CallerRuns, Discard, DiscardOldest};
use crate::queue::{
    ArrayQueue, ConcurrentQueue, CrossbeamQueue, FairQueue, FlumeQueue, LinkedQueue, PriorityQueue,
    StealingQueue, SynchronousQueue,
};
use crate::{
    Capacity, CapacityError, DefaultThreadFactory, RejectionPolicy, ThreadFactory, WorkQueue,
};

type MakeQueue = dyn Fn(Capacity) -> Result<Box<dyn WorkQueue>, CapacityError> + Send + Sync;
type Make<T> = dyn Fn() -> Box<T> + Send + Sync;

/// The parts that a [`Config`](super::Config) can name. The default holds the shipped ones.
///
/// Registering a name again replaces its part.
///
/// ```
/// # use std::time::Duration;
/// use poolsmith::{Config, Parts, policy::Block};
///
/// let parts = Parts::default().policy("patient", || Block::up_to(Duration::from_secs(5)));
/// let config = Config { policy: Some("patient".into()), ..Config::default() };
/// let pool = config.builder_with(&parts)?.build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Parts {
    queues: Shelf<MakeQueue>,
    policies: Shelf<Make<dyn RejectionPolicy>>,
    factories: Shelf<Make<dyn ThreadFactory>>,
}

impl Default for Parts {
    fn default() -> Self {
        let empty = Self {
            queues: Shelf::new("queue"),
            policies: Shelf::new("policy"),
            factories: Shelf::new("factory"),
        };
        empty
            .queue("array", |capacity| ArrayQueue::new(capacity.limit()))
            .queue("linked", |capacity| LinkedQueue::bounded(capacity.limit()))
            .queue("synchronous", |_| Ok(SynchronousQueue::new()))
            .queue("priority", |capacity| {
                PriorityQueue::bounded(capacity.limit())
            })
            .queue("fair", |capacity| FairQueue::bounded(capacity.limit()))
            .queue("stealing", |capacity| {
                StealingQueue::bounded(capacity.limit())
            })
            .queue("crossbeam", CrossbeamQueue::new)
            .queue("flume", FlumeQueue::new)
            .queue("concurrent-queue", ConcurrentQueue::new)
            .policy("abort", || Abort)
            .policy("caller-runs", || CallerRuns)
            .policy("discard", || Discard)
            .policy("discard-oldest", || DiscardOldest)
            .policy("block", Block::forever)
            .factory("default", DefaultThreadFactory::new)
    }
}

impl Parts {
    /// Registers a queue, which `make` builds for the configured capacity.
    pub fn queue<Q: WorkQueue>(
        mut self,
        name: impl Into<String>,
        make: impl Fn(Capacity) -> Result<Q, CapacityError> + Send + Sync + 'static,
    ) -> Self {
        self.queues.put(
            name.into(),
            Arc::new(move |capacity| Ok(Box::new(make(capacity)?))),
        );
        self
    }

    /// Registers a rejection policy.
    pub fn policy<P: RejectionPolicy>(
        mut self,
        name: impl Into<String>,
        make: impl Fn() -> P + Send + Sync + 'static,
    ) -> Self {
        self.policies
            .put(name.into(), Arc::new(move || Box::new(make())));
        self
    }

    /// Registers a thread factory.
    pub fn factory<F: ThreadFactory>(
        mut self,
        name: impl Into<String>,
        make: impl Fn() -> F + Send + Sync + 'static,
    ) -> Self {
        self.factories
            .put(name.into(), Arc::new(move || Box::new(make())));
        self
    }

    /// The queues' names, in order of registration.
    pub fn queue_names(&self) -> impl Iterator<Item = &str> {
        self.queues.names()
    }

    /// The policies' names, in order of registration.
    pub fn policy_names(&self) -> impl Iterator<Item = &str> {
        self.policies.names()
    }

    /// The factories' names, in order of registration.
    pub fn factory_names(&self) -> impl Iterator<Item = &str> {
        self.factories.names()
    }

    pub(super) fn make_queue(
        &self,
        name: &str,
        capacity: Option<Capacity>,
    ) -> Result<Box<dyn WorkQueue>, ConfigError> {
        let queue = self.queues.get(name)?(capacity.unwrap_or(DEFAULT_CAPACITY));
        let queue = queue.map_err(|cause| ConfigError::Invalid {
            key: "capacity",
            cause: cause.into(),
        })?;
        let none = Capacity::Bounded(0);
        if queue.capacity() == none && capacity.is_some_and(|capacity| capacity != none) {
            return Err(ConfigError::CapacityOfHandOff(name.to_owned()));
        }
        Ok(queue)
    }

    /// What the queue that is registered as `name` calls itself.
    pub(super) fn queue_kind(&self, name: &str) -> Result<&'static str, ConfigError> {
        Ok(self.make_queue(name, None)?.name())
    }

    /// Whether a queue of this name is known to refuse a change to `capacity` as fixed.
    pub(super) fn is_fixed(&self, name: &str, capacity: Capacity) -> bool {
        self.make_queue(name, None)
            .is_ok_and(|queue| queue.set_capacity(capacity) == Err(CapacityError::Fixed))
    }

    pub(super) fn make_policy(&self, name: &str) -> Result<Box<dyn RejectionPolicy>, ConfigError> {
        Ok(self.policies.get(name)?())
    }

    pub(super) fn make_factory(&self, name: &str) -> Result<Box<dyn ThreadFactory>, ConfigError> {
        Ok(self.factories.get(name)?())
    }
}

/// The makers of one kind of part, by name.
struct Shelf<M: ?Sized> {
    key: &'static str,
    makers: Vec<(String, Arc<M>)>,
}

impl<M: ?Sized> Shelf<M> {
    fn new(key: &'static str) -> Self {
        let makers = Vec::new();
        Self { key, makers }
    }

    fn put(&mut self, name: String, maker: Arc<M>) {
        self.makers.retain(|(known, _)| *known != name);
        self.makers.push((name, maker));
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.makers.iter().map(|(name, _)| name.as_str())
    }

    fn get(&self, name: &str) -> Result<&M, ConfigError> {
        let found = self.makers.iter().find(|(known, _)| known == name);
        found
            .map(|(_, maker)| &**maker)
            .ok_or_else(|| ConfigError::UnknownPart {
                key: self.key,
                name: name.to_owned(),
                choices: self.names().map(str::to_owned).collect(),
            })
    }
}

impl<M: ?Sized> Clone for Shelf<M> {
    fn clone(&self) -> Self {
        let (key, makers) = (self.key, self.makers.clone());
        Self { key, makers }
    }
}

impl<M: ?Sized> fmt::Debug for Shelf<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}
