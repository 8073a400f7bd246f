//! The pool that `tune` chose, as `pool.toml` and as Rust.

use std::time::Duration;

use itertools::Itertools;
use poolsmith::Capacity;

use crate::plan::Pool;
use crate::stats::Report;
use crate::text::printable;

impl Report<'_> {
    fn choice(&self) -> Option<&Pool> {
        Some(&self.run.design.pools[self.tuning?.choice?])
    }

    /// The choice, as `poolsmith::Config` reads it.
    pub(crate) fn pool_toml(&self) -> Option<String> {
        let keys = toml::to_string(&self.choice()?.config()).expect("a config is a flat table");
        let objective = self.run.design.objective.to_string();
        let planned = self
            .run
            .design
            .loads
            .iter()
            .take(self.tuning?.planned_loads);
        let loads = planned.map(|load| format!("Load: {}, on {}.", load.label(), self.cores(load)));
        let doubt =
            (self.tuning?.unconfirmed.iter()).map(|doubt| format!("Not confirmed: {doubt}."));
        let lines = [format!("Chosen by poolbench tune for: {objective}.")]
            .into_iter()
            .chain(loads)
            .chain(self.cpu_shares(self.tuning?))
            .chain(doubt);
        Some(
            lines
                .map(|line| format!("# {}\n", printable(&line)))
                .join("")
                + &keys,
        )
    }

    /// The choice, as Rust.
    pub(crate) fn builder_code(&self) -> Option<String> {
        self.choice().map(builder_code)
    }
}

fn builder_code(pool: &Pool) -> String {
    let config = pool.config();
    let (Some(queue), Some(policy), None) = (queue_code(pool), policy_code(pool), &config.factory)
    else {
        // Only the user's registry knows how to make the user's parts.
        return "let pool = Config::load(\"pool.toml\")?.builder_with(&parts)?.build()?;".into();
    };
    let (core, max) = (pool.core_threads, pool.max_threads);
    let calls = [
        (core == max).then(|| format!("threads({max})")),
        (core != max).then(|| format!("core_threads({core})")),
        (core != max).then(|| format!("max_threads({max})")),
        config
            .keep_alive
            .map(|time| format!("keep_alive({})", duration_code(time))),
        config
            .allow_core_timeout
            .map(|allow| format!("allow_core_timeout({allow})")),
        config
            .growth
            .map(|growth| format!("growth(Growth::{growth:?})")),
        (config.start_within).map(|time| format!("start_within({})", duration_code(time))),
        config.name.map(|name| format!("name({name:?})")),
    ];
    let calls = calls
        .into_iter()
        .flatten()
        .map(|call| format!("\n    .{call}"))
        .join("");
    format!(
        "let pool = ThreadPool::builder(queue::{queue}, policy::{policy}){calls}\n    .build()?;"
    )
}

fn queue_code(pool: &Pool) -> Option<String> {
    let sized = |queue: &str| match pool.capacity? {
        Capacity::Bounded(slots) => Some(format!("{queue}::bounded({slots})?")),
        Capacity::Unbounded => Some(format!("{queue}::unbounded()")),
    };
    let adapter = |queue: &str| match pool.capacity? {
        Capacity::Bounded(slots) => Some(format!("{queue}::new({slots})?")),
        Capacity::Unbounded => Some(format!("{queue}::new(usize::MAX)?")),
    };
    match pool.queue.as_str() {
        "array" => Some(format!("ArrayQueue::new({})?", pool.slots())),
        "linked" => sized("LinkedQueue"),
        "priority" => sized("PriorityQueue"),
        "fair" => sized("FairQueue"),
        "stealing" => sized("StealingQueue"),
        "crossbeam" => adapter("CrossbeamQueue"),
        "flume" => adapter("FlumeQueue"),
        "concurrent-queue" => adapter("ConcurrentQueue"),
        "synchronous" => Some("SynchronousQueue::new()".into()),
        _ => None,
    }
}

fn policy_code(pool: &Pool) -> Option<String> {
    Some(match (pool.policy.as_str(), pool.block_timeout) {
        ("abort", _) => "Abort".into(),
        ("caller-runs", _) => "CallerRuns".into(),
        ("discard", _) => "Discard".into(),
        ("discard-oldest", _) => "DiscardOldest".into(),
        ("block", None) => "Block::forever()".into(),
        ("block", Some(time)) => format!("Block::up_to({})", duration_code(time)),
        _ => return None,
    })
}

fn duration_code(time: Duration) -> String {
    match time.subsec_nanos() {
        0 => format!("Duration::from_secs({})", time.as_secs()),
        nanos if nanos % 1_000_000 == 0 => format!("Duration::from_millis({})", time.as_millis()),
        _ => format!("Duration::from_nanos({})", time.as_nanos()),
    }
}
