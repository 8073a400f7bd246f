//! A custom factory that pins each worker to a CPU of its own.

use std::error::Error;
use std::io;
use std::thread::{self, JoinHandle};

use core_affinity::CoreId;
use poolsmith::{ThreadFactory, Worker, presets};

/// Hands out these CPUs in turn. An index never repeats, so this suits a pool whose workers stay: one
/// that replaces a retired worker may get a CPU that is taken.
struct Pinned(Vec<CoreId>);

impl ThreadFactory for Pinned {
    fn spawn(&self, worker: Worker) -> io::Result<JoinHandle<()>> {
        let cpu = self.0[worker.index() % self.0.len()];
        thread::Builder::new().name(worker.name()).spawn(move || {
            if !core_affinity::set_for_current(cpu) {
                eprintln!("{} runs unpinned", worker.name());
            }
            worker.run();
        })
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let cpus = core_affinity::get_core_ids().ok_or("the CPUs cannot be listed")?;
    let pool = presets::fixed(cpus.len())
        .thread_factory(Pinned(cpus.clone()))
        .build()?;

    // Below the core size each task starts a worker, so these tasks visit every one.
    for cpu in cpus {
        let allowed = pool
            .submit(core_affinity::get_core_ids)?
            .join()?
            .unwrap_or_default();
        // Only Linux reports a thread's own mask.
        if cfg!(target_os = "linux") {
            assert_eq!(allowed, [cpu]);
        }
        println!("a worker may run on {allowed:?}");
    }
    Ok(())
}

#[test]
fn pins_every_worker() -> Result<(), Box<dyn Error>> {
    main()
}
