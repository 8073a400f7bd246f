//! The cases and their targets.

use crate::case::Levels::{Distinct, Five};
use crate::case::Queue::{Array, Fair, HandOff, Linked, Priority, Stealing, Unbounded};
use crate::case::metric::*;
use crate::case::{
    Against, Allocator, Case, Check, Load, Observer, Queue, Service, Setting, Target,
};
use crate::job::Job;
use crate::pools::{
    BARE_CORES, FORK_JOIN, PAR_BRIDGE, PARITER, RAYON_SCOPE, REMOVING, TEN_TENANTS,
};

const NO_SLOWER: Target = Target::Ratio(1.0);
const WITHIN_A_TENTH: Target = Target::Ratio(1.0 / 1.1);

/// A queue, a number of producers and a number of workers.
type Point = (Queue, usize, usize);

/// Cases that are reported together.
pub(crate) struct Row {
    pub(crate) name: &'static str,
    pub(crate) title: &'static str,
    pub(crate) cases: Vec<Case>,
}

#[rustfmt::skip] // Reads as a table.
pub(crate) fn all() -> Vec<Row> {
    use Load::*;
    let cpu = |micros: u32| Service::Cpu { nanos: 1000 * micros };
    let sleep = |millis| Service::Sleep { millis };
    let times = |ratio| [check(COST, Target::Ratio(ratio))];
    let burst = [check(BURST, NO_SLOWER)];
    let at_most = |metric, limit| check(metric, Target::AtMost(limit));
    let over = |peer, ratio| Check { against: Against::Only(peer), ..check(COST, Target::Ratio(ratio)) };
    // ForkJoinPool is a class apart where producers run ahead, so there it gets its own line.
    let but_fork_join = Check { against: Against::PeersExcept(FORK_JOIN), ..check(COST, Target::Ratio(2.0)) };
    let joins = [but_fork_join, over(FORK_JOIN, 1.0)];
    let maps = [over(PAR_BRIDGE, 1.0), over(PARITER, 2.0)];
    let (to_48, sizes) = (Load::Await(48), [48, 72, 168, 520]);
    let callers = [(Unbounded, 1, 2), (Array(1024), 1, 1), (Unbounded, 2, 4)];
    let efficiency = [
        over(BARE_CORES, 0.9),
        check(COST, Target::Unset),
    ];
    let like_a_channel = [over("crossbeam", 1.0)];
    // The others only mark a cancelled task, which stays until its time.
    let timers = [
        check(TIMER, Target::Ratio(2.0)),
        Check { against: Against::Only(REMOVING), ..check(TIMER, Target::Ratio(2.0)) },
        check(LATE, NO_SLOWER),
    ];
    let like_ten = [over(TEN_TENANTS, 0.5)];
    vec![
        row("bounded", "Tiny tasks, bounded with back-pressure")
            .with(Flood, &times(4.0), &[
                (Array(16), 1, 1), (Array(1024), 1, 2), (Array(65_536), 1, 4), (Array(256), 4, 4),
                (Array(4096), 8, 2), (Array(1024), 2, 64), (Linked(1024), 1, 2),
            ]),
        row("unbounded", "Tiny tasks, unbounded")
            .with(Flood, &[but_fork_join, over(FORK_JOIN, 2.0)], &[
                (Unbounded, 1, 1), (Unbounded, 1, 2), (Unbounded, 3, 4), (Unbounded, 8, 2),
                (Unbounded, 2, 64),
            ]),
        row("stealing", "Tiny tasks from several producers, on the stealing queue")
            .with(Flood, &[but_fork_join, over(FORK_JOIN, 1.5)], &[(Stealing(None), 3, 4), (Stealing(None), 8, 2)])
            .with(Flood, &times(2.0), &[(Stealing(Some(4096)), 4, 4)]),
        row("large", "Large closures")
            .with(Flood, &times(2.0), &[(Array(1024), 1, 2)])
            .each(&sizes, |case, bytes| case.bytes = bytes),
        row("mimalloc", "Small and large closures under mimalloc")
            .with(Flood, &times(1.5), &[(Array(1024), 1, 2)])
            .each(&[24, 48, 72, 168, 520], |case, bytes| case.bytes = bytes)
            .with(Dropped, &times(1.5), &[(Array(1024), 1, 2)])
            .with(to_48, &times(1.5), &callers[..1])
            .each(&[Allocator::Mimalloc], |case, allocator| case.allocator = allocator),
        row("observed", "With timing, or with metrics for Prometheus")
            .with(Flood, &times(2.0), &[(Array(1024), 1, 2), (Array(4096), 4, 4)])
            .each(&[Observer::Timing, Observer::Metrics], |case, observer| case.observer = observer),
        row("dropped", "Submits whose handles are dropped")
            .with(Dropped, &times(2.0), &[(Array(1024), 1, 2), (Unbounded, 3, 4)]),
        row("hand-off", "Hand-off")
            .with(Flood, &times(2.0), &[
                (HandOff, 1, 1), (HandOff, 1, 3), (HandOff, 8, 2), (HandOff, 2, 64),
            ]),
        row("priority", "Priority")
            .with(Flood, &times(2.0), &[
                (Priority(Five, None), 1, 2), (Priority(Five, None), 4, 16),
                (Priority(Five, Some(1024)), 2, 2),
            ])
            .with(Flood, &times(1.0), &[
                (Priority(Distinct, None), 1, 2), (Priority(Distinct, Some(4096)), 4, 4),
            ]),
        row("join-all", "Many submits, then joining all")
            .with(Join(20_000), &joins, &[(Unbounded, 1, 2)])
            .with(Join(500), &joins, &[(Unbounded, 1, 16), (Unbounded, 4, 4)]),
        row("round-trip", "One submit and join at a time")
            .with(Join(1), &times(2.0), &[(Unbounded, 1, 1), (Array(1024), 1, 16), (Unbounded, 4, 4)]),
        row("tokio", "Tokio tasks that await one offloaded call after another")
            .with(to_48, &times(1.5), &callers),
        row("json", "JSON requests, offloaded from tokio and parsed, with metrics on")
            .with(to_48, &times(1.0), &callers[..1])
            .each(&[2, 20, 200], |case, lines| case.service = Service::Json { lines })
            .each(&[Observer::Metrics], |case, observer| case.observer = observer),
        row("map", "An ordered map, with the default and a larger number in flight")
            .with(Map(0), &maps, &[(Array(1024), 1, 2)])
            .with(Map(512), &maps, &[(Array(1024), 1, 2)])
            .serving(Service::Cpu { nanos: 200 }),
        row("scope", "Scopes")
            .with(Scope(100), &[over(RAYON_SCOPE, 1.5), over("onetbb", 1.0)], &[(Array(1024), 1, 2)])
            .with(Scope(20_000), &[over(RAYON_SCOPE, 1.5), over("onetbb", 1.0)], &[(Array(1024), 1, 2)]),
        row("untuned", "Sizes that nothing was tuned to")
            .with(Flood, &times(2.0), &[(Array(300), 2, 3), (Unbounded, 1, 2)])
            .each(&[104, 296, 1000], |case, bytes| case.bytes = bytes)
            .with(Await(200), &times(1.5), &[(Linked(4096), 1, 3)])
            .with(Scope(1500), &[over(RAYON_SCOPE, 1.5)], &[(Linked(65_536), 1, 3)])
            .with(Tree(11), &[over(RAYON_SCOPE, 1.5)], &[(Stealing(Some(4096)), 1, 3)]),
        row("keys", "Order by key")
            .with(Keyed(10), &times(2.0), &[(Unbounded, 1, 2), (Array(1024), 1, 2), (Array(4096), 4, 8)])
            .with(Keyed(100_000), &times(2.0), &[(Unbounded, 1, 2), (Array(1024), 1, 2), (Array(4096), 4, 8)]),
        row("timers", "Timers")
            .with(Timers(1_000_000), &timers, &[(Unbounded, 1, 2)]),
        row("tenants", "The fair queue with 10,000 tenants, against itself with 10")
            .with(Tenants(10_000), &like_ten, &[(Fair(1024), 1, 2), (Fair(65_536), 1, 2), (Fair(65_536), 4, 8)]),
        row("blocked", "Hundreds of blocked submitters")
            .with(Flood, &like_a_channel, &[(Array(16), 180, 2)])
            .serving(cpu(2))
            .with(Flood, &like_a_channel, &[(Array(16), 256, 2)]),
        row("microsecond", "1 µs tasks through a bounded queue")
            .with(Flood, &efficiency, &[(Array(1024), 1, 2), (Array(64), 1, 4), (Array(16_384), 4, 16)])
            .with(Flood, &[over("crossbeam", 1.3)], &[(Array(48), 1, 2)])
            .serving(cpu(1)),
        row("long", "Long CPU tasks")
            .with(Burst(32), &burst, &[(Unbounded, 1, 2), (Array(16), 1, 8)])
            .serving(cpu(500)),
        row("sleeping", "Hundreds of sleeping tasks")
            .with(Burst(512), &burst, &[(Array(256), 1, 64), (Unbounded, 1, 256)])
            .serving(sleep(2)),
        row("cold", "A burst on a cold pool")
            .with(ColdBurst(200), &burst, &[(Unbounded, 1, 4), (Array(1024), 1, 64)])
            .serving(cpu(5)),
        row("parked", "A burst on a parked pool")
            .with(Burst(100), &[burst[0], Check { against: Against::Only("crossbeam"), ..burst[0] }], &[(Unbounded, 1, 2), (Array(1024), 1, 64)])
            .serving(cpu(5)),
        row("trickle", "A trickle of 1,000 tasks a second, and none")
            .with(Paced(1000), &[check(CPU, WITHIN_A_TENTH), check(DELAY, WITHIN_A_TENTH)], &[
                (Unbounded, 1, 2), (Array(1024), 1, 16),
            ])
            .with(Idle, &[at_most(WAKE_UPS, 0.0)], &[(Unbounded, 1, 8)]),
        row("memory", "Memory")
            .with(ExecuteAllocations, &[at_most(ALLOCATIONS, 0.0)], &[(Array(1024), 1, 2)])
            .with(SubmitAllocations, &[at_most(ALLOCATIONS, 1.0)], &[(Array(1024), 1, 2)])
            .with(Backlog(65_536), &[at_most(BYTES, 72.0)], &[(Array(65_536), 1, 1)])
            .with(Backlog(300_000), &[at_most(BYTES, 72.0)], &[
                (Unbounded, 1, 1), (Priority(Five, None), 1, 1),
            ])
            .with(Backlog(10_000_000), &[at_most(HEAP_KEPT, 1.0), at_most(RESIDENT_KEPT, 5.0)], &[
                (Unbounded, 1, 1),
            ]),
        row("recursive", "Recursive spawning")
            .with(Tree(15), &[check(COST, Target::Unset)], &[(Unbounded, 1, 2)])
            .with(Tree(15), &[over(RAYON_SCOPE, 1.5), check(COST, Target::Unset)], &[
                (Stealing(None), 1, 2), (Stealing(None), 1, 8),
            ])
            .with(Forks(15), &[check(COST, Target::Unset), Check { target: Target::Unset, ..over(FORK_JOIN, 1.0) }], &[
                (Stealing(None), 1, 2),
            ]),
        crowded(row("busy", "Beside a busy process"), Setting::BesideBusyProcess),
        crowded(row("one-cpu", "Confined to one CPU"), Setting::OneCpu),
    ]
}

