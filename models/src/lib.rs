//! Model checks of the real pool, queues and policies. `.ci/models` runs them, and
//! `docs/architecture.md` says what each one shows.
//!
//! A model sets the scene, calls `support::race`, and waits for what must happen. A lost wake-up
//! or a stranded task leaves every thread blocked, which loom reports as a deadlock.
#![cfg(all(test, loom))]

mod batches;
mod blocks;
mod hand_off;
mod handle;
mod keys;
mod line;
mod parking;
mod retiring;
mod room;
mod shutdown;
mod stalls;
mod starting;
mod stealing;
mod support;
mod timers;
