//! Running a task in the `tracing` context of its submitter.

use std::cell::RefCell;

use tracing::dispatcher::{self, DefaultGuard, Dispatch};
use tracing::span::{EnteredSpan, Span};
use tracing::subscriber::NoSubscriber;

use crate::task::Runner;

/// The most spans to step out of. It stops a subscriber that never reports an exit.
const DEEPEST: usize = 1024;

// The subscriber that the thread had before the outermost of the tasks that it is in.
thread_local!(static THREADS_OWN: RefCell<Option<Dispatch>> = const { RefCell::new(None) });

/// The subscriber and the span that were current when a task was submitted.
pub(super) enum Origin {
    /// A span knows its subscriber.
    Within(Span),
    Outside(Dispatch),
}

/// A thread's stay in an [`Origin`]. A subscriber is user code, so its panics are contained.
pub(super) struct Entered<'a> {
    runner: &'a dyn Runner,
    span: Option<EnteredSpan>,
    /// The spans of a joining task, innermost first, which a task without a span must not inherit.
    exited: Vec<Span>,
    subscriber: Option<DefaultGuard>,
    is_outermost: bool,
}

impl Origin {
    pub(super) fn current() -> Self {
        match Span::current() {
            span if span.is_disabled() => Self::Outside(dispatcher::get_default(Dispatch::clone)),
            span => Self::Within(span),
        }
    }

    pub(super) fn enter(self, runner: &dyn Runner) -> Entered<'_> {
        let (subscriber, own) = match self {
            Self::Within(span) => (span.with_subscriber(|(_, it)| it.clone()), span),
            Self::Outside(subscriber) => (Some(subscriber), Span::none()),
        };
        let threads_own = THREADS_OWN.try_with(|stored| {
            let mut stored = stored.borrow_mut();
            let outer = stored.clone();
            stored.get_or_insert_with(|| dispatcher::get_default(Dispatch::clone));
            outer
        });
        let is_outermost = matches!(threads_own, Ok(None));
        // A submitter without a subscriber leaves the worker its own, and never a joiner's.
        let subscriber = subscriber.filter(|it| !it.is::<NoSubscriber>());
        let subscriber = subscriber.or(threads_own.ok().flatten());
        let subscriber = subscriber.map(|it| dispatcher::set_default(&it));
        let (mut span, mut exited) = (None, Vec::new());
        runner.contain(|| {
            let outer = || own.is_disabled().then(Span::current);
            while let Some(outer) = outer().filter(|it| !it.is_disabled() && exited.len() < DEEPEST)
            {
                outer.with_subscriber(|(id, subscriber)| subscriber.exit(id));
                exited.push(outer);
            }
            span = Some(own.entered());
        });
        Entered {
            runner,
            span,
            exited,
            subscriber,
            is_outermost,
        }
    }
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        self.runner.contain(|| {
            self.span = None;
            while let Some(outer) = self.exited.pop() {
                outer.with_subscriber(|(id, subscriber)| subscriber.enter(id));
            }
        });
        // The task may hold the last reference to each.
        self.exited
            .drain(..)
            .for_each(|span| self.runner.contain(|| drop(span)));
        self.runner.contain(|| self.subscriber = None);
        if self.is_outermost {
            THREADS_OWN.take();
        }
    }
}
