//! The calls of a service, written once for every pool that can take any closure.

use std::hint::black_box;

use serde::Deserialize;

use super::observed::{ByHand, Metrics, Timing};
use super::{Pool, await_each};
use crate::case::{Case, Load, Observer, Service};
use crate::job::Job;

/// A pool without handles answers on a one-shot channel.
pub(super) trait Offload: Send + Sync + 'static {
    fn spawn(&self, f: impl FnOnce() + Send + 'static);

    /// Submits `f` for its result, and drops the handle.
    fn submit_and_drop(&self, f: impl FnOnce() -> u64 + Send + 'static) {
        let (sender, _reply) = oneshot::channel();
        self.spawn(move || _ = sender.send(f()));
    }

    fn offload(
        &self,
        f: impl FnOnce() -> u64 + Send + 'static,
    ) -> impl Future<Output = u64> + Send {
        let (sender, reply) = tokio::sync::oneshot::channel();
        self.spawn(move || sender.send(f()).unwrap());
        async { reply.await.unwrap() }
    }
}

/// Fits a pool that observes by itself to the case. `bare` serves the cases that ask for none of this.
pub(super) fn fitted<P: Offload, B: Pool + 'static>(
    case: &Case,
    pool: P,
    bare: fn(P) -> B,
) -> Box<dyn Pool> {
    match case.bytes {
        24 if asks_for_calls(case) => calls(case, pool),
        24 => Box::new(bare(pool)),
        48 => Box::new(Padded::<P, 3>(pool)),
        72 => Box::new(Padded::<P, 6>(pool)),
        104 => Box::new(Padded::<P, 10>(pool)),
        168 => Box::new(Padded::<P, 18>(pool)),
        296 => Box::new(Padded::<P, 34>(pool)),
        520 => Box::new(Padded::<P, 62>(pool)),
        1000 => Box::new(Padded::<P, 122>(pool)),
        bytes => unreachable!("no closure has {bytes} bytes"),
    }
}

/// [`fitted`] for a pool whose tasks must observe themselves.
pub(super) fn by_hand<P: Offload, B: Pool + 'static>(
    case: &Case,
    pool: P,
    bare: fn(P) -> B,
) -> Box<dyn Pool> {
    match case.observer {
        Observer::Nothing => fitted(case, pool, bare),
        Observer::Timing => calls(case, ByHand::new(pool, Timing::default())),
        Observer::Metrics => calls(case, ByHand::new(pool, Metrics::register())),
    }
}

fn asks_for_calls(case: &Case) -> bool {
    matches!(case.load, Load::Await(_) | Load::Dropped)
}

/// Executes closures that capture so many words beside their job, and read them all.
struct Padded<P, const WORDS: usize>(P);

impl<P: Offload, const WORDS: usize> Pool for Padded<P, WORDS> {
    fn execute(&self, job: Job) {
        let words = [job.id(); WORDS];
        self.0.spawn(move || {
            black_box(words.iter().fold(0, |all, word| all ^ word));
            job.run();
        });
    }
}

fn calls(case: &Case, pool: impl Offload) -> Box<dyn Pool> {
    let order = match case.service {
        Service::Json { lines } => Some(order(lines)),
        _ => None,
    };
    Box::new(Calls {
        pool,
        drops_handles: case.load == Load::Dropped,
        order,
    })
}

struct Calls<P> {
    pool: P,
    drops_handles: bool,
    /// The body of each request, and its total.
    order: Option<(String, u64)>,
}

impl<P: Offload> Pool for Calls<P> {
    fn execute(&self, job: Job) {
        match self.drops_handles {
            true => self.pool.submit_and_drop(move || job.call()),
            false => self.pool.spawn(move || job.run()),
        }
    }

    fn await_all(&'static self, callers: u32, deadline: u64) -> u64 {
        let Some((body, total)) = &self.order else {
            return await_each(callers, deadline, |job| {
                self.pool.offload(move || job.call())
            });
        };
        await_each(callers, deadline, move |job| {
            // A server reads each request into buffers of its own.
            let (path, body) = (String::from("/orders/total"), Vec::from(body.as_bytes()));
            self.pool.offload(move || {
                assert_eq!((path.len(), parse(&body)), (13, *total));
                job.call()
            })
        })
    }
}

#[derive(Deserialize)]
struct Order<'a> {
    customer: &'a str,
    lines: Vec<Line>,
}

#[derive(Deserialize)]
struct Line {
    article: String,
    count: u64,
    cents: u64,
}

/// An order in JSON, of about 50 bytes a line, and its total.
fn order(lines: u32) -> (String, u64) {
    let line = |n| format!(r#"{{"article":"article-{n:06}","count":{n},"cents":250}}"#);
    let body = Vec::from_iter((1..=lines).map(line)).join(",");
    let total = 250 * u64::from(lines) * u64::from(lines + 1) / 2;
    (
        format!(r#"{{"customer":"c-1024","lines":[{body}]}}"#),
        total,
    )
}

fn parse(body: &[u8]) -> u64 {
    let Order { customer, lines } = serde_json::from_slice(body).unwrap();
    assert!(!customer.is_empty() && lines.iter().all(|line| !line.article.is_empty()));
    lines.iter().map(|line| line.count * line.cents).sum()
}
