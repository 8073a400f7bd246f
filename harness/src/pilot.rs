//! Finds out how long registered task bodies take, so that trials can be long enough for them.

use std::time::Duration;

use crate::plan::{Arrivals, Cell, Experiment, Incidental, Length, Load, Method, Order};
use crate::trial::{Calibration, Launcher, Processes, Runner, TrialError};

const DURATION: Duration = Duration::from_millis(100);
/// A body that has not ended by then is taken to be this long.
const PATIENCE: Duration = Duration::from_secs(10);

/// Runs each workload's bodies one at a time, and gives its loads trials of at least `tasks(load)`
/// tasks. A plan's own duration stands.
pub(crate) fn size_trials(
    experiment: &mut Experiment,
    tasks: impl Fn(&Load) -> f64,
) -> anyhow::Result<()> {
    let (timing, design) = (&experiment.plan.timing, &mut experiment.design);
    if timing.duration.is_some() {
        return Ok(());
    }
    let method = Method {
        duration: DURATION,
        warmup: Duration::ZERO,
        drain: Some(PATIENCE),
        ..design.method.clone()
    };
    let launcher = Launcher::own()?;
    let mut known: Option<(String, Duration)> = None;
    for index in 0..design.loads.len() {
        let order = design.order(
            Cell {
                load: index,
                pool: 0,
            },
            0,
        );
        let load = order.load;
        let mean = match &known {
            _ if load.replay().is_some() => continue,
            _ if load.has_known_service() => load.mean_service(),
            Some((workload, mean)) if *workload == load.workload => *mean,
            _ => mean_task(
                &launcher,
                Order {
                    method: &method,
                    ..order
                },
            )?,
        };
        let mut length = Length::real(load, mean, tasks(load), &design.method);
        length.warmup = timing.warmup.map_or(length.warmup, |stated| stated.get());
        known = Some((load.workload.clone(), mean));
        design.loads[index].length.0 = Some(length);
    }
    Ok(())
}

fn mean_task(launcher: &Launcher, order: Order<'_>) -> anyhow::Result<Duration> {
    let load = &Load {
        arrivals: Arrivals::Closed { in_flight: 1 },
        producers: 1,
        length: Incidental(None),
        ..order.load.clone()
    };
    Ok(
        match Processes(launcher, Calibration::measure()).run(Order { load, ..order }) {
            Ok(found) if found.all.counts.unfinished > 0 => PATIENCE,
            Ok(found) => {
                Duration::from_secs_f64(found.all.service_mean_us().unwrap_or(0.0).max(0.0) / 1e6)
            }
            Err(TrialError::Interrupted) => anyhow::bail!(TrialError::Interrupted),
            // The trials will fail too, and say why.
            Err(_) => Duration::ZERO,
        },
    )
}
