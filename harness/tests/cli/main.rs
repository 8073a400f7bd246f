//! Runs the binary as its users do. No test depends on how fast the machine is.

mod advice;
mod compare;
mod export;
mod faults;
mod gate;
mod input;
mod library;
mod long_runs;
mod replay;
mod simulate;
mod spoiled;
mod stored;
mod support;
mod sweep;
mod tune;
mod verify;