/// Replaces a case's targets with one for each metric: no more than a tenth worse.
pub(crate) fn check_against_baseline(case: &mut Case) {
    case.checks.dedup_by_key(|check| check.metric);
    if case.load.is_timed() {
        for old in &mut case.checks {
            *old = check(old.metric, WITHIN_A_TENTH);
        }
    }
}

/// The cases for a pool that is short of processors.
fn crowded(row: Row, setting: Setting) -> Row {
    let cost = check(COST, NO_SLOWER);
    let tail = check(TAIL, Target::NoStall);
    let floods = [(Array(1024), 1, 2), (Unbounded, 2, 4), (HandOff, 1, 2)];
    let mut row = row
        .with(Load::Flood, &[cost], &floods)
        .with(Load::Join(1), &[cost, tail], &[(Unbounded, 1, 2)])
        .with(Load::Paced(20_000), &[tail], &[(Array(1024), 1, 2)]);
    row.cases.iter_mut().for_each(|case| case.setting = setting);
    row
}

fn row(name: &'static str, title: &'static str) -> Row {
    let cases = Vec::new();
    Row { name, title, cases }
}

fn check(metric: &'static str, target: Target) -> Check {
    Check {
        metric,
        target,
        against: Against::Peers,
    }
}

impl Row {
    fn with(mut self, load: Load, checks: &[Check], points: &[Point]) -> Self {
        for &(queue, producers, workers) in points {
            self.cases.push(Case {
                row: self.name,
                queue,
                producers,
                workers,
                load,
                service: Service::Tiny,
                bytes: size_of::<Job>(),
                observer: Observer::Nothing,
                allocator: Allocator::System,
                setting: Setting::Alone,
                checks: checks.to_vec(),
            });
        }
        self
    }

    /// Replaces each case so far with one for each of the `values`.
    fn each<T: Copy>(mut self, values: &[T], set: fn(&mut Case, T)) -> Self {
        for case in std::mem::take(&mut self.cases) {
            for &value in values {
                set(self.cases.push_mut(case.clone()), value);
            }
        }
        self
    }

    fn serving(self, service: Service) -> Self {
        self.each(&[service], |case, service| case.service = service)
    }
}
