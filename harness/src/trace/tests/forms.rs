//! Files that must be read, and what they must give.

use super::{Times, read, times};

const MS: u128 = 1_000_000;

/// What every form of the sample holds.
fn sample() -> Times {
    vec![(0, Some(1250 * MS + MS / 2)), (1500 * MS, Some(12 * MS))]
}

#[track_caller]
fn assert_sample(file: impl AsRef<[u8]>, flags: &str) {
    let shown = String::from_utf8_lossy(file.as_ref()).into_owned();
    assert_eq!(times(&read(file, flags)), sample(), "{shown}");
}

#[test]
fn layouts_do_not_change_the_result() {
    for file in [
        "start_s,duration_ms\n0,1250.5\n1.5,12\n",
        "\u{feff}start_s,duration_ms\r\n0,1250.5\r\n1.5,12",
        "start_s,duration_ms\r0,1250.5\r1.5,12\r",
        "START_S\tDURATION_MS\n1.5\t12\n0\t1250.5\n",
        "start_s|duration_ms\n0|1250.5\n1.5|12\n",
        " Start (s) , \"Duration [ms]\" \n 0 , \"1250.5\"\n\n   \n1.5,\u{a0}12\n,\n",
        "Load test, day 2\n\nStart time,09:00\nRows,2\nstartSeconds,durationMs\n0,1250.5\n1.5,12\n",
        "sep=;\nstart_s;durationms;\n0;1250.5;\n1.5;12;\n",
        ",note,start_s,duration_ms\n0,\"two\nlines, 2\",0,1250.5\n1,,1.5,12\n",
        "start_s,duration_ms\n0,1250.5\nstart_s,duration_ms\n1.5,12\n",
    ] {
        assert_sample(file, "");
    }
}

#[test]
fn utf16_with_a_byte_order_mark_is_read() {
    let text = "\u{feff}start_s\tduration (µs)\r\n0\t1250500\r\n1.5\t12000\r\n".encode_utf16();
    assert_sample(Vec::from_iter(text.flat_map(u16::to_le_bytes)), "");
}

#[test]
fn notations_do_not_change_the_result() {
    for file in [
        "start_s;duration_ms\n0;1250,5\n1,500;12\n",
        "start_us;duration_us\n0;1 250 500,000\n1 500 000;12 000\n",
        "start_s;duration_ms\n0;1.250,5\n1,5;12\n",
        "start_s;duration_ms\n0;1\u{a0}250,5\n1,5;12\n",
        "start_ms\tduration_ms\n1.500\t12\n0\t1.250,5\n",
        "start_ms,duration_ms\n\"1,500\",12\n0,\"1,250.5\"\n",
        "start_s,duration_ms\n0,\"1250,5\"\n\"1,5\",12\n",
        "start_s,duration_ms\n-1E+0,1.2505e3\n+.5,12.\n",
        "start,duration\n0 s,1.2505s\n1500ms,12000 µs\n",
        "time,duration\n9:59:59,0:00:01.2505\n10:00:00.5,00:00:00.012\n",
    ] {
        assert_sample(file, "");
    }
}

#[test]
fn every_form_of_time_gives_the_same_arrivals() {
    for (first, second) in [
        ("1710495000", "1710495001.5"),
        ("1710495000000", "1710495001500"),
        ("1710495000000000", "1710495001500000"),
        ("1710495000000000000", "1710495001500000000"),
        ("2024-03-15T09:30:00Z", "2024-03-15T15:00:01.5+05:30"),
        ("2024-03-15 09:30:00 UTC", "2024-03-15 10:30:01.5 +0100"),
        ("2024-03-15 23:59:59.0000000", "2024-03-16 00:00:00.5000000"),
        ("2024/03/15 09:30:00.000", "2024/03/15 09:30:01.500"),
        ("12/03/2024 23:59:59", "13/03/2024 00:00:00.5"),
        ("3/12/2024 11:59:59 PM", "3/13/2024 12:00:00.5 AM"),
        ("01.02.2024 09:30", "01.02.2024 09:30:01.5"),
        ("15 Mar 2024 09:30:00", "15-Mar-2024 09:30:01.5"),
        ("15/Mar/2024:09:30:00 -0700", "15/Mar/2024:09:30:01.5 -0700"),
    ] {
        let file = format!("timestamp,duration_ms\n{first},1250.5\n{second},12\n");
        assert_sample(file, "");
    }
}

#[test]
fn unix_times_keep_every_nanosecond() {
    let trace = read("time\n1710495000.000000001\n1710495000.000000004\n", "");
    assert_eq!(times(&trace), [(0, None), (3, None)]);
    assert_eq!(trace.service_mean(), None);
}

#[test]
fn any_two_of_start_end_and_duration_suffice() {
    for file in [
        "start_s,end_s\n0,1.2505\n1.5,1.512\n",
        "end_s,duration_ms\n1.2505,1250.5\n1.512,12\n",
        "arrival_s,start_s,end_s\n0,1,2.2505\n1.5,3,3.012\n",
        "arrival_s,start_s,end_s,latency_s\n0,1,2.2505,2.2505\n1.5,3,3.012,1.512\n",
        "Date,Time,Elapsed ms\n2024-03-15,23:59:59,1250.5\n2024-03-16,00:00:00.5,12\n",
        "service,time_s,latency_ms,duration_ms\napi,0,9,1250.5\napi,1.5,9,12\n",
    ] {
        assert_sample(file, "");
    }
}

