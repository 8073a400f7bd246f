//! The behaviour of whole pools, through the public API.

mod admission;
mod building;
mod config;
mod groups;
mod handles;
mod hooks;
mod jdk;
mod observability;
mod policies;
mod reclaiming;
mod recording;
mod retirement;
mod scopes;
mod shutdown;
mod stalls;
mod support;
mod tuning;
mod waiting;
