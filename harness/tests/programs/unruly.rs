//! A harness whose task bodies misbehave, for the tests.

use std::{process, thread};

fn main() -> process::ExitCode {
    poolbench::Harness::default()
        .work("panics", |job| {
            assert!(job.index.is_multiple_of(2), "an odd task")
        })
        .work("prints", |job| print!("task {} ", job.index))
        .work("sticks", |_| {
            loop {
                thread::park()
            }
        })
        .work("freezes", |job| {
            let script = format!(
                "kill -STOP {0}; sleep 0.5; kill -CONT {0}",
                std::process::id()
            );
            if job.index == 0 {
                std::process::Command::new("sh")
                    .args(["-c", &script])
                    .status()
                    .unwrap();
            }
        })
        .work("aborts", |_| process::abort())
        .run()
}