#[test]
fn settings_name_columns_units_and_conventions() {
    let named = "--start-column WHEN --duration-column took --time-unit s --duration-unit ms";
    assert_sample("Report\nwhen,took\n0,1250.5\n1.5,12\n", named);
    assert_sample(
        "end_timestamp,duration\n1.2505,1.2505\n1.512,.012\n",
        "--unit s",
    );
    assert_sample(
        "ts,duration\n1710495000,1250.5\n1710495001.5,12\n",
        "--unit ms",
    );
    assert_sample(
        "ts,dur\n1.2505,1.2505\n1.512,.012\n",
        "--end-column ts --unit s",
    );

    let doubtful = "start_ms\n0\n\"1,500\"\n";
    assert_eq!(
        read(doubtful, "--decimal point").span().as_micros(),
        1_500_000
    );
    assert_eq!(read(doubtful, "--decimal comma").span().as_micros(), 1500);
    let doubtful = "time\n01/02/2024 10:00\n02/02/2024 10:00\n";
    let days = |flags| read(doubtful, flags).span().as_secs() / 86_400;
    assert_eq!(days("--date-order day-first"), 1);
    assert_eq!(days("--date-order month-first"), 31);
}

#[test]
fn a_task_that_never_ran_still_arrives() {
    let file = "arrival_us,service_us,priority,outcome\n\
                30.500,4.000,-2,completed\n10.000,,7,unrun\n20.001,2.000,0,panicked\n";
    let trace = read(file, "");
    assert_eq!(
        times(&trace),
        [(0, None), (10_001, Some(2000)), (20_500, Some(4000))]
    );
    assert_eq!(
        Vec::from_iter(trace.rows().iter().map(|row| row.priority())),
        [7, 0, -2]
    );
    assert_eq!(trace.service_mean().unwrap().as_micros(), 3);
}

#[test]
fn jmeter_totals_are_left_out_with_a_note() {
    let file = "timeStamp,elapsed,label,responseMessage,Latency\n\
        1710495000010,40,a,OK,1\n1710495000050,20,b,OK,1\n\
        1710495000000,60,all,\"Number of samples in transaction : 2, number of failing samples : 0\",2\n";
    let trace = read(file, "");
    assert_eq!(
        times(&trace),
        [(0, Some(40 * MS)), (40 * MS, Some(20 * MS))]
    );
    assert!(trace.notes()[0].contains("left out 1 JMeter"));
    assert_eq!(read(file, "--keep-totals").rows().len(), 3);
    let in_seconds = file.replace("1710495000", "1710495000.");
    assert_eq!(times(&read(in_seconds, "")), times(&trace));
}

#[test]
fn classes_ignore_case_and_encoding_and_are_sorted() {
    let trace = read(
        "t_s,class\n0,Write\n1,café\n2,CAFE\u{301}\n3,café\n4,\n",
        "",
    );
    assert_eq!(trace.classes(), ["(none)", "café", "Write"]);
    assert_eq!(
        Vec::from_iter(trace.rows().iter().map(|row| row.class())),
        [2, 1, 1, 1, 0]
    );
}

#[test]
fn a_window_includes_its_start_but_not_its_end() {
    let trace = read("t_s,class\n10,a\n11,b\n12.5,c\n13,a\n", "--from 1s --to 3s");
    assert_eq!(times(&trace), [(0, None), (1500 * MS, None)]);
    assert_eq!(trace.classes(), ["b", "c"]);
}

#[test]
fn cpu_times_tags_and_deadlines_are_read_where_a_row_has_them() {
    let header = "arrival_ms,service_ms,CPU time (µs),Tag,start_within_s";
    let trace = read(
        format!("{header}\n0,8,2000,7,1.5\n1,8,,Shop,\n2,8,9000,shop,-"),
        "--duration-unit ms",
    );
    let details = |row: &crate::trace::Row| {
        (
            row.cpu_share().map(|it| (it * 100.0).round()),
            row.start_within(),
        )
    };
    let found = Vec::from_iter(trace.rows().iter().map(details));
    let deadline = Some(std::time::Duration::from_millis(1500));
    assert_eq!(
        found,
        [(Some(25.0), deadline), (None, None), (Some(100.0), None)]
    );
    let tags = Vec::from_iter(trace.rows().iter().map(|row| row.tag()));
    assert!(tags[0] == 7 && tags[1] == tags[2] && tags[1] != 0);
    assert!(
        trace.notes()[0].contains("took 1 cell(s) of column `start_within_s` for empty"),
        "{:?}",
        trace.notes()
    );
}

#[test]
fn a_cpu_column_without_a_unit_is_read_only_if_it_is_named() {
    let file = "arrival_ms,service_ms,cpu\n0,8,4";
    assert_eq!(read(file, "").cpu_share(), None);
    assert_eq!(
        read(file, "--cpu-column cpu --unit ms").cpu_share(),
        Some(0.5)
    );
}

#[test]
fn arrivals_are_spread_over_a_tick_only_if_a_clock_has_cut_them() {
    let spread = |header: &str, rows: &str| {
        let mut trace = read(
            format!("{header},service_ms\n{}", rows.replace(' ', "\n")),
            "",
        );
        let before = times(&trace);
        trace.spread_over_ticks();
        assert_eq!(trace.notes().is_empty(), times(&trace) == before);
        !trace.notes().is_empty()
    };
    assert!(spread("arrival_s", "0,1 0,2 1,3 1,4"));
    assert!(
        spread("end_s", "1,1 1,2 2,3 2,4"),
        "the written times coincide"
    );
    assert!(!spread("arrival_s", "0,1 0,2 5,3 5,4"), "true bursts");
    assert!(
        !spread("arrival_ms", "0,500 0,500 1,500"),
        "far shorter than a task"
    );
    assert!(!spread("arrival_s", "0,1 1,2 2,3"), "no two coincide");
}
