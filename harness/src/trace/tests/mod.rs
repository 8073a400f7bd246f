mod forms;
mod properties;
mod refusals;

use clap::Parser;

use super::{Trace, TraceOptions};

/// Arrival and service in nanoseconds.
type Times = Vec<(u128, Option<u128>)>;

fn options(flags: &str) -> TraceOptions {
    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        options: TraceOptions,
    }
    Flags::parse_from(["test"].into_iter().chain(flags.split_whitespace())).options
}

fn try_read(file: impl AsRef<[u8]>, flags: &str) -> Result<Trace, String> {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("trace.csv");
    std::fs::write(&path, file).unwrap();
    Trace::read(&path, &options(flags)).map_err(|error| error.to_string())
}

#[track_caller]
fn read(file: impl AsRef<[u8]>, flags: &str) -> Trace {
    let shown = String::from_utf8_lossy(file.as_ref()).into_owned();
    try_read(file, flags).unwrap_or_else(|error| panic!("{error}\n{shown}"))
}

fn times(trace: &Trace) -> Times {
    let rows = trace.rows().iter();
    rows.map(|row| {
        (
            row.arrival().as_nanos(),
            row.service().map(|s| s.as_nanos()),
        )
    })
    .collect()
}

#[test]
fn plan_keys_and_flags_set_the_same_options() {
    let plan = "unit = 's'\ndate_order = 'day-first'\nkeep_totals = true\nfrom = '1m 30s'\n";
    let from_plan: TraceOptions = toml::from_str(plan).unwrap();
    let flags = options("--unit s --date-order day-first --keep-totals --from 90s");
    assert_eq!(from_plan, flags);
    let written = toml::to_string(&flags).unwrap();
    assert_eq!(toml::from_str::<TraceOptions>(&written).unwrap(), flags);
}
