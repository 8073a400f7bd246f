//! The behaviour of whole pools, through the public API.

mod admission;
mod building;
mod config;
mod expiry;
mod groups;
mod handles;
mod hooks;
mod jdk;
mod line;
mod observability;
mod order;
mod policies;
mod reclaiming;
mod recording;
mod retirement;
mod scopes;
mod shutdown;
mod spans;
mod stalls;
mod submitter;
mod support;
mod tuning;
mod waiting;
