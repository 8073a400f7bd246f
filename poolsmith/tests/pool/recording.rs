//! The trace of a live pool.

use std::io::{self, Write};
use std::time::{Duration, Instant};
use std::{fs, thread};

use poolsmith::{Recorder, ThreadPool, presets};
#[cfg(target_os = "linux")]
use rustix::time::{ClockId, clock_gettime};

use crate::support::*;

/// A writer that calls its closure, and keeps nothing.
struct Sink<F>(F);

impl<F: FnMut() -> io::Result<()>> Write for Sink<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0().map(|()| bytes.len())
    }
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn written_and_missed(recorder: Recorder) -> (u64, u64) {
    let recording = recorder.finish().unwrap();
    (recording.written, recording.missed)
}

type Micros = Option<f64>;
/// The recorder's columns, in their order.
type Row = (f64, Micros, i32, String, Micros, Micros, u32, Micros);

/// The rows of what `submit` gives to a pool of `threads`, whose own deadline is a day.
fn record(threads: usize, submit: impl FnOnce(&ThreadPool)) -> Vec<Row> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let recorder = Recorder::new(file.reopen().unwrap()).unwrap();
    let builder = presets::fixed(threads).start_within(Duration::from_hours(24));
    submit(&builder.record(&recorder).build().unwrap());
    recorder.finish().unwrap();
    let mut reader = csv::Reader::from_path(&file).unwrap();
    reader.deserialize().map(Result::unwrap).collect()
}

#[cfg(target_os = "linux")]
fn compute(time: Duration) {
    let used = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
    let end = used() + time;
    while used() < end {}
}

