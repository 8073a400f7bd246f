//! Attempts to make a pool lose a task: injected faults, random operations and awkward closures.

mod callbacks;
mod closures;
mod factories;
mod held_model;
mod nesting;
mod panics;
mod pool_model;
mod queue_model;
mod races;
mod rigging;
mod start_hooks;
#[allow(unused, reason = "each test binary uses a part of it")]
#[path = "../pool/support.rs"]
mod support;
#[cfg(target_os = "linux")]
mod thread_limit;
