//! The `tracing` context that a task runs in.

use std::sync::Arc;

use poolsmith::presets;
use tracing::subscriber::{NoSubscriber, with_default};
use tracing::{Event as Traced, Span, Subscriber, info_span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use crate::support::*;

type Name = Option<&'static str>;

fn span() -> Name {
    Span::current().metadata().map(|it| it.name())
}

/// Logs the span of each event.
struct Spans(Log<Name>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Spans {
    fn on_event(&self, event: &Traced<'_>, context: Context<'_, S>) {
        self.0.push(context.event_span(event).map(|it| it.name()));
    }
}

/// Interest in a call site is cached for the whole process, so each test begins with this.
fn set_global_subscriber() {
    static SET: std::sync::Once = std::sync::Once::new();
    SET.call_once(|| {
        tracing::subscriber::set_global_default(tracing_subscriber::registry()).unwrap()
    });
}

watched_tests! {
    fn a_task_runs_in_its_submitters_span_only_if_the_pool_asks_for_it() {
        set_global_subscriber();
        let (pool, log) = (presets::single().tracing().build().unwrap(), Log::new());
        info_span!("request").in_scope(|| {
            let seen = log.clone();
            pool.execute(move || seen.push(span())).unwrap();
            assert_eq!(run(&pool, span), Some("request"));
            let scoped = pool.scope(|it| it.submit(span).unwrap().join().unwrap());
            assert_eq!(scoped, Ok(Some("request")));
            pool.execute(|| panic!("leaves the span")).unwrap();
            assert_eq!(run(&presets::single().timing().build().unwrap(), span), None);
        });
        assert_eq!((log.entries(), run(&pool, span)), (vec![Some("request")], None));
    }

    fn a_joined_task_does_not_inherit_the_spans_of_its_joiner() {
        set_global_subscriber();
        let pool = Arc::new(presets::single().tracing().build().unwrap());
        let (send, receive) = std::sync::mpsc::channel::<poolsmith::Handle<Name>>();
        let join = move || {
            let inner = info_span!("step").in_scope(|| [receive.recv().unwrap().join().unwrap(), span()]);
            (inner, span())
        };
        let joiner = info_span!("request").in_scope(|| pool.submit(join).unwrap());
        send.send(pool.submit(span).unwrap()).unwrap();
        assert_eq!(joiner.join().unwrap(), ([None, Some("step")], Some("request")));
    }

    fn a_joined_task_does_not_inherit_the_subscriber_of_its_joiner() {
        set_global_subscriber();
        let (pool, log) = (presets::fixed(1).tracing().build().unwrap(), Log::new());
        let (send, receive) = std::sync::mpsc::channel::<poolsmith::Handle<()>>();
        let join = move || {
            receive.recv().unwrap().join().unwrap();
            tracing::info!("the joiner's");
        };
        let subscriber = tracing_subscriber::registry().with(Spans(log.clone()));
        let joiner = with_default(subscriber, || info_span!("request").in_scope(|| pool.submit(join)));
        let joined = with_default(NoSubscriber::new(), || pool.submit(|| tracing::info!("not")));
        send.send(joined.unwrap()).unwrap();
        joiner.unwrap().join().unwrap();
        assert_eq!(log.entries(), [Some("request")]);
    }

    fn a_scoped_subscriber_travels_with_the_task_and_covers_the_hooks() {
        set_global_subscriber();
        let builder = presets::single().tracing().before_task(|_| tracing::info!("before"));
        let pool = builder.after_task(|_, _| tracing::info!("after")).build().unwrap();
        let log = Log::new();
        with_default(tracing_subscriber::registry().with(Spans(log.clone())), || {
            info_span!("request").in_scope(|| pool.execute(|| tracing::info!("executed")).unwrap());
            run(&pool, || tracing::info!("submitted"));
        });
        run(&pool, || tracing::info!("elsewhere"));
        assert_eq!(log.entries(), [[Some("request"); 3], [None; 3]].concat());
    }

    fn a_subscriber_whose_destructor_panics_on_the_worker_changes_no_result() {
        struct Holds<T>(T);
        impl<S: Subscriber, T: 'static> Layer<S> for Holds<T> {}

        set_global_subscriber();
        let pool = presets::single().tracing().build().unwrap();
        let hold = occupy(&pool);
        let bomb = Holds(OnDrop(|| std::panic::resume_unwind(Box::new(()))));
        let handle = with_default(tracing_subscriber::registry().with(bomb), || pool.submit(|| 7));
        drop(hold);
        assert_eq!(handle.unwrap().join().unwrap(), 7);
    }
}
