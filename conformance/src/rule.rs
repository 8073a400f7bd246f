//! Rules, and running them against a part that may panic or hang.

use std::any::Any;
use std::error::Error;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Barrier};
use std::time::Duration;
use std::{fmt, thread};

/// The error says what was seen.
pub(crate) type Verdict<T = ()> = Result<T, String>;
pub(crate) type Make<'a, Part> = &'a dyn Fn() -> Part;
/// A sentence of a contract, and its check.
pub(crate) type Rule<Part> = (&'static str, fn(Make<'_, Part>) -> Verdict);

macro_rules! ensure {
    ($holds:expr, $($seen:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($seen)+));
        }
    };
}
pub(crate) use ensure;

/// A rule that a part broke. `Debug` prints it as `Display` does, so that `unwrap` reads well.
#[derive(Clone)]
pub struct Violation {
    part: &'static str,
    rule: &'static str,
    seen: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { part, rule, seen } = self;
        write!(f, "`{part}` breaks the rule that {rule}: {seen}")
    }
}

impl fmt::Debug for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for Violation {}

pub(crate) fn check_all<Part: 'static>(
    part: &'static str,
    rules: &[Rule<Part>],
    make: impl Fn() -> Part + Send + Sync + 'static,
    patience: Duration,
) -> Result<(), Violation> {
    let make = Arc::new(make);
    rules.iter().try_for_each(|&(rule, check)| {
        let (make, (alive, ended)) = (Arc::clone(&make), mpsc::channel::<()>());
        let checker = thread::spawn(move || {
            let _alive = alive;
            check(&*make)
        });
        let verdict = match ended.recv_timeout(patience) {
            Err(RecvTimeoutError::Timeout) => Err(format!("it still hangs after {patience:?}")),
            _ => checker.join().unwrap_or_else(panicked),
        };
        verdict.map_err(|seen| Violation { part, rule, seen })
    })
}

pub(crate) fn panicked<T>(payload: Box<dyn Any + Send>) -> Verdict<T> {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let message = text.or(payload.downcast_ref::<&str>().copied());
    Err(format!(
        "it panicked: {}",
        message.unwrap_or("(no message)")
    ))
}

pub(crate) const RACERS: usize = 3;

/// Runs `work` on [`RACERS`] threads that start together, and returns all that they made.
pub(crate) fn race<T: Send>(work: impl Fn() -> Verdict<Vec<T>> + Sync) -> Verdict<Vec<T>> {
    let start = Barrier::new(RACERS);
    let run = || {
        start.wait();
        work()
    };
    let verdicts = thread::scope(|scope| {
        let racers = [(); RACERS].map(|()| scope.spawn(run));
        racers.map(|it| it.join().unwrap_or_else(panicked))
    });
    let made: Verdict<Vec<_>> = verdicts.into_iter().collect();
    Ok(made?.into_iter().flatten().collect())
}