watched_tests! {
    fn a_row_has_the_tag_and_the_deadline_that_the_task_itself_set() {
        let rows = record(1, |pool| {
            let options = pool.task().tag(7).start_within(Duration::from_secs(90));
            options.execute(|| ()).unwrap();
            pool.execute(|| ()).unwrap();
        });
        let labels = Vec::from_iter(rows.iter().map(|row| (row.6, row.7)));
        assert_eq!(labels, [(7, Some(90e6)), (0, None)]);
    }

    /// The tasks have far more threads than cores. Medians, since a host can take a core unseen.
    #[cfg(target_os = "linux")]
    fn waiting_for_a_core_is_neither_work_nor_waiting() {
        let threads = 8 * thread::available_parallelism().unwrap().get();
        for wait_ms in [0.0, 30.0] {
            let rows = record(threads, |pool| {
                let counted = move || {
                    compute(Duration::from_millis(20));
                    thread::sleep(Duration::from_secs_f64(wait_ms / 1e3));
                };
                (0..threads).for_each(|_| _ = pool.execute(counted).unwrap());
            });
            let median_ms = |of: fn(&Row) -> Micros| {
                let mut all = Vec::from_iter(rows.iter().map(|row| of(row).unwrap() / 1e3));
                all.sort_by(f64::total_cmp);
                all[all.len() / 2]
            };
            let waited = median_ms(|row| Some(row.1? - row.4?));
            assert!((19.9..22.0).contains(&median_ms(|row| row.4)), "{rows:?}");
            assert!((waited - wait_ms).abs() < median_ms(|row| row.5) / 4.0, "{rows:?}");
        }
    }

    fn every_arrival_gets_a_row_with_its_times_priority_and_outcome() {
        let (folder, began) = (tempfile::tempdir().unwrap(), Instant::now());
        let path = folder.path().join("trace.csv");
        let recorder = Recorder::create(&path).unwrap();
        let pool = sized(linked(2), 1, 1).record(&recorder).build().unwrap();
        let hold = occupy(&pool);
        thread::sleep(MOMENT);
        pool.task().priority(-1).execute(|| panic!("boom")).unwrap();
        let cancelled = pool.task().priority(2).submit(|| ()).unwrap();
        pool.task().priority(3).execute(|| ()).unwrap_err();
        cancelled.cancel();
        drop(hold);
        finish(&pool);
        assert_eq!(written_and_missed(recorder), (4, 0));

        let text = fs::read_to_string(path).unwrap();
        assert!(text.starts_with("arrival_us,service_us,priority,outcome,"));
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let mut rows: Vec<Row> = reader.deserialize().map(Result::unwrap).collect();
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        assert_eq!(
            Vec::from_iter(rows.iter().map(|row| (row.1.is_some(), row.2, &*row.3))),
            [
                (true, 0, "completed"),
                (true, -1, "panicked"),
                (false, 2, "unrun"),
                (false, 3, "unrun")
            ]
        );
        let plausible = MOMENT.as_secs_f64() * 1e6..began.elapsed().as_secs_f64() * 1e6;
        for micros in [rows[0].1.unwrap() + rows[0].5.unwrap_or(0.0), rows[1].0 - rows[0].0, rows[3].0] {
            assert!(plausible.contains(&micros), "{text}");
        }
    }

    fn rows_reach_the_file_while_recording_and_when_the_recorder_is_dropped() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let lines = || fs::read_to_string(&file).unwrap().lines().count();
        let recorder = Recorder::new(file.reopen().unwrap()).unwrap();
        let pool = presets::single().record(&recorder).build().unwrap();
        run(&pool, || ());
        eventually(|| lines() == 2);
        run(&pool, || ());
        drop(recorder);
        assert_eq!((lines(), run(&pool, || 7)), (3, 7));
    }

    fn an_earlier_trace_is_never_overwritten() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "earlier").unwrap();
        let error = Recorder::create(&file).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::AlreadyExists);
        assert!(error.to_string().contains(file.path().to_str().unwrap()));
        assert_eq!(fs::read_to_string(&file).unwrap(), "earlier");
    }

    fn a_stuck_writer_blocks_no_worker_and_the_missed_records_are_counted() {
        let (stall, stalled, hold) = held_task();
        let mut stall = Some(stall);
        let recorder = Recorder::new(Sink(move || {
            stall.take().into_iter().for_each(|stall| stall());
            Ok(())
        }));
        let (recorder, hold) = (recorder.unwrap(), hold);
        let pool = presets::single().record(&recorder).build().unwrap();
        stalled.wait();
        (0..65_536 + 10).for_each(|_| _ = pool.execute(|| ()).unwrap());
        assert_fates!(pool, completed: 65_546);
        drop(hold);
        assert_eq!(written_and_missed(recorder), (65_536, 10));
    }

    fn a_task_that_has_not_ended_counts_as_missed() {
        let recorder = Recorder::new(io::sink()).unwrap();
        let pool = presets::single().record(&recorder).build().unwrap();
        run(&pool, || ());
        let _hold = occupy(&pool);
        assert_eq!(written_and_missed(recorder), (1, 1));
    }

    fn a_failed_write_is_reported_and_harms_no_task() {
        let recorder = Recorder::new(Sink(|| Err(io::Error::other("the disk is full")))).unwrap();
        assert_eq!(
            run(&presets::single().record(&recorder).build().unwrap(), || 7),
            7
        );
        assert_eq!(
            recorder.finish().unwrap_err().to_string(),
            "the disk is full"
        );
    }

    fn an_idle_recorder_does_not_spin() {
        struct Flushes(Log<()>);

        impl Write for Flushes {
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                Ok(bytes.len())
            }
            fn flush(&mut self) -> io::Result<()> {
                self.0.push(());
                Ok(())
            }
        }

        let (flushes, began) = (Log::new(), Instant::now());
        let recorder = Recorder::new(Flushes(flushes.clone())).unwrap();
        eventually(|| flushes.entries().len() > 3);
        recorder.finish().unwrap();
        let rests = flushes.entries().len() as u32 - 2;
        assert!(began.elapsed() > rests * MOMENT);
    }
}
