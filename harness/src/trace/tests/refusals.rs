//! Files that must be refused, with the line and the cause.

use super::try_read;
use crate::trace::{MAX_CLASSES, Trace, TraceOptions};

#[track_caller]
fn assert_refused(file: impl AsRef<[u8]>, flags: &str, line: Option<usize>, cause: &str) {
    let message = try_read(file, flags).expect_err(cause);
    let place = line.map_or("trace.csv: ".into(), |line| format!(", line {line}: "));
    assert!(message.contains(&place), "not at {place}: {message}");
    assert!(message.contains(cause), "no {cause:?} in: {message}");
}

#[test]
fn what_is_ambiguous_names_the_setting_that_decides_it() {
    for (file, line, setting) in [
        ("end_timestamp,duration\n5,1\n", 2, "--unit"),
        ("timestamp,duration\n1710495000,1\n", 2, "--unit"),
        ("t_s,durations\n0,1\n", 1, "--duration-column"),
        ("t_s,upstream_ms\n0,1\n", 1, "--duration-column"),
        (
            "t_s,duration_ms,elapsed_ms\n0,1,2\n",
            1,
            "--duration-column",
        ),
        ("when,took\n0,1\n", 1, "--start-column"),
        (
            "time\n01/02/2024 10:00\n02/02/2024 10:00\n",
            2,
            "--date-order",
        ),
        ("t_ms\n7\n\"1,234\"\n", 3, "--decimal"),
        ("t_ms;x\n7;a\n1.234;b\n", 3, "--decimal"),
        ("start\n1500000000\n1510000000\n", 3, "--time-unit"),
        ("time\n23:59:59\n00:00:01\n", 3, "add dates"),
    ] {
        assert_refused(file, "", Some(line), setting);
    }
    assert_refused(
        b"t_s,duration (\xb5s)\n0,1\n",
        "",
        Some(1),
        "may hold how long",
    );
}

#[test]
fn a_broken_row_is_never_skipped() {
    for (row, cause) in [
        ("1,n/a,0,x", "`n/a` in column `duration_ms` is not a number"),
        ("1,NaN,0,x", "is not a number"),
        ("1,,0,x", "the cell in column `duration_ms` is empty"),
        ("1,-4,0,x", "is negative"),
        ("1,1e30,0,x", "out of range"),
        ("1,2,high,x", "not a whole number"),
        ("1,2,0.5,x", "not a whole number"),
        ("Total,9,0,x", "`Total` in column `t_s` is neither"),
        ("2024-03-15 09:30:00,1,0,x", "unlike the rows above"),
        ("1,2", "this row has 2"),
        ("1,2,5,0,x", "this row has 5"),
        ("1,2,0,\"open", "a quote opens here"),
        ("1,\"2,5\",0,x", "does not fit the decimal point"),
    ] {
        let file = format!("t_s,duration_ms,priority,note\n0,1.5,0,x\n{row}\n2,1,0,x\n");
        assert_refused(file, "", Some(3), cause);
    }
}

#[test]
fn times_that_contradict_each_other_are_refused() {
    for (file, line, cause) in [
        ("start_s,end_s\n0,1\n3,2\n", 3, "ends before it starts"),
        (
            "time\n2024-03-15T09:30:00Z\n2024-03-15T09:30:01\n",
            3,
            "with a time zone",
        ),
        (
            "start,end\n2024-03-15T09:30Z,2024-03-15T10:30\n",
            2,
            "but the ends hold",
        ),
        (
            "time\n13/01/2024 10:00\n01/14/2024 10:00\n",
            3,
            "order of day and month",
        ),
        ("time\n2024-02-30 10:00\n", 2, "is neither"),
        ("time\n03/04/05 10:00\n", 2, "is neither"),
        ("ts_s\n1710495000\n1710495001\n0\n", 4, "stray time"),
    ] {
        assert_refused(file, "", Some(line), cause);
    }
}

#[test]
fn unix_times_that_a_spreadsheet_rounded_are_refused() {
    let file = "timeStamp,elapsed,label\n1.71050E+12,5,a\n1.71050E+12,7,a\n1.71051E+12,6,a\n";
    for flags in ["", "--end-column timeStamp"] {
        assert_refused(file, flags, None, "lost their last digits");
    }
}

#[test]
fn lines_are_counted_as_an_editor_counts_them() {
    for end in ["\n", "\r\n", "\r"] {
        let lines = [
            "\u{feff}Title",
            "",
            "t_s,note",
            "0,\"a",
            "b\"",
            "",
            "",
            "x,c",
            "",
        ];
        assert_refused(lines.join(end), "", Some(8), "`x`");
    }
}

#[test]
fn a_file_without_tasks_is_refused() {
    assert_refused("", "", None, "is empty");
    assert_refused("t_s,duration_s\n", "", None, "no rows");
    assert_refused(b"PK\x03\x04\0\0\x08", "", None, "not a text table");
    assert_refused("t_s\n0\n5\n", "--from 1m", None, "5.00 s after");
    assert_refused(
        "t_s,took\n0,1\n",
        "--class-column kind",
        Some(1),
        "`t_s`, `took`",
    );
}

#[test]
fn limits_are_enforced() {
    let classes = |count| String::from_iter((0..count).map(|i| format!("{i},c{i}\n")));
    assert!(try_read(format!("t_s,class\n{}", classes(MAX_CLASSES)), "").is_ok());
    let file = format!("t_s,class\n{}", classes(MAX_CLASSES + 1));
    assert_refused(file, "", Some(MAX_CLASSES + 2), "limit of 64");
    let file = format!("t_s,class\n0,{}\n", "x".repeat(201));
    assert_refused(file, "", Some(2), "limit of 200");
    let file = format!("t_s,note\n0,a\n1,{}\n", "x".repeat(2 << 20));
    assert_refused(file, "", Some(3), "limit of 1 MiB");
}

#[cfg(unix)]
#[test]
fn an_oversized_file_is_refused_unread() {
    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len(17 << 30).unwrap();
    let error = Trace::read(sparse.path(), &TraceOptions::default()).unwrap_err();
    assert!(error.to_string().contains("limit of 16 GiB"));
}

#[test]
fn a_cell_cannot_steer_the_terminal() {
    assert_refused("t_s\n0\n\x1b[2J\n", "", Some(3), r"`\u{1b}[2J`");
}
