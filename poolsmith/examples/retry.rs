//! Retries with a growing pause, in which no worker waits: each attempt schedules the next.

use std::error::Error;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use poolsmith::{Submitter, presets};

const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(10);

/// Stands in for a service that is down for a while.
fn deliver(attempt: u32) -> Result<String, String> {
    match attempt {
        0..3 => Err("unavailable".to_owned()),
        _ => Ok(format!("delivered at attempt {attempt}")),
    }
}

fn attempt(pool: Submitter, number: u32, outcome: Sender<Result<String, String>>) {
    match deliver(number) {
        Err(_) if number + 1 < ATTEMPTS => {
            // The jitter keeps tasks that failed together from coming back together.
            let pause = (FIRST_PAUSE * 2_u32.pow(number)).mul_f64(1.0 + fastrand::f64() / 2.0);
            let own = pool.clone();
            // A retry that is refused, or cancelled by a shutdown, drops the sender. That tells the receiver.
            _ = pool
                .task()
                .name("retry")
                .after(pause)
                .execute(move || attempt(own, number + 1, outcome));
        }
        last => _ = outcome.send(last),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let (pool, began) = (presets::single().build()?, Instant::now());
    let ((sender, outcome), submitter) = (mpsc::channel(), pool.submitter());
    pool.execute(move || attempt(submitter, 0, sender))?;

    let message = outcome.recv()??;
    assert_eq!(message, "delivered at attempt 3");
    assert!(began.elapsed() >= FIRST_PAUSE * (1 + 2 + 4));
    println!("{message}, after {:.0?}", began.elapsed());
    Ok(())
}

#[test]
fn backs_off_until_it_succeeds() -> Result<(), Box<dyn Error>> {
    main()
}
